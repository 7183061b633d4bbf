"""Charts of time against what the spec sweeps: a generator parameter, an option, or `threads`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fimbench.analysis.cells import StepResult
from fimbench.analysis.sweeps import Sweep
from fimbench.model.grouping import group_pairs
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Row, Series
from fimbench.report.figures.chart_builder import (
    TIME_AXIS,
    ChartBuilder,
    build_tick_axis,
    drop_empty_series,
)
from fimbench.report.figures.series_styles import get_bar_style
from fimbench.report.labels import format_setting, format_threshold

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)(%?)")


def build_sweep_charts(builder: ChartBuilder) -> list[Chart]:
    if builder.context.workload != "static":
        return []
    option_panels = list(_build_option_panels(builder))
    threads = [panel for key, panel in option_panels if key == "threads"]
    options = [panel for key, panel in option_panels if key != "threads"]
    data, build_chart = _build_generator_panels(builder), builder.build_chart
    return [
        build_chart("sweep-data", "Time against the shape of the data", data, "intervals"),
        build_chart("sweep-options", "Time against an option", options, "option_sweep"),
        replace(
            build_chart("threads", "Time and speed-up against threads", threads, "option_sweep"),
            is_paired=True,
        ),
        build_chart("ablation", "Ablation", _build_ablation_panels(builder), "ablation"),
    ]


def _parse_number(value: object) -> tuple[float, str] | None:
    """Return (number, unit) if `value` is a number or a percentage."""
    match = _NUMBER.fullmatch(str(value))
    return (float(match[1]), match[2]) if match else None


def _format_other_settings(swept: Mapping[str, object], key: str) -> list[str]:
    return [format_setting(other, value) for other, value in swept.items() if other != key]


def _build_generator_panels(builder: ChartBuilder) -> Iterator[Panel]:
    datasets = builder.context.manifest.datasets

    def get_panel_key(result: StepResult, key: str) -> tuple[str, str, str]:
        metadata = datasets[result.case.dataset]
        parts = [
            f"{builder.labels.threshold_title} {format_threshold(result)}",
            *_format_other_settings(metadata.swept, key),
        ]
        return key, metadata.family, ", ".join(parts) + builder.labels.format_qualifiers(result)

    sweeps = group_pairs(
        (get_panel_key(result, key), result)
        for result in builder.results.step_results
        for key in datasets[result.case.dataset].swept.keys() - {"seed"}
    )
    for (key, _, title), sweep in sorted(sweeps.items(), key=lambda item: item[0][:2]):
        if len(sweep) > 1:
            xs = [datasets[result.case.dataset].swept[key] for result in sweep]
            name, ticks = key.replace("_", " ").capitalize(), {x: f"{x:,.10g}" for x in xs}
            series = drop_empty_series(
                builder.build_series(n, sweep, xs) for n in builder.algorithms
            )
            yield Panel(title, build_tick_axis(name, "", ticks), TIME_AXIS, series)


def _group_families(builder: ChartBuilder) -> dict[str, list[str]]:
    """Return the started settings of each algorithm that sweeps an option."""
    metadata = builder.context.manifest.algorithms
    return group_pairs(
        (metadata[name].family, name)
        for name in builder.algorithms
        if metadata[name].swept and name in builder.results.started_algorithms
    )


def _is_numeric(builder: ChartBuilder, names: Sequence[str], key: str) -> bool:
    """Whether option `key` is a number with the same unit in all of `names`."""
    numbers = [_parse_number(builder.context.manifest.algorithms[n].swept.get(key)) for n in names]
    return all(numbers) and len({number[1] for number in numbers if number}) == 1


def _group_option_curves(
    builder: ChartBuilder,
) -> dict[tuple[str, str], dict[str, dict[float, str]]]:
    """Return {(option, unit): {label of a curve: {option value: algorithm}}}.

    There is a curve for each family that sweeps the option and each setting of its other options.
    """
    curves: dict[tuple[str, str], dict[str, dict[float, str]]] = {}
    for family, names in _group_families(builder).items():
        for name in names:
            swept = builder.context.manifest.algorithms[name].swept
            for key, value in swept.items():
                if _is_numeric(builder, names, key) and (number := _parse_number(value)):
                    others = ", ".join(_format_other_settings(swept, key))
                    label = builder.labels.format_family(family) + (others and f" ({others})")
                    curves.setdefault((key, number[1]), {}).setdefault(label, {})[number[0]] = name
    return curves


def _build_option_panels(builder: ChartBuilder) -> Iterator[tuple[str, Panel]]:
    """Yield (option, panel). A panel of `threads` is followed by one of its speed-ups."""
    for (key, unit), curves in _group_option_curves(builder).items():
        ticks = {x: f"{x:,.10g}" for curve in curves.values() for x in curve}
        x_axis = build_tick_axis("Threads" if key == "threads" else key, unit, ticks)
        names = [name for curve in curves.values() for name in curve.values()]
        for sweep in builder.sweeps if len(ticks) > 1 else ():
            result = builder.find_max_cost_step(sweep, names)
            times, speedups = zip(
                *(_build_option_series(builder, result, *c) for c in curves.items())
            )
            title = builder.labels.format_title([result])
            panel = Panel(title, x_axis, TIME_AXIS, times, dataset=result.case.dataset)
            yield key, panel
            if key == "threads":
                y_axis = Axis("Speed-up", scale="linear")
                yield key, replace(panel, y=y_axis, series=speedups, reference=1)


def _build_option_series(
    builder: ChartBuilder, result: StepResult, label: str, names: Mapping[float, str]
) -> tuple[Series, Series]:
    """Return the times of one curve, and its speed-ups over the lowest option value."""
    lowest, ranking = names[min(names)], builder.results.get_ranking(result)
    parts = [builder.build_series(name, [result], [x]) for x, name in names.items()]
    points = [point for part in parts for point in part.points]
    limits = {x: limit for part in parts for x, limit in part.exceeded_limits.items()}
    times = Series(label, builder.styles[lowest], points, limits, list(names.values()))
    speedups = [
        Point(x, 1) if name == lowest else Point(x, *speedup.ratio)
        for x, name in names.items()
        if (speedup := ranking.get_speedup(name, lowest))
    ]
    return times, times._replace(points=speedups, exceeded_limits={})


def _build_ablation_panels(builder: ChartBuilder) -> Iterator[Panel]:
    """Yield panels for the families that sweep an option that is not a number."""
    families, labels = _group_families(builder), builder.labels
    x_axis, y_axis = Axis(labels.threshold_title), Axis("Relative time", scale="linear")
    for family, names in families.items():
        keys = builder.context.manifest.algorithms[names[0]].swept
        if len(names) < 2 or all(_is_numeric(builder, names, key) for key in keys):
            continue
        suffix = f": {labels.format_family(family)}" if len(families) > 1 else ""
        for sweep in builder.sweeps:
            series = [_build_ablation_series(builder, sweep, names, i) for i in range(len(names))]
            rows = [Row(format_threshold(result)) for result in sweep]
            title = labels.format_qualified_dataset(sweep[0]) + suffix
            yield Panel(title, x_axis, y_axis, series, "bars", 1, rows, sweep[0].case.dataset)


def _build_ablation_series(
    builder: ChartBuilder, sweep: Sweep, names: Sequence[str], index: int
) -> Series:
    """Return the time of `names[index]` relative to that of `names[0]`."""
    name = names[index]
    points = [
        Point(row, *speedup.ratio) if index else Point(row, 1)
        for row, result in enumerate(sweep)
        if (speedup := builder.results.get_ranking(result).get_speedup(names[0], name))
    ]
    label = builder.labels.format_algorithm(name)
    return Series(label, get_bar_style(index), points, algorithms=[name])
