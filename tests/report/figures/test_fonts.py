import io
import warnings

import pytest

from fimbench.errors import InputError
from fimbench.report.build import build_report
from fimbench.report.context import ReportContext
from fimbench.report.figures import fonts
from fimbench.report.figures.drawing import create_figures
from fimbench.storage.store import read_run

COSTS = {"频繁": 0.1, "빈발": 0.2}


def test_labels_use_an_installed_font_that_has_them(factory):
    try:
        fonts.list_font_families("".join(COSTS))
    except InputError:
        pytest.skip("needs a Chinese and Korean font")
    chart = factory.build_charts(ReportContext(factory.open(factory.build_run(COSTS))))["time"]
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each missing glyph.
        create_figures(chart, 3.3)["time"].savefig(io.BytesIO(), format="pdf")


def test_labels_without_a_font_are_refused_and_no_trial_is_lost(factory, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_list_installed_fonts", list)
    stored = factory.build_run(COSTS)
    with pytest.raises(InputError, match=r"No installed font has the characters 繁 频 발 빈"):
        build_report([factory.save(stored, tmp_path)])
    assert len(read_run(tmp_path).trials) == len(stored.trials)
