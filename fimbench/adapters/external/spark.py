"""The parallel FP-growth of Spark's MLlib, in local mode."""

import os
import shutil
import sys
from dataclasses import dataclass
from typing import ClassVar

import psutil

from fimbench.adapters.external.driver_program import DRIVER_DIRECTORY, DriverProgram
from fimbench.adapters.external.packaged_miner import UnboundedLengthMiner, to_relative_support
from fimbench.adapters.file_input import InputFile
from fimbench.model.query import Query


@dataclass(frozen=True)
class Spark(UnboundedLengthMiner, DriverProgram):
    source: ClassVar[str] = "Spark MLlib (Scala)"
    distribution: ClassVar[str] = "pyspark"
    module: ClassVar[str] = "pyspark"

    def missing(self) -> str | None:
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            return "java is not on the PATH: apt install default-jre-headless"
        return super().missing()

    def load(self) -> None:
        """Do nothing, because only the driver script imports PySpark."""

    def build_command(self, prepared: InputFile, query: Query) -> list[str]:
        # Spark's default heap is 1 GiB. The harness enforces the memory limit.
        heap_mebibytes = int(0.9 * psutil.virtual_memory().total) >> 20
        support = to_relative_support(query.min_count, max(prepared.row_count, 1))
        script_path = DRIVER_DIRECTORY / "mine_with_spark.py"
        return [sys.executable, *map(str, (script_path, query.threads, heap_mebibytes, support))]
