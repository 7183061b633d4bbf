"""What to mine: `MiningTask`, and its two public forms, `Question` and `Query`.

A user asks a `Question`. Given the row count, it becomes the `Query` that a miner receives, which
is a `MiningTask` with a `min_count` and a thread count. A stored case holds the task alone, because
its steps vary the threshold and each algorithm has its own thread count.
"""

import math
from collections.abc import Container
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any, Literal, get_args

from fimbench.errors import InputError, suggest_close_match
from fimbench.model.option_syntax import OptionName, Options
from fimbench.model.shares import get_lower_bound, parse_fraction, scale_share

Target = Literal["all", "closed", "maximal"]
OutputKind = Literal["itemsets", "count"]
Rounding = Literal["ceil", "floor"]
Share = float | str | Decimal | Fraction

MAX_THREADS = 1024
_MAX_INT32 = 2**31 - 1
# The fields of `MiningTask` that a miner must declare, and the skip reason of each.
OPTIONAL_TASK_FIELDS = frozendict(
    top="does not mine the top k itemsets",
    confidence="does not mine association rules",
    max_consequent_length="has no max_consequent_length",
)


@dataclass(frozen=True)
class MiningTask:
    """What is mined, at any threshold. Results are comparable only if their tasks are equal.

    Run directories store it, and `Query` inherits its fields. A new field must therefore have a
    default and be keyword-only. `fimbench.conformance.oracle` defines each field's meaning.
    """

    target: Target = "all"
    output: OutputKind = "itemsets"
    max_length: int | None = None
    _: KW_ONLY
    top: int | None = None
    confidence: float | None = None
    max_consequent_length: int | None = None

    def to_query(self, min_count: int, threads: int = 1) -> Query:
        task_values = {field.name: getattr(self, field.name) for field in fields(MiningTask)}
        return Query(min_count, threads=threads, **task_values)

    def format_qualifiers(self, include_output: bool = False) -> list[str]:
        """Return a label for each setting but `top`, which is shown in place of the threshold."""
        qualifiers: list[str] = []
        if self.target != "all":
            qualifiers.append(self.target)
        if include_output:
            qualifiers.append(self.output)
        if self.confidence:
            qualifiers.append(f"rules of confidence {100 * self.confidence:.10g}%")
        if self.max_length:
            qualifiers.append(f"length {self.max_length} at most")
        if self.max_consequent_length:
            qualifiers.append(f"consequent length {self.max_consequent_length} at most")
        return qualifiers

    def get_skip_reason(self, supported_fields: Container[str]) -> str | None:
        """Return why a miner that has only these `OPTIONAL_TASK_FIELDS` cannot do this task."""
        for name, reason in OPTIONAL_TASK_FIELDS.items():
            if getattr(self, name) is not None and name not in supported_fields:
                return reason
        return None


@dataclass(frozen=True)
class _Threshold:
    """As the last base class of `Query`, it makes `min_count` the first positional field."""

    min_count: int


@dataclass(frozen=True)
class Query(MiningTask, _Threshold):
    """The request that a miner receives.

    Attributes
    ----------
    min_count : int
        The minimum number of rows that contain a frequent itemset.
    target : {"all", "closed", "maximal"}
        The kind of frequent itemset to report.
    output : {"itemsets", "count"}
        Whether to list the itemsets or only to count them.
    max_length : int or None
        Omit longer itemsets. Closedness and maximality are determined without this limit.
    top : int or None
        Report only this many of the most frequent itemsets, and those that tie with the last.
    confidence : float or None
        Report the association rules with at least this confidence, in place of the itemsets.
        `min_count` and `max_length` apply to the union of a rule's sides. Neither side is empty.
    max_consequent_length : int or None
        Omit rules with a longer consequent.
    threads : int
        The number of threads that the miner may use.
    """

    threads: int = 1


@dataclass(frozen=True)
class Question:
    """A user's request, from a spec, the command line or Python. The constructor validates it.

    Attributes
    ----------
    support : float, str, Decimal or Fraction, optional
        The threshold as a share of the rows, such as 0.35 or "35%".
    min_count : int, optional
        The threshold as a number of rows, in place of `support`.
    rounding : {"ceil", "floor"}
        How `support` times the row count is rounded to a `min_count`.
    target : {"all", "closed", "maximal"}
        The kind of frequent itemset to report.
    min_length, max_length : int, optional
        Omit shorter or longer itemsets.
    top : int, optional
        Report this many of the most frequent itemsets, and those that tie with the last. It needs
        no threshold unless `target` is "maximal".
    threads : int, optional
        The number of threads that the miner may use. By default, one for each usable core.
    """

    support: Share | None = None
    _: KW_ONLY
    min_count: int | None = None
    rounding: Rounding = "ceil"
    target: Target = "all"
    min_length: int | None = None
    max_length: int | None = None
    top: int | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        self._validate_threshold()
        require_choice(self.rounding, Rounding, "rounding")
        require_choice(self.target, Target, "target")
        for name in ("min_count", "min_length", "max_length", "top", "threads"):
            if getattr(self, name) is not None:
                require_positive_integer(getattr(self, name), OptionName(name))
        if self.threads and self.threads > MAX_THREADS:
            raise InputError(f"threads must be at most {MAX_THREADS:,}, not {self.threads:,}.")
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(
                t"{OptionName('min_length')} ({self.min_length}) must not exceed "
                t"{OptionName('max_length')} ({self.max_length})."
            )

    def _validate_threshold(self) -> None:
        if self.support is not None and self.min_count is not None:
            support, min_count = OptionName("support"), OptionName("min_count")
            raise InputError(t"Give only one of {support} and {min_count}.")
        if self.support is not None:
            parse_share(self.support)
        elif self.min_count is None and (self.top is None or self.target == "maximal"):
            hint = (
                t"To see just the most frequent itemsets, `mine` takes {Options(top=20)}."
                if self.top is None
                else "Which itemsets are maximal depends on the threshold."
            )
            raise InputError(
                t"No threshold is given. Give {Options(support='1%')} for a share of the "
                t"rows, or {Options(min_count=10)} for a number of them. "
                t"`fimbench supports DATASET` shows how many itemsets each gives. {hint}"
            )

    def to_query(self, n_rows: int, output: OutputKind = "itemsets") -> Query:
        # Miners receive neither min_length nor top; `plan_job` applies them, and the default of
        # threads. Values are clamped to fit the kernels' integers, with the same result.
        if self.support is None:
            min_count = min(int(self.min_count or 1), n_rows + 1)
        else:
            min_count = compute_min_count(parse_share(self.support), n_rows, self.rounding)
        max_length = self.max_length and min(int(self.max_length), _MAX_INT32)
        task = MiningTask(self.target, output, max_length)
        return task.to_query(min_count, int(self.threads or 1))


def require_choice(value: object, literal_type: Any, parameter_name: str | OptionName) -> None:
    choices = get_args(literal_type)
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            t"{parameter_name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}."
            t"{suggest_close_match(value, choices)}"
        )


def parse_share(value: object, parameter_name: str = "support") -> Fraction:
    """Parse a share in (0, 1], written as `0.35` or `"35%"`."""
    text, share = str(value).strip(), parse_fraction(value)
    if share is None:
        raise InputError(f'{parameter_name} must be a number such as 0.35 or "35%", not {text!r}.')
    if 0 < get_lower_bound(share) <= 1:
        return share
    message = f"{parameter_name} must be above 0 and at most 1 (100%), not {text}."
    if 1 < share <= 100 and not text.endswith("%"):
        message += f' For a percentage write "{text}%".'
    if parameter_name == "support" and share > 1 and share.denominator == 1:
        message += " For a number of rows use min_counts (--min-count, min_count=)."
    raise InputError(message)


def compute_min_count(support: Fraction, n_rows: int, rounding: Rounding = "ceil") -> int:
    round_count = math.ceil if rounding == "ceil" else math.floor
    return max(1, round_count(scale_share(support, n_rows)))


def require_positive_integer(value: object, parameter_name: str | OptionName) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(t"{parameter_name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
