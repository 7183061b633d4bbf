"""The value types of a spec, and their validators."""

from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, Strict, TypeAdapter

from fimbench.errors import InputError
from fimbench.model.metric import OPTIONAL_METRICS
from fimbench.model.query import (
    MAX_THREADS,
    Target,
    compute_min_count,
    parse_share,
    require_positive_integer,
)
from fimbench.model.shares import is_binary_float
from fimbench.system.quantities import parse_byte_size, parse_duration, parse_quantity

_MAX_NAME_LENGTH = 100
_MIN_MEMORY_BYTES = 1 << 20


def _check_memory_limit(value: object) -> None:
    if parse_byte_size(value) < _MIN_MEMORY_BYTES:
        raise InputError(f"A memory limit must be at least 1MiB, such as 512MiB, not {value}.")


def to_row_count(amount: int | str, row_count: int) -> int:
    """Convert a `RowAmount` to a number of rows, for a data set of `row_count` rows."""
    if isinstance(amount, int):
        return amount
    return compute_min_count(_parse_percentage(amount), row_count, "floor")


def _parse_percentage(text: str) -> Fraction:
    return Fraction(parse_quantity(text.removesuffix("%"), {"": 1}, 'a share such as "10%"')) / 100


def _validate_amount(value: object) -> int | str:
    if isinstance(value, str) and value.strip().endswith("%"):
        _parse_percentage(value.strip())
        return value.strip()
    try:
        return require_positive_integer(value, "")
    except InputError:
        raise InputError(f'Expected a number of rows or a share like "10%", not {value}.') from None


def _validate_name(value: object) -> str:
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if not 0 < len(text) <= _MAX_NAME_LENGTH or not text.isprintable() or text.startswith("("):
        raise InputError(
            f"A name is 1 to {_MAX_NAME_LENGTH} printable characters, and does not start with '('."
        )
    return text


def _build_text_validator(check: Callable[[object], object]) -> PlainValidator:
    """Validate a value with `check`, and keep it as the text that was written."""

    def validate(value: object) -> str:
        check(value)
        return str(value).strip()

    return PlainValidator(validate, json_schema_input_type=float | str)


def _validate_support(value: Any) -> float | str:
    """Keep a float as a float: it is read with a rounding tolerance, and text is exact."""
    parse_share(value)
    return float(value) if is_binary_float(value) else str(value).strip()


def allow_scalar(value_type: Any) -> BeforeValidator:
    """Return a validator that wraps a single value in a list."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=list[value_type] | value_type,
    )


Name = Annotated[str, PlainValidator(_validate_name, json_schema_input_type=str)]
Support = Annotated[
    float | str, PlainValidator(_validate_support, json_schema_input_type=float | str)
]
Duration = Annotated[str, _build_text_validator(parse_duration)]
Size = Annotated[str, _build_text_validator(_check_memory_limit)]
RowAmount = Annotated[int | str, PlainValidator(_validate_amount, json_schema_input_type=int | str)]
PositiveInteger = Annotated[int, Strict(), Field(ge=1, lt=2**31)]
Seed = Annotated[int, Strict(), Field(ge=0, lt=2**63)]
Threads = Annotated[int, Strict(), Field(ge=1, le=MAX_THREADS)]


def select_type(get_type: Callable[[object], Any], schema: Any) -> PlainValidator:
    """Validate a value as `get_type(value)`. A union would report the errors of every member."""
    return PlainValidator(
        lambda value: TypeAdapter(get_type(value)).validate_python(value),
        json_schema_input_type=schema,
    )


def _allow_auto(value_type: Any, schema: Any) -> PlainValidator:
    return select_type(
        lambda value: str if value == "auto" else value_type, schema | Literal["auto"]
    )


def _require_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise InputError("A value is listed twice.")
    return values


DISTINCT = AfterValidator(_require_distinct)
_SUPPORTS = Annotated[list[Support], Field(min_length=1), allow_scalar(Support)]
Supports = Annotated[list[float | str] | Literal["auto"], _allow_auto(_SUPPORTS, _SUPPORTS)]
Repeats = Annotated[int | Literal["auto"], _allow_auto(PositiveInteger, int)]
Targets = Annotated[list[Target], Field(min_length=1), allow_scalar(Target), DISTINCT]
_MetricName = Literal[*OPTIONAL_METRICS]  # type: ignore[valid-type]
OptionalMetrics = Annotated[list[_MetricName], allow_scalar(_MetricName), DISTINCT]
ThreadCounts = Annotated[list[Threads], Field(min_length=1), allow_scalar(Threads), DISTINCT]
_Confidence = Annotated[
    float,
    PlainValidator(
        lambda value: float(parse_share(value, "confidence")), json_schema_input_type=float | str
    ),
]
Confidences = Annotated[list[_Confidence], Field(min_length=1), allow_scalar(_Confidence), DISTINCT]
MinCounts = Annotated[list[PositiveInteger], Field(min_length=1), allow_scalar(PositiveInteger)]
