"""summary.csv: a row for each case, step and algorithm."""

from dataclasses import asdict
from statistics import median
from typing import NamedTuple

lazy import pandas as pd

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY, list_measured_metrics
from fimbench.analysis.results import RunResults
from fimbench.stats.estimates import compute_low_median

# The leading columns with their pandas types. Other metrics, phases and work counts follow.
_FIXED_DTYPES = {
    "dataset": "string",
    "algorithm": "string",
    "support": "float64",
    "min_count": "Int64",
    "status": "string",
    "patterns": "Int64",
    "seconds": "float64",
    "seconds_low": "float64",
    "seconds_high": "float64",
    PEAK_MEMORY.name: "Int64",
    "agrees": "boolean",
    "agreement": "string",
    "case": "Int64",
    "step": "Int64",
    "rows": "Int64",
    "output": "string",
    "target": "string",
    "max_length": "Int64",
    "rounds": "Int64",
    "speedup": "float64",
    "speedup_low": "float64",
    "speedup_high": "float64",
    "cpu_seconds": "float64",
    "own_seconds": "float64",
    "scope": "string",
    "threads": "Int64",
    "retained": "boolean",
    "input_form": "string",
    "output_form": "string",
    "prepare_seconds": "float64",
    "input_bytes": "Int64",
    "meter": "string",
    "sampled_peak_bytes": "Int64",
    "unreliable": "string",
    "hardware": "string",
    "detail": "string",
    "verdict": "string",
    "startup_seconds": "float64",
    "median_seconds": "float64",
    "top": "Int64",
    "confidence": "float64",
    "max_consequent_length": "Int64",
}
_INTERNAL_METRICS = {"process_seconds", "reference_seconds"}


class SummaryTable(NamedTuple):
    columns: dict[str, str]  # The pandas type of each column.
    rows: list[dict[str, object]]  # A row omits the columns in which it has no value.


def build_summary_table(results: RunResults) -> SummaryTable:
    dtypes = _FIXED_DTYPES | {
        metric.name: "float64" if metric.unit == "seconds" else "Int64"
        for metric in list_measured_metrics(results.manifest)
    }
    rows = [
        _get_cell_fields(results, result, cell) | _get_measured_fields(results, result, cell)
        for result, cell in results.iter_cells()
    ]
    for name in sorted(set().union(*rows) - dtypes.keys() - _INTERNAL_METRICS):
        dtypes[name] = "float64" if name.startswith(("phase_", "work_")) else "object"
    return SummaryTable(dtypes, rows)


def to_data_frame(table: SummaryTable) -> pd.DataFrame:
    columns = {}
    for name, dtype in table.columns.items():
        values = [row.get(name) for row in table.rows]
        overflows_int64 = any(isinstance(value, int) and value >= 2**63 for value in values)
        columns[name] = pd.Series(values, dtype="object" if overflows_int64 else dtype)
    return pd.DataFrame(columns)


def _get_cell_fields(results: RunResults, result: StepResult, cell: Cell) -> dict[str, object]:
    """Return the fields that a cell has regardless of its status."""
    input_form, output_form = results.get_data_forms(cell)
    return asdict(result.case.task) | {
        "dataset": result.case.dataset,
        "algorithm": cell.algorithm,
        "support": result.step.support,
        "min_count": None if result.case.task.top else result.step.min_count,
        "status": cell.status,
        "agrees": cell.agrees,
        "agreement": cell.agreement,
        "case": result.case_index,
        "step": result.step_index,
        "rows": result.step.n_rows,
        "rounds": len(cell.trials),
        "scope": cell.scope,
        "threads": cell.threads,
        "input_form": input_form,
        "output_form": output_form,
        "hardware": result.hardware or None,
        "detail": cell.detail or None,
    }


def _get_measured_fields(results: RunResults, result: StepResult, cell: Cell) -> dict[str, object]:
    if cell.seconds is None:
        return {}
    problems = [*cell.disturbances, "too many cores"] if cell.excess_cores else cell.disturbances
    fields: dict[str, object] = {
        **{name: estimate.value for name, estimate in cell.metrics.items()},
        **{f"phase_{name}_seconds": seconds for name, seconds in cell.phases.items()},
        **{f"work_{name}": count for name, count in cell.work.items()},
        "patterns": cell.measurements[0].patterns,
        "seconds_low": cell.seconds.low,
        "seconds_high": cell.seconds.high,
        "median_seconds": median(cell.samples.values()),
        "retained": cell.retained,
        "startup_seconds": cell.startup_seconds,
        "prepare_seconds": compute_low_median(trial.prepare_seconds for trial in cell.trials),
        "input_bytes": cell.trials[0].input_bytes,
        "meter": cell.trials[0].meter,
        "sampled_peak_bytes": compute_low_median(t.sampled_peak_bytes for t in cell.trials),
        "unreliable": ", ".join(problems) or None,
    }
    if speedup := results.get_ranking(result).get_speedup(cell.algorithm, results.baseline):
        is_baseline = cell.algorithm == results.baseline
        ratio = (1.0, 1.0, 1.0) if is_baseline else speedup.ratio
        fields |= zip(("speedup", "speedup_low", "speedup_high"), ratio)
        fields["verdict"] = None if is_baseline else speedup.order
    return fields
