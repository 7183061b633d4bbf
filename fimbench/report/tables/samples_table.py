"""The table of the sampled data sets, which the tables with a row for each case omit."""

from fimbench.analysis.cells import StepResult
from fimbench.analysis.data_properties import PROPERTY_UNITS, compute_properties, is_sample
from fimbench.report.context import ReportContext
from fimbench.report.tables.cell_entries import (
    build_algorithm_columns,
    build_key_columns,
    build_time_entry,
    count_key_columns,
    render_note,
)
from fimbench.report.tables.table import Record, Table, TableEntry

_PROPERTY_HEADINGS = {
    name: name.capitalize() + (f" ({unit})" if unit else "")
    for name, unit in PROPERTY_UNITS.items()
}


def build_samples_table(context: ReportContext) -> Table:
    def build_record(result: StepResult) -> Record:
        properties = compute_properties(context.manifest, result)
        return {
            **build_key_columns(context, result),
            # A scaling run has a key column of the same heading.
            TableEntry("Rows"): context.manifest.datasets[result.case.dataset].rows,
            **{heading: properties.get(name) for name, heading in _PROPERTY_HEADINGS.items()},
            "Itemsets": result.answer.patterns if result.answer else None,
            **build_algorithm_columns(context, result, build_time_entry),
        }

    records = [
        build_record(r) for r in context.results.step_results if is_sample(context.manifest, r)
    ]
    title, note = "Time on the sampled data sets (ms)", render_note(context, "samples")
    return Table.from_records("samples", title, records, note, count_key_columns(context))
