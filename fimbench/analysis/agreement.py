"""Decide which algorithms gave the correct answer to one step."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fimbench.model.trial_result import TrialResult
from fimbench.storage.records import REFEREE, AlgorithmMetadata, Check

# "referee" and "peers" name what confirmed the answer. "wrong" is proven, and "disputed" is not.
type Agreement = Literal["referee", "peers", "unverified", "disputed", "wrong"]
type Answers = Mapping[str, Sequence[TrialResult]]  # By algorithm, one for each finished round.


def is_referee_wrong(check: Check | None) -> bool:
    return check is not None and any(REFEREE in mismatch.convicted for mismatch in check.disputes)


def select_consistent_answers(answers: Answers) -> dict[str, TrialResult]:
    """Return the answer of each algorithm that gave the same one in every round."""
    return {
        name: rounds[0]
        for name, rounds in answers.items()
        if all(map(rounds[0].has_same_answer, rounds))
    }


def judge_answers(
    answers: Answers, check: Check | None, step: int, algorithms: Mapping[str, AlgorithmMetadata]
) -> tuple[dict[str, Agreement], TrialResult | None]:
    """Return the agreement of each algorithm that has an answer, and the accepted answer."""
    answers = {name: rounds for name, rounds in answers.items() if rounds}
    referee = check.steps[step] if check and check.status == "ok" else None
    if referee and not is_referee_wrong(check):
        return {
            name: "referee" if all(map(referee.has_same_answer, rounds)) else "wrong"
            for name, rounds in answers.items()
        }, referee

    wrong = _find_proven_wrong({**answers, REFEREE: [referee]} if referee else answers, check, step)
    candidates = {name: rounds[0] for name, rounds in answers.items() if name not in wrong}
    answer = next(iter(candidates.values()), None)
    agreement: Agreement = "unverified"
    if answer and not all(map(answer.has_same_answer, candidates.values())):
        agreement, answer = "disputed", None
    elif len({algorithms[name].runtime for name in candidates}) > 1:
        agreement = "peers"
    return {name: agreement if name in candidates else "wrong" for name in answers}, answer


def _find_proven_wrong(answers: Answers, check: Check | None, step: int) -> set[str]:
    """Return the algorithms whose rounds differ, or whose answer a recount of the data refuted."""
    consistent = select_consistent_answers(answers)
    mismatches = check.disputes if check else []
    refuted = {name for each in mismatches if each.step == step for name in each.convicted}
    refuted_answers = [consistent[name] for name in refuted & consistent.keys()]
    wrong = {
        name
        for name in answers
        if name not in consistent or any(map(consistent[name].has_same_answer, refuted_answers))
    }
    # Only an algorithm's first mismatch is recounted. A later one is attributed to it too.
    refuted_earlier = {name for each in mismatches if each.step < step for name in each.convicted}
    trusted_answers = [consistent[name] for name in consistent.keys() - wrong - refuted_earlier]
    return wrong | {
        name
        for name in refuted_earlier & consistent.keys()
        if trusted_answers and not any(map(consistent[name].has_same_answer, trusted_answers))
    }
