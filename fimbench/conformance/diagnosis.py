"""Find the known cause of a failure, by trying the setting that would correct it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import or_
from time import monotonic
from typing import Any, get_args

from fimbench.conformance.comparison import compare_output
from fimbench.conformance.inputs import ConformanceInput
from fimbench.conformance.isolated_miner import IsolatedMiner
from fimbench.model.program_formats import InputFormat, SupportRounding

_TIMEOUT_SECONDS = 30  # A program can hang on each format that does not suit it.
# For each field of `InputFormat`, the values to try.
_FORMAT_VALUES: Mapping[str, Sequence[Any]] = {
    "first_item": (0, 1),
    "trailing_space": (True,),
    "append_empty_row": (True,),
    "support_rounding": get_args(SupportRounding),
}


def find_remedy(miner: IsolatedMiner, cases: Sequence[ConformanceInput]) -> str | None:
    """Describe a change with which all of `cases` pass. A failing case should come first."""
    input_format, deadline = miner.get_input_format(), monotonic() + _TIMEOUT_SECONDS
    for changes in _list_format_changes(input_format) if input_format else ():
        if monotonic() > deadline:
            return None
        changed_format = replace(input_format, **changes)
        if not any(compare_output(case, miner.mine(case, changed_format)) for case in cases):
            settings = ", ".join(f"{name}: {str(value).lower()}" for name, value in changes.items())
            return f"with `input_format: {{{settings}}}` in the spec"
    if not any(compare_output(case, miner.mine(_lower_min_count(case))) for case in cases):
        return "when it is given min_count - 1, so it tests for count > min_count in place of >="
    return None


def _list_format_changes(input_format: InputFormat) -> list[dict[str, Any]]:
    """Return each combination of changed fields, the smallest first."""
    choices_by_field = (
        [{}, *({name: value} for value in values if value != getattr(input_format, name))]
        for name, values in _FORMAT_VALUES.items()
    )
    combinations = (reduce(or_, choices) for choices in product(*choices_by_field))
    return sorted(filter(None, combinations), key=len)


def _lower_min_count(case: ConformanceInput) -> ConformanceInput:
    return case._replace(query=replace(case.query, min_count=case.query.min_count - 1))
