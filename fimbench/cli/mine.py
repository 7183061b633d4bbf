"""`fimbench mine` and `fimbench rules`: itemsets as FIMI lines, and rules as CSV."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from fimbench.cli.dataset_argument import DatasetArgument, parse_dataset_options
from fimbench.cli.option_groups import add_option_groups
from fimbench.cli.output_file import OutputOption, open_output, raise_if_dataset
from fimbench.cli.query_options import MiningRequest, parse_query_options
from fimbench.cli.terminal import print_status
lazy from fimbench.itemsets.itemset_lines import format_lines
lazy from fimbench.itemsets.rules.item_constraints import find_items, restrict_to_cooccurring_items
lazy from fimbench.itemsets.rules.rule_filter import RuleFilter
lazy from fimbench.mining.jobs import (
    count_itemsets,
    load_miner,
    mine_itemsets,
    plan_job,
    resolve_threads,
)
lazy from fimbench.model.text import format_count
lazy from fimbench.report import rules_picture
lazy from fimbench.report.figures.picture_files import get_picture_format


@add_option_groups(parse_dataset_options, parse_query_options)
def mine(
    source: DatasetArgument,
    request: MiningRequest,
    count: Annotated[
        bool, typer.Option("--count", help="Print only the number of itemsets.")
    ] = False,
    output: OutputOption = None,
) -> None:
    """Write frequent itemsets, one per line: `1 2 3 (100)` is in 100 rows."""
    miner = load_miner(*request)
    with open_output(output, source.name) as file:
        db = source.read(resolve_threads(request.question))
        if count:
            file.write(b"%d\n" % count_itemsets(db, request.question, miner))
        else:
            with closing(plan_job(db, request.question, miner).stream_parts()) as parts:
                file.writelines(format_lines(parts, db.labels))


def _make_side_option(name: str) -> Any:
    return typer.Option(metavar="ITEM", help=f"Require this item in the {name}. May be repeated.")


# The excluded options would omit subsets whose counts the rules need.
@add_option_groups(
    parse_dataset_options, parse_query_options, exclude=("top", "min_length", "target")
)
def mine_rules(
    source: DatasetArgument,
    request: MiningRequest,
    confidence: Annotated[
        str | None, typer.Option(metavar="C", help="Minimum confidence: 0.8 or 80%.")
    ] = None,
    consequent: Annotated[list[str] | None, _make_side_option("consequent")] = None,
    antecedent: Annotated[list[str] | None, _make_side_option("antecedent")] = None,
    max_consequent_length: Annotated[
        int | None, typer.Option(metavar="N", help="Omit rules with a longer consequent.")
    ] = None,
    min_lift: Annotated[str | None, typer.Option(metavar="L", help="Minimum lift.")] = None,
    non_redundant: Annotated[
        bool,
        typer.Option(
            "--non-redundant", help="Leave out a rule if a more general one is as confident."
        ),
    ] = False,
    sort: Annotated[
        str,
        typer.Option(metavar="MEASURE", help="support, confidence, lift, leverage or conviction."),
    ] = "confidence",
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Write only the first N rules.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also plot the rules: .png, .svg or .pdf.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Write association rules as CSV, in descending order of a measure."""
    miner = load_miner(*request)
    filters: dict[str, Any] = {
        "consequent": consequent,
        "antecedent": antecedent,
        "max_consequent_length": max_consequent_length,
        "min_lift": min_lift,
        "non_redundant": non_redundant,
        "sort": sort,
        "top": top,
    }
    RuleFilter(confidence, **filters)  # Validate the options before the data is read.
    if plot:
        get_picture_format(plot)
        raise_if_dataset(plot, source.name)
    with open_output(output, source.name) as file:
        db = source.read(resolve_threads(request.question))
        if required_items := find_items([*(consequent or ()), *(antecedent or ())], db.labels):
            db = restrict_to_cooccurring_items(
                db, required_items, request.question.to_query(db.n_rows).min_count
            )
        itemsets = mine_itemsets(db, request.question, miner)
        rules = itemsets.rules(confidence, **filters)
        rule_count = format_count(rules.n_found or 0, "rule")
        print_status(f"{rule_count} from {format_count(len(itemsets), 'itemset')}.")
        if not len(itemsets):
            print_status(
                "No itemset is that frequent. `fimbench supports` lists supports that give some."
            )
        if plot:
            rules_picture.draw_rules(rules, plot)
        rules.to_csv(file)
