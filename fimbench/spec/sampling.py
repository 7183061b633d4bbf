"""Draw the generator's parameters from the ranges of a `generate` entry."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, Strict, model_validator
lazy from scipy.stats import qmc

from fimbench.data.quest import Quest
from fimbench.spec.sections import Section, SpecError
from fimbench.spec.values import DISTINCT, allow_scalar, select_type

_Bound = Annotated[float, Strict(), Field(ge=1, allow_inf_nan=False)]
_TYPES = {key.name: key.type for key in fields(Quest)}


class Range(Section):
    """Values are drawn uniformly on a logarithmic scale."""

    model_config = ConfigDict(serialize_by_alias=True)

    low: _Bound = Field(alias="from")
    high: _Bound = Field(alias="to")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high:
            raise SpecError(f"from ({self.low:g}) must be less than to ({self.high:g}).")
        return self


def build_parameter_type(value_type: Any, has_range: bool) -> Any:
    """Return the type of a key of `generate`: a value, a list to sweep, or a `Range`."""
    sweep: Any = Annotated[
        list[value_type], Field(min_length=1), allow_scalar(value_type), DISTINCT
    ]
    validator = select_type(
        lambda value: Range if isinstance(value, dict) else sweep, sweep | Range
    )
    return Annotated[sweep | Range, validator] if has_range else sweep


def draw_samples(
    fixed: Mapping[str, float], ranges: Mapping[str, Range], count: int
) -> list[Quest]:
    """Return `count` points of a scrambled Halton sequence, each with its own seed.

    `fixed["seed"]` seeds the sequence. A larger `count` only appends samples.
    """

    def build_quest(shares: Mapping[str, float]) -> Quest:
        values = {key: _interpolate(key, ranges[key], shares[key]) for key in ranges}
        return Quest(**{**fixed, **values})  # type: ignore[arg-type]

    # Validate the extremes, so that no error depends on the points that are drawn.
    build_quest({key: key != "items" for key in ranges})
    seed = build_quest(dict.fromkeys(ranges, 1)).seed
    points = qmc.Halton(len(ranges), rng=seed).random(count).tolist()
    return [
        replace(build_quest(dict(zip(ranges, point))), seed=(seed + number) % 2**32)
        for number, point in enumerate(points, 1)
    ]


def _interpolate(key: str, bounds: Range, share: float) -> float:
    value: float = bounds.low * (bounds.high / bounds.low) ** share
    return round(value) if _TYPES[key] is int else round(value, 1)
