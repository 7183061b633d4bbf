"""A feature is named only if it predicts held-out labels."""

import numpy as np
import pytest

from fimbench.stats.separation import find_separation


def draw_features(rng, count):
    return {name: np.exp(rng.uniform(0, 3, count)) for name in "abcd"}


@pytest.mark.parametrize("is_above", [True, False])
def test_threshold_on_one_feature_is_found_despite_noise(is_above):
    features = draw_features(np.random.default_rng(0), 32)
    labels = (features["c"] > 5) == is_above
    labels[:2] ^= True
    separation = find_separation(features, labels)
    assert (separation.features, separation.is_positive_above) == (["c"], is_above)
    assert 4 < separation.threshold < 6
    assert 27 <= separation.correct_count <= 30


def test_random_labels_rarely_name_a_feature():
    rng = np.random.default_rng(1)
    results = [find_separation(draw_features(rng, 24), rng.random(24) < 0.4) for _ in range(100)]
    assert sum(result is not None for result in results) <= 2


@pytest.mark.parametrize("labels", [[], [True] * 8, [False] * 7 + [True], [False] * 3 + [True] * 3])
def test_too_few_samples_name_nothing(labels):
    assert find_separation({"a": range(1, len(labels) + 1)}, labels) is None
