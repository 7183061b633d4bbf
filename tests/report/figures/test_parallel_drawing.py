import os
import threading

import pytest

from fimbench.measure import fork_server
from fimbench.measure.fork_server import ForkServer
from fimbench.report.figures import parallel_drawing
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Series
from fimbench.report.figures.drawing import render_charts
from fimbench.report.figures.series_styles import NEUTRAL

PANEL = Panel("title", Axis("x"), Axis("y"), [Series("a", NEUTRAL, [Point(1, 2), Point(3, 4)])])
CHARTS = [Chart("small", "Small", "", [PANEL]), Chart("large", "Large", "", [PANEL, PANEL])]


@pytest.fixture
def local_charts(monkeypatch):
    charts = []

    def record_charts(batch, *options):
        charts.extend(batch)
        return render_charts(batch, *options)

    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(parallel_drawing, "render_charts", record_charts)
    return charts


def test_worker_renders_the_largest_chart(monkeypatch, local_charts):
    has_started, call = threading.Event(), ForkServer.call

    def signal_and_call(*arguments, **options):
        has_started.set()
        return call(*arguments, **options)

    monkeypatch.setattr(ForkServer, "call", signal_and_call)
    with parallel_drawing.start_rendering(CHARTS, 3.5, split_panels=False) as finish_rendering:
        assert has_started.wait(60)
        assert finish_rendering() == render_charts(CHARTS, 3.5, split_panels=False)
    assert CHARTS[1] not in local_charts


@pytest.mark.parametrize("failure", ["exception", "exit"])
def test_charts_are_rendered_locally_if_the_worker_fails(monkeypatch, local_charts, failure):
    if failure == "exception":
        monkeypatch.setattr(parallel_drawing, "_render_in_worker", len)  # Raises a TypeError.
    else:
        monkeypatch.setattr(fork_server, "_SERVER_SCRIPT", "raise SystemExit(1)")
    with parallel_drawing.start_rendering(CHARTS, 3.5, split_panels=False) as finish_rendering:
        assert finish_rendering() == render_charts(CHARTS, 3.5, split_panels=False)
    assert local_charts == CHARTS
