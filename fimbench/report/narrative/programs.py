"""Facts about users' programs: how they were built, and what was converted for them."""

from collections.abc import Iterator

from fimbench.model.grouping import group_pairs
from fimbench.model.program_formats import COMPRESSED_FORM, CONVERTED_FORM
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact


def select_builds(context: ReportContext) -> Iterator[Fact]:
    """Miners that were built alike share a sentence. A history names its commits elsewhere."""
    manifest = context.manifest
    names = context.results.started_algorithms
    groups = group_pairs(
        (("" if manifest.history else build.commit, (*build.commands,), (*build.compilers,)), name)
        for name in names
        if (build := manifest.algorithms[name].build)
    )
    for (commit, commands, compilers), algorithms in groups.items():
        yield Fact(
            "programs.build",
            algorithms=algorithms,
            commit=commit,
            commands=commands,
            compilers=compilers,
        )


def select_conversions(context: ReportContext) -> Iterator[Fact]:
    """Select the programs that read or wrote less than a FIMI file holds."""
    results = context.results
    cells = [cell for _, cell in results.iter_cells() if cell.status == "ok"]
    for macro, form in (("converted_input", CONVERTED_FORM), ("compressed", COMPRESSED_FORM)):
        if names := [cell.algorithm for cell in cells if form in results.get_data_forms(cell)]:
            yield Fact(f"programs.{macro}", algorithms=[*dict.fromkeys(names)])
