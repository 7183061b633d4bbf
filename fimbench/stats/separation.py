"""Find the feature that separates two classes, validated on samples left out of the fit."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import fisher_exact

FOLD_COUNT = 4
_ALPHA = 0.01  # For all features together, by Bonferroni's correction.
_MIN_BALANCED_ACCURACY = 0.75


class Separation(NamedTuple):
    features: list[str]  # The best one, and then those that predict equally well.
    threshold: float  # Of the first, fitted on all samples.
    is_positive_above: bool
    correct_count: int  # Of the predictions for held-out samples.


def find_separation(
    features: Mapping[str, Sequence[float]], labels: Sequence[bool]
) -> Separation | None:
    """Return None unless a threshold on one feature predicts held-out labels beyond chance.

    Feature values are positive. Each fold is a run of consecutive samples, because any such run
    of a low-discrepancy sequence covers the whole range.
    """
    actual = np.array(labels, dtype=bool)
    if min(actual.sum(), (~actual).sum()) < 2:
        return None
    predictions = {name: _cross_validate(np.array(x), actual) for name, x in features.items()}
    scores = {name: float(_score_predictions(each, actual)) for name, each in predictions.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    predicted = predictions[best[0]]
    table = np.bincount(2 * predicted + actual, minlength=4).reshape(2, 2)
    p_value = fisher_exact(table, alternative="greater").pvalue
    if scores[best[0]] < _MIN_BALANCED_ACCURACY or p_value * len(features) > _ALPHA:
        return None
    threshold, is_above = _fit_threshold(np.array(features[best[0]]), actual)
    return Separation(best, threshold, is_above, int((predicted == actual).sum()))


def _cross_validate(values: NDArray[np.float64], actual: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Predict each fold's labels with a threshold that is fitted on the other folds."""
    predicted = np.empty_like(actual)
    for fold in np.array_split(np.arange(len(actual)), FOLD_COUNT):
        threshold, is_above = _fit_threshold(np.delete(values, fold), np.delete(actual, fold))
        predicted[fold] = (values[fold] > threshold) == is_above
    return predicted


def _fit_threshold(values: NDArray[np.float64], actual: NDArray[np.bool_]) -> tuple[float, bool]:
    """Return the threshold with the best balanced accuracy, and whether positives exceed it."""
    distinct = np.unique(values)
    thresholds = np.sqrt(distinct[:-1] * distinct[1:]) if len(distinct) > 1 else distinct
    scores = _score_predictions(values > thresholds[:, None], actual)
    best = np.abs(scores - 0.5).argmax()
    return float(thresholds[best]), bool(scores[best] >= 0.5)


def _score_predictions(predicted: NDArray[np.bool_], actual: NDArray[np.bool_]) -> Any:
    """Return each row's balanced accuracy: the mean, over the classes, of the correct share."""
    shares = [(predicted[..., actual == label] == label).mean(-1) for label in np.unique(actual)]
    return np.mean(shares, axis=0)
