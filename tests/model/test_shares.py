import json
from decimal import Decimal

import numpy as np
import pytest

import fimbench
from fimbench.model.query import Question
from fimbench.model.shares import scale_share
from fimbench.runner.planning.plan import make_plan
from fimbench.spec.spec_files import parse_spec_dict

ROWS = [["a", "b"]] * 5 + [["a"]]


@pytest.mark.parametrize("rounding", ["ceil", "floor"])
@pytest.mark.parametrize("float_type", [float, np.float64, np.float32])
def test_a_float_for_k_of_n_rows_means_k(rounding, float_type):
    for row_count in [*range(1, 40), 8124, 990_002]:
        for count in range(1, row_count + 1, 1 + row_count // 50):
            question = Question(float_type(count / row_count), rounding=rounding)
            assert question.to_query(row_count).min_count == count


@pytest.mark.parametrize(
    ("support", "row_count", "expected"),
    [
        (0.1 + 0.2, 10, 3),
        (1 - 0.99, 100, 1),
        (0.1 * 3 / 0.3, 7, 7),
        (0.8333334, 6, 6),
        (0.5000000001, 2, 2),
        ("0.8333333333333334", 6, 6),
        (Decimal("0.50000000000000000001"), 2, 2),
    ],
)
def test_only_the_rounding_error_of_a_float_is_ignored(support, row_count, expected):
    assert Question(support).to_query(row_count).min_count == expected


def test_a_stored_support_scales_to_its_count():
    assert scale_share(5 / 6, 6) == 5


def test_a_float_confidence_or_lift_includes_the_rule_with_that_ratio():
    assert len(fimbench.mine(ROWS, min_count=1).rules(confidence=5 / 6)) == 2
    assert len(fimbench.mine(ROWS, min_count=1).rules(confidence="0.8333333333333334")) == 1
    rows = [["a", "b"]] * 3 + [["c"]] * 2
    assert len(fimbench.mine(rows, min_count=1).rules(confidence=1, min_lift=5 / 3)) == 2


def test_a_float_in_a_spec_means_k_also_after_it_is_stored(tmp_path):
    path = tmp_path / "rows.dat"
    path.write_text("1 2\n" * 5 + "1 2 3\n")
    spec = parse_spec_dict({"datasets": [str(path)], "supports": [5 / 6], "algorithms": ["eclat"]})
    assert make_plan(spec).cases[0].steps[0].min_count == 5
    stored = json.loads(spec.experiment.model_dump_json(include={"supports"}, warnings=False))
    assert stored == {"supports": [5 / 6]}
