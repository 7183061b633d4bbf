import pytest

from fimbench.report.saved_style import load_style, save_style
from fimbench.spec.style import read_style

STYLE = read_style({"algorithms": {"a": "Ours"}, "width": "lncs", "colours": {"a": "teal"}})


@pytest.fixture
def manifest(factory, tmp_path):
    manifest = factory.build_run({"a": 0.01, "hidden": 0.02}).manifest
    save_style(tmp_path, manifest, STYLE)
    return manifest


def test_saved_style_is_reused_until_discarded(manifest, tmp_path):
    assert load_style(tmp_path, manifest)[0] == STYLE
    save_style(tmp_path, manifest, None)
    assert load_style(tmp_path, manifest) == (None, [])


def test_selection_gains_the_algorithms_that_an_extension_adds(factory, manifest, tmp_path):
    manifest.algorithms["added"] = factory.build_metadata("added")
    assert load_style(tmp_path, manifest)[0].algorithms == {"a": "Ours", "added": "added"}


def test_changed_report_section_takes_precedence(manifest, tmp_path):
    manifest.spec["report"] = {"width": "acm-page"}
    style, [notice] = load_style(tmp_path, manifest)
    assert style is None and "`report:` section changed" in notice


def test_damaged_style_is_ignored(manifest, tmp_path):
    (tmp_path / ".report-style.json").write_text("{")
    style, [notice] = load_style(tmp_path, manifest)
    assert style is None and "damaged" in notice
