"""The filters and the sort order of association rules."""

from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Literal

from fimbench.errors import InputError
from fimbench.model.option_syntax import OptionName
from fimbench.model.query import Share, parse_share, require_choice, require_positive_integer
from fimbench.model.shares import get_lower_bound, parse_fraction

Measure = Literal["support", "confidence", "lift", "leverage", "conviction"]


@dataclass(frozen=True)
class RuleFilter:
    """The options of `Itemsets.rules`, validated on construction.

    `consequent` and `antecedent` are a label, or a list of labels, that this side must contain.
    `non_redundant` omits a rule if one with the same consequent and a subset of its antecedent
    is at least as confident. `top` keeps only the first rules in descending order of `sort`.
    """

    confidence: Share | None = None
    _: KW_ONLY
    consequent: Any = None
    antecedent: Any = None
    max_consequent_length: int | None = None
    min_lift: Share | None = None
    non_redundant: bool = False
    sort: Measure = "confidence"
    top: int | None = None

    def __post_init__(self) -> None:
        self.parse_min_confidence()
        self.parse_min_lift()
        require_choice(self.sort, Measure, OptionName("sort"))
        for name in ("top", "max_consequent_length"):
            if getattr(self, name) is not None:
                require_positive_integer(getattr(self, name), OptionName(name))

    def parse_min_confidence(self) -> Fraction | None:
        if self.confidence is None:
            return None
        return get_lower_bound(parse_share(self.confidence, "confidence"))

    def parse_min_lift(self) -> Fraction | None:
        if self.min_lift is None:
            return None
        if (lift := parse_fraction(self.min_lift)) is None or not 0 <= lift < 2**63:
            name = OptionName("min_lift")
            raise InputError(t"{name} must be a number such as 1.5, not {self.min_lift!r}.")
        return get_lower_bound(lift)
