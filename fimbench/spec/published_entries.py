"""A spec's `published` section: the tables of a paper, and its claims."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, Strict, model_validator

from fimbench.errors import InputError, suggest_close_match
from fimbench.spec.sections import Section, SpecError
from fimbench.spec.values import Name, PositiveInteger, Support, allow_scalar

_LimitName = Literal["timeout", "memory"]


def _validate_published_value(value: Any) -> float | str:
    if value in ("timeout", "memory"):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e300:
        raise InputError(f"Expected a number above 0, timeout or memory, not {value}.")
    return float(value)


PublishedValue = Annotated[
    float | _LimitName,
    PlainValidator(_validate_published_value, json_schema_input_type=float | _LimitName),
]


class PublishedRowEntry(Section):
    support: Support | None = None
    min_count: PositiveInteger | None = None
    patterns: Annotated[int, Strict(), Field(ge=0)] | None = None
    ms: dict[str, PublishedValue] = Field(default_factory=dict)
    """Published milliseconds by the name of an algorithm, or the limit that stopped it."""
    mib: dict[str, PublishedValue] = Field(default_factory=dict)
    """Published memory in MiB, in the same form as ms."""

    @model_validator(mode="after")
    def _check_threshold(self) -> Self:
        self.require_one_key("support", "min_count")
        return self

    def reject_misspelt_names(
        self, names: set[str], other_names: list[str], row_key: tuple[str | int, ...]
    ) -> None:
        """A paper may have algorithms that are not run, so reject only near matches of `names`."""
        for column in "ms", "mib":
            for name in getattr(self, column).keys() - names - set(other_names):
                if hint := suggest_close_match(name, names, min_similarity=0.85):
                    hint += " If not, list it under `others`."
                    message = f"'{name}' is not among the algorithms.{hint}"
                    raise SpecError(message, *row_key, column, name)


class PublishedTableEntry(Section):
    dataset: Name | None = None
    """By default the first data set."""
    title: Name | None = None
    chart: Name | None = None
    rows: Annotated[list[PublishedRowEntry], Field(min_length=1)]


class ClaimEntry(Section):
    faster: Name
    than: Annotated[list[Name], Field(min_length=1), allow_scalar(Name)]
    """One rival, or a list."""


class Published(Section):
    source: str = ""
    machine: str = ""
    claim: Annotated[list[ClaimEntry], allow_scalar(ClaimEntry)] | None = None
    """One claim, or a list. Without tables, claims are judged on every case."""
    others: list[Name] = Field(default_factory=list)
    """Algorithms of the paper that are not run, where a name could be taken for a typo."""
    tables: Annotated[list[PublishedTableEntry], allow_scalar(PublishedTableEntry)] = Field(
        default_factory=list
    )

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        if not (self.claim or self.tables):
            raise SpecError("Give a claim, tables or both.")
        return self
