"""`fimbench supports`: suggest thresholds for a data set."""

from typing import Annotated, Any

import typer

from fimbench.cli.dataset_argument import DatasetArgument, parse_dataset_options
from fimbench.cli.option_groups import add_option_groups
from fimbench.cli.query_options import TargetOption
from fimbench.cli.terminal import print_result, print_table
from fimbench.model.query import Question
lazy from fimbench.mining.support_selection import select_supports
lazy from fimbench.system.quantities import parse_duration


@add_option_groups(parse_dataset_options)
def list_supports(
    source: DatasetArgument,
    target: TargetOption = "all",
    max_length: Annotated[
        int | None, typer.Option(metavar="N", help="Maximum number of items in an itemset.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Total time for counting. [default: 1s, more for large data]"
        ),
    ] = None,
) -> None:
    """Suggest supports for a data set, each with its exact number of itemsets."""
    task_fields: dict[str, Any] = {"target": target, "max_length": max_length}
    question, seconds = Question(1, **task_fields), parse_duration(budget) if budget else None

    levels, timed_out_support = select_supports(source.read(), question, seconds)
    rows = [(level.support, f"{level.min_count:,}", f"{level.itemsets:,}") for level in levels]
    print_table(("support", "min_count", "itemsets"), rows, right_aligned=(0, 1, 2))
    if timed_out_support:
        print_result(
            f"The time ran out before {timed_out_support}. A larger --budget may reach further."
        )
