"""The tables of the data sets, algorithms and machines, and of every cell."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.model.grouping import group_pairs
from fimbench.model.trial_result import TrialResult
from fimbench.report.context import ReportContext
from fimbench.report.formatting import MIB, MS, format_list
from fimbench.report.tables.cell_entries import (
    build_algorithm_entry,
    build_case_entry,
    build_dataset_entry,
    build_key_columns,
    build_metric_entry,
    build_time_entry,
    count_key_columns,
    render_note,
)
from fimbench.report.tables.table import Record, Table, TableEntry
from fimbench.report.units import format_metric_title
from fimbench.stats.estimates import compute_low_median

_AGREEMENT_ENTRIES = {True: TableEntry("yes"), False: TableEntry("NO", css_class="bad")}


def build_datasets_table(context: ReportContext) -> Table:
    datasets = {name: context.manifest.datasets[name] for name in context.datasets}
    records: list[Record] = [
        {
            "Data set": build_dataset_entry(context, name),
            "Rows": metadata.rows,
            "Items": metadata.items,
            "Mean length": metadata.mean_length,
            "Longest": metadata.max_length,
            "Density (%)": 100 * metadata.mean_length / metadata.items if metadata.items else None,
            "Checksum": metadata.checksum[:12],
        }
        for name, metadata in datasets.items()
    ]
    return Table.from_records("datasets", "Data sets", records)


def build_algorithms_table(context: ReportContext) -> Table:
    def build_record(name: str) -> Record:
        metadata = context.manifest.algorithms[name]
        cells = [result.cells[name] for result in context.results.step_results]
        forms = [context.results.get_data_forms(cell) for cell in cells if cell.trials]
        return {
            "Algorithm": build_algorithm_entry(context, name, compact=False),
            "Takes": format_list(input_form for input_form, _ in forms),
            "Gives": format_list((output_form for _, output_form in forms), conjunction="or"),
            "Threads": metadata.threads,
            "Start-up (ms)": _scale_median([cell.startup_seconds for cell in cells], MS),
            "Options": ", ".join(f"{key}={value}" for key, value in metadata.options.items()),
            "Version": metadata.version,
            "Source": metadata.source,
            "Beyond its source, it uses": "; ".join(context.analysis.list_techniques(name)),
        }

    records = list(map(build_record, context.results.started_algorithms))
    has_startups = any(record["Start-up (ms)"] is not None for record in records)
    note = render_note(context, "algorithms", has_startups=has_startups)
    return Table.from_records("algorithms", "Algorithms", records, note)


def build_environment_table(context: ReportContext) -> Table:
    manifest, machine_names = context.manifest, context.labels.machine_names
    machines = [
        ("Runner" if manifest.workers else "This run", manifest.environment),
        *(
            (f"Batch {number}", batch.environment)
            for number, batch in enumerate(manifest.batches, 1)
            if batch.environment != manifest.environment
        ),
        *(("Worker", worker) for worker in manifest.workers),
    ]
    rows = [
        (
            role if role == "Runner" else machine_names.get(machine.hardware, role),
            machine.hardware,
            machine.os,
            machine.python,
            ", ".join(f"{name} {version}" for name, version in machine.packages.items()),
        )
        for role, machine in machines
    ]
    header = ["Machine", "Hardware", "System", "Python", "Packages"]
    return Table("environment", "Environment", header, list(dict.fromkeys(rows)))


def build_targets_table(context: ReportContext) -> Table:
    """Compare the counts of all, closed and maximal itemsets, if a step has several of them."""

    def get_key(result: StepResult) -> Hashable:
        checksum = context.manifest.datasets[result.case.dataset].checksum
        task = replace(result.case.task, target="all", output="count")
        return checksum, task, result.step, result.step_index

    def build_record(results: Sequence[StepResult]) -> Record:
        label = context.labels.format_dataset(results[0].case.dataset)
        return {
            **build_key_columns(context, results[0]),
            "Data set": build_case_entry(context, label, results[0]),
            **dict.fromkeys(["All", "Closed", "Maximal"]),
            **{r.case.task.target.capitalize(): r.answer.patterns for r in results if r.answer},
        }

    groups = group_pairs((get_key(r), r) for r in context.results.step_results if r.answer).values()
    has_several = any(len({r.case.task.target for r in group}) > 1 for group in groups)
    records = list(map(build_record, groups)) if has_several else []
    title = "All, closed and maximal itemsets"
    return Table.from_records("targets", title, records, key_count=count_key_columns(context))


def build_itemsets_table(context: ReportContext) -> Table:
    def build_record(result: StepResult, answer: TrialResult) -> Record:
        counts = {length: count for length, count in answer.by_length.items() if length and count}
        total_length = sum(length * count for length, count in counts.items())
        return build_key_columns(context, result) | {
            "Min count": None if result.case.task.top else result.step.min_count,
            context.labels.pattern_title: answer.patterns,
            "Mean length": total_length / answer.patterns if counts else None,
            "Longest": max(counts, default=None),
        }

    records = [build_record(r, r.answer) for r in context.results.step_results if r.answer]
    title = f"{context.labels.pattern_title} found"
    return Table.from_records("itemsets", title, records, "", count_key_columns(context))


def build_cells_table(context: ReportContext, compact: bool = False) -> Table:
    """List every cell, including those with wrong answers. If `compact`, it fits a terminal."""
    headings = {metric: format_metric_title(metric) for metric in context.analysis.metrics}
    headings[PEAK_MEMORY] = "MiB" if compact else "Peak (MiB)"

    def build_record(result: StepResult, cell: Cell) -> Record:
        is_ok = cell.status == "ok"
        record = build_key_columns(context, result) | {
            "Algorithm": build_algorithm_entry(context, cell.algorithm),
            context.labels.pattern_title: cell.measurements[0].patterns if is_ok else None,
            "Time (ms)": build_time_entry(cell)
            if is_ok
            else TableEntry(cell.outcome, css_class="faint"),
            **{heading: build_metric_entry(cell, metric) for metric, heading in headings.items()},
            "Agrees": cell.agreement if cell.agrees is None else _AGREEMENT_ENTRIES[cell.agrees],
        }
        return record if compact else record | _build_detail_columns(cell)

    records = [
        build_record(result, cell)
        for result, cell in context.results.iter_cells()
        if cell.algorithm in context.results.started_algorithms
    ]
    note = render_note(context, "cells")
    return Table.from_records("cells", "Results", records, note, count_key_columns(context) + 1)


def _build_detail_columns(cell: Cell) -> Record:
    trials = cell.trials if cell.status == "ok" else []
    self_reported = cell.metrics.get("own_seconds")
    return {
        "Rounds": len(cell.trials),
        "By its own clock (ms)": self_reported.value * MS if self_reported else None,
        "Scope": cell.scope if trials else None,
        "Prepare (ms)": _scale_median([trial.prepare_seconds for trial in trials], MS),
        "Input (MiB)": _scale_median([trial.input_bytes for trial in trials], MIB),
        "Meter": format_list(trial.meter for trial in trials),
        "Sampled (MiB)": _scale_median([trial.sampled_peak_bytes for trial in trials], MIB),
        "Unreliable": format_list(cell.disturbances),
    }


def _scale_median(values: Sequence[float | None], factor: float) -> float | None:
    value = compute_low_median(values)
    return None if value is None else value * factor
