"""The options that say what to mine, and with which miner."""

from typing import Annotated, Any, NamedTuple

import typer
lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import YAMLError

from fimbench.errors import InputError
from fimbench.model.query import Question

MinerOptions = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="An option of the miner. Repeat it for several."),
]
TargetOption = Annotated[str, typer.Option(metavar="T", help="all, closed or maximal.")]


class MiningRequest(NamedTuple):
    """The arguments of `load_miner`."""

    algorithm: str
    options: dict[str, Any]
    question: Question


def parse_query_options(
    support: Annotated[
        str | None, typer.Option(metavar="S", help="Minimum share of the rows: 0.01 or 1%.")
    ] = None,
    min_count: Annotated[
        int | None, typer.Option(metavar="K", help="Minimum number of rows.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="Only the K most frequent itemsets and their ties, in order. Needs no threshold.",
        ),
    ] = None,
    rounding: Annotated[
        str, typer.Option(metavar="R", help="How a support becomes rows: ceil or floor.")
    ] = "ceil",
    target: TargetOption = "all",
    min_length: Annotated[
        int | None, typer.Option(metavar="N", help="Minimum number of items in an itemset.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", help="Maximum number of items in an itemset or rule.")
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Threads to mine with; by default, one for each usable core."
        ),
    ] = None,
    algorithm: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The miner: a name from `fimbench algorithms`, or FILE.py:FUNCTION.",
        ),
    ] = "hybrid",
    option: MinerOptions = None,
) -> MiningRequest:
    """Each option but the last two is a field of `Question`."""
    fields = {key: value for key, value in locals().items() if key not in ("algorithm", "option")}
    return MiningRequest(algorithm, parse_miner_options(option), Question(**fields))


def parse_miner_options(assignments: list[str] | None) -> dict[str, Any]:
    """Parse each value as YAML, as in a spec."""
    options = {}
    for assignment in assignments or ():
        key, separator, value = assignment.partition("=")
        if not separator:
            raise InputError(f"--option takes KEY=VALUE, not {assignment!r}.")
        try:
            options[key.strip()] = value and YAML(typ="safe").load(value)
        except YAMLError:
            raise InputError(f"The value of --option {key} is not YAML: {value}") from None
    return options
