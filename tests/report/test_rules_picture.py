import pytest

import fimbench
from fimbench.errors import InputError
from fimbench.report.rules_picture import draw_rules

ROWS = [["$x$", "tea"]] * 3 + [["tea", "jam\n"], ["ham"]]


def test_every_rule_is_a_point_and_labels_stay_text(tmp_path):
    rules = fimbench.mine(ROWS, min_count=1).rules(sort="lift")
    scatter, graph, _ = draw_rules(rules, tmp_path / "rules.png").axes
    points = set(map(tuple, scatter.collections[0].get_offsets().tolist()))
    assert points == {(rule.support, rule.confidence) for rule in rules}
    texts = {text.get_text(): text.get_parse_math() for text in graph.texts}
    assert texts["$x$"] is False and '"jam\\n"' in texts
    assert (tmp_path / "rules.png").read_bytes().startswith(b"\x89PNG")


def test_empty_rules_and_unsupported_extension(tmp_path):
    rules = fimbench.mine(ROWS, min_count=4).rules()
    assert "No rule" in draw_rules(rules).texts[0].get_text()
    with pytest.raises(InputError, match=r"ends in \.png"):
        draw_rules(rules, tmp_path / "rules.doc")
