from itertools import combinations

import pytest

from fimbench.errors import InputError
from fimbench.miners.trees.persistent.pattern_tree import PatternTree
from fimbench.report.tree_picture import draw_tree


def build_tree(rows):
    tree = PatternTree()
    tree.insert(rows)
    return tree


def test_shows_each_node_and_the_ilist_without_overlaps():
    rows = [list(row) for row in ("facdgimp", "abcflmo", "bfhjo", "bcksp", "afcelpmn")]
    figure = draw_tree(build_tree(rows), min_count=3)
    texts = [text for text in figure.axes[0].texts if text.get_text()]
    assert " ".join(text.get_text() for text in texts) == (
        "I-list f 4 c 4 a 3 m 3 p 3 b 3 root f:4 c:3 a:3 m:3 p:2 b:1 b:1 c:1 p:1 b:1"
    )
    boxes = [text.get_window_extent() for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize(
    ("extension", "signature"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_labels_are_not_parsed_as_math(extension, signature, tmp_path):
    path = tmp_path / f"tree.{extension}"
    figure = draw_tree(build_tree([[r"$\bad{$", "<b>\n"]]), path, title="$x^$")
    assert path.read_bytes().startswith(signature)
    assert {r"$\bad{$:1", r"<b>\n:1", "$x^$"} <= {text.get_text() for text in figure.axes[0].texts}


def test_an_empty_tree_is_its_root():
    assert draw_tree(PatternTree()).axes[0].texts[-1].get_text() == "root"


def test_large_tree_and_invalid_path_are_rejected(tmp_path):
    with pytest.raises(InputError, match="201 nodes"):
        draw_tree(build_tree([range(201)]))
    with pytest.raises(InputError, match=r"\.png"):
        draw_tree(PatternTree(), tmp_path / "tree.doc")
    with pytest.raises(InputError, match="Cannot write"):
        draw_tree(PatternTree(), tmp_path / "missing" / "tree.png")
