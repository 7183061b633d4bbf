"""The Eclat and Apriori of R's package arules, which wraps Christian Borgelt's C code."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from fimbench.adapters.external.driver_program import DRIVER_DIRECTORY, DriverProgram
from fimbench.adapters.external.packaged_miner import to_relative_support
from fimbench.adapters.file_input import InputFile
from fimbench.adapters.native_rules import to_float_threshold
from fimbench.model.query import Query, Target

_TARGET_NAMES: dict[Target, str] = {
    "all": "frequent itemsets",
    "closed": "closed frequent itemsets",
    "maximal": "maximally frequent itemsets",
}
_VERSION_SCRIPT = "cat('arules', format(packageVersion('arules')), 'on R', format(getRversion()))"


@cache
def _read_version(rscript_path: str) -> str:
    """Return an empty string if arules is not installed."""
    command = [rscript_path, "--default-packages=utils", "-e", _VERSION_SCRIPT]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return "" if process.returncode else process.stdout.splitlines()[-1]


@dataclass(frozen=True)
class Arules(DriverProgram):
    algorithm: str

    source: ClassVar[str] = "arules (R)"
    targets: ClassVar[tuple[Target, ...]] = tuple(_TARGET_NAMES)
    task_fields: ClassVar[tuple[str, ...]] = ("confidence", "max_consequent_length")

    def missing(self) -> str | None:
        if not shutil.which("Rscript"):
            return "Rscript is not on the PATH: conda install -c conda-forge r-arules"
        if not self.version():
            return "R has no package arules: Rscript -e 'install.packages(\"arules\")'"
        return None

    def version(self) -> str:
        return _read_version(rscript_path) if (rscript_path := shutil.which("Rscript")) else ""

    def skip_reason(self, query: Query) -> str | None:
        if query.max_length and query.target != "all":
            return f"decides which itemsets are {query.target} only within max_length"
        if query.confidence and self.algorithm != "apriori":
            return query.get_skip_reason(())
        if query.confidence and query.max_consequent_length != 1:
            return "mines rules only with max_consequent_length: 1"
        return super().skip_reason(query)

    def build_command(self, prepared: InputFile, query: Query) -> list[str]:
        return [
            shutil.which("Rscript") or "Rscript",
            "--default-packages=methods,utils",
            str(DRIVER_DIRECTORY / "mine_with_arules.R"),
            self.algorithm,
            "rules" if query.confidence else _TARGET_NAMES[query.target],
            repr(to_float_threshold(query.confidence or 0)),
            repr(to_relative_support(query.min_count, prepared.row_count + 1)),
            str(query.max_length or prepared.max_row_length),  # The default, 10, would truncate.
        ]
