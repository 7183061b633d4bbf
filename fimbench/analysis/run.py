"""The public class that `fimbench.run` and `fimbench.open_run` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

lazy import pandas as pd

from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.analysis.results import RunResults
from fimbench.analysis.summary_table import build_summary_table, to_data_frame
from fimbench.errors import InputError
from fimbench.storage.legacy_redaction import redact_run
from fimbench.storage.records import Manifest, StoredRun
from fimbench.storage.store import read_run

_NOTEBOOK_COLUMNS = [
    *("dataset", "algorithm", "support", "min_count", "status", "patterns"),
    *("seconds", "speedup", PEAK_MEMORY.name, "agrees"),
]


@dataclass(frozen=True, eq=False)
class Run:
    """The results in one run directory.

    Attributes
    ----------
    directory : Path
        The run directory.
    """

    directory: Path
    records: StoredRun = field(repr=False)

    @property
    def manifest(self) -> Manifest:
        return self.records.manifest

    @cached_property
    def results(self) -> RunResults:
        return RunResults.from_records(self.records)

    @cached_property
    def ok(self) -> bool:
        """False if miners disagree or one failed. A timeout or a memory limit is a result."""
        return not any(
            cell.agrees is False or cell.status == "error"
            for _, cell in self.results.iter_cells()
            if cell.algorithm not in self.results.superseded_algorithms
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """summary.csv: a row for each case, step and miner, as a pandas DataFrame."""
        return to_data_frame(build_summary_table(self.results))

    def _repr_html_(self) -> str:
        task_columns = [name for name in ("top", "confidence") if self.summary[name].notna().any()]
        columns = [*_NOTEBOOK_COLUMNS, *task_columns]
        return self.summary[columns].to_html(index=False, max_rows=60, na_rep="")


def open_run(directory: Path | str) -> Run:
    """Read a run directory. Nothing is written."""
    return Run(Path(directory), redact_run(read_run(Path(directory))))


def open_runs(directories: Sequence[Path]) -> list[Run]:
    if not directories or len(set(map(Path.resolve, directories))) < len(directories):
        raise InputError("Name one or more run directories, each of them once.")
    return list(map(open_run, directories))
