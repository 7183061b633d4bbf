"""What `fimbench history` adds to a manifest."""

from dataclasses import dataclass
from typing import Literal

from fimbench.stats.estimates import Estimate

# In descending order of severity. "worse" and "better" refer to a metric other than time.
Verdict = Literal[
    "changed result",
    "failed",
    "slower",
    "worse",
    "inconclusive",
    "fixed",
    "faster",
    "better",
    "same",
]
REGRESSION_VERDICTS: tuple[Verdict, ...] = ("changed result", "failed", "slower", "worse")
SHORT_HASH_LENGTH = 8


@dataclass(frozen=True)
class Commit:
    """One commit of a `History`.

    Attributes
    ----------
    hash, date, subject : str
        The full hash, the date and the first line of the message.
    build_error : str
        Why the miner could not be built at this commit, or else an empty string.
    """

    hash: str
    date: str
    subject: str
    build_error: str = ""

    @property
    def short_hash(self) -> str:
        return self.hash[:SHORT_HASH_LENGTH]


@dataclass(frozen=True)
class Finding:
    """The verdict on one step of one case, between two commits of a `History`.

    Attributes
    ----------
    old, new : int
        The indexes of the two commits in `History.commits`.
    case, step : int
        The indexes of the case and the step, as in summary.csv.
    verdict : str
        A verdict of `fimbench compare`, or "worse" or "better" for a metric other than time.
    reason : str
        An explanation of the verdict, or an empty string.
    metric : str or None
        The metric that decided the verdict, or None if the answer or the status did.
    ratio : (value, low, high) or None
        The new value of `metric` divided by the old one, with its bounds.
    is_unresolved : bool
        Whether a bisection could not attribute the regression to one commit.
    """

    old: int
    new: int
    case: int
    step: int
    verdict: Verdict
    reason: str = ""
    metric: str | None = None
    ratio: Estimate | None = None
    is_unresolved: bool = False

    @property
    def is_regression(self) -> bool:
        return self.verdict in REGRESSION_VERDICTS


@dataclass(frozen=True)
class History:
    """The range and the result of the latest `history` call. Each measured commit is a miner.

    Attributes
    ----------
    entry : str
        The name of the spec's miner that was built.
    commits : list of Commit
        The range, oldest first. The first is its base.
    threshold : float
        The smallest relative worsening that counts as a regression.
    is_bisection : bool
        Whether the call had `bisect=True`.
    findings : list of Finding, or None
        Every verdict but "same". It is None until the call has finished.
    """

    entry: str
    commits: list[Commit]
    threshold: float
    is_bisection: bool
    findings: list[Finding] | None = None

    def get_algorithm(self, index: int) -> str:
        return f"{self.entry}@{self.commits[index].short_hash}"

    @property
    def first_regression(self) -> Finding | None:
        """The earliest regression. One that names its commit takes precedence over a range."""
        regressions = (finding for finding in self.findings or () if finding.is_regression)
        return min(regressions, key=lambda each: (each.is_unresolved, each.new), default=None)

    @property
    def first_bad_commit(self) -> Commit | None:
        """The commit of the earliest regression. None if there is none, or if it is not located."""
        finding = self.first_regression
        if finding and finding.new == finding.old + 1 and not finding.is_unresolved:
            return self.commits[finding.new]
        return None

    @property
    def exit_status(self) -> int:
        """1 for a regression, 3 if one could be undetected or is not located, and otherwise 0."""
        if regression := self.first_regression:
            return 3 if regression.is_unresolved else 1
        is_judged = all(finding.verdict != "inconclusive" for finding in self.findings or ())
        return 0 if is_judged and self.findings is not None else 3
