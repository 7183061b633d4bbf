"""The public functions, which `fimbench` exports."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from fimbench.data.loading import read_for_mining
from fimbench.data.read_options import ReadOptions
from fimbench.errors import InputError, suggest_close_match
from fimbench.itemsets.memory_budget import ByteSize
from fimbench.itemsets.stored_itemsets import Itemsets
from fimbench.mining.jobs import count_itemsets, load_miner, mine_itemsets, resolve_threads
from fimbench.mining.registry import DEFAULT_MINER
from fimbench.model.query import Question, Share
lazy from fimbench.analysis.rerun import Reproduction
lazy from fimbench.analysis.run import Run
lazy from fimbench.analysis.run import open_run as open_run_directory
lazy from fimbench.artifact.export import export_runs
lazy from fimbench.artifact.reproduce import reproduce_artifact
lazy from fimbench.report.build import build_report
lazy from fimbench.report.contents import draw_named_figure
lazy from fimbench.report.context import ReportContext
lazy from fimbench.report.paper.build import MAIN, build_paper
lazy from fimbench.runner.execution import RunRequest, execute_run
lazy from fimbench.runner.run_state import Observer
lazy from fimbench.spec.style import read_style
lazy from fimbench.tracking.benchmark import Benchmark
lazy from fimbench.tracking.execution import execute_history


def mine(
    data: Any,
    support: Share | None = None,
    *,
    algorithm: str = DEFAULT_MINER,
    options: Mapping[str, Any] | None = None,
    memory_budget: ByteSize | None = None,
    **question: Any,
) -> Itemsets:
    """Mine the frequent itemsets of a data set.

    Parameters
    ----------
    data : object
        Anything that `load` accepts.
    support : float, str, Decimal or Fraction, optional
        The threshold as a share of the rows, such as 0.35 or "35%".
    algorithm : str
        The miner: a name that `fimbench algorithms` lists, or FILE.py:FUNCTION.
    options : dict, optional
        The miner's options.
    memory_budget : int or str, optional
        The memory that the result may use, in bytes or as in "4GiB".
    **question
        The other fields of `Question`: `min_count`, `rounding`, `target`, `min_length`,
        `max_length`, `top` and `threads`. `min_count` or `top` can replace `support`.

    Returns
    -------
    Itemsets
        The itemsets with their counts.

    Raises
    ------
    InputError
        If the data or an argument is invalid.
    TooManyItemsetsError
        If the result exceeds `memory_budget`, or is too large to list.
    """
    request = _build_question(support, question)
    db = read_for_mining(data, ReadOptions(), threads=resolve_threads(request))
    return mine_itemsets(db, request, load_miner(algorithm, options, request), memory_budget)


def count(
    data: Any,
    support: Share | None = None,
    *,
    algorithm: str = DEFAULT_MINER,
    options: Mapping[str, Any] | None = None,
    **question: Any,
) -> int:
    """Count the itemsets that `mine` would return. Built-in miners store none of them.

    Parameters
    ----------
    data, support, algorithm, options, **question
        As for `mine`.

    Returns
    -------
    int
        The exact number of itemsets.
    """
    request = _build_question(support, question)
    db = read_for_mining(data, ReadOptions(), threads=resolve_threads(request))
    return count_itemsets(db, request, load_miner(algorithm, options, request))


def run(
    spec: str | Path | Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    extend: str | Path | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run an experiment and write its report.

    Parameters
    ----------
    spec : str, Path or dict, optional
        A YAML file, a shipped spec's name, a run.json, or a dict with a spec's keys.
    out : str or Path, optional
        A new run directory. The default is results/NAME/TIME.
    resume : str or Path, optional
        The directory of an interrupted run to finish.
    extend : str or Path, optional
        A run directory to add to. Only the trials that it lacks are measured.
    scheduler : str, optional
        The address of a Dask scheduler that distributes the cases.

    Returns
    -------
    Run
        The results.
    """
    request = RunRequest(spec, _to_path(out), _to_path(resume), _to_path(extend), scheduler)
    return build_report([execute_run(request, Observer())], reuse_style=True).run


def history(
    spec: str | Path | Mapping[str, Any],
    commits: str,
    *,
    entry: str | None = None,
    bisect: bool = False,
    out: str | Path | None = None,
    threshold: float | None = None,
    metric: str | None = None,
) -> Run:
    """Measure a miner at the commits of a range, find those that changed it, and write a report.

    Parameters
    ----------
    spec : str, Path or dict
        A YAML file, or a dict with a spec's keys.
    commits : str
        A range of first-parent commits, such as "v1.0..main".
    entry : str, optional
        The name of the miner to build. The default is the spec's only one.
    bisect : bool
        Build only the commits that are needed to find the first bad one.
    out : str or Path, optional
        A new run directory, or that of an earlier call. The default is results/NAME/history-MINER.
    threshold : float, optional
        The smallest relative worsening that fails: by default 0.1, or 0.02 for instructions.
    metric : str, optional
        The only metric to judge. The default is all that are measured.

    Returns
    -------
    Run
        The results. Its `manifest.history` is a `History`.
    """
    directory = execute_history(
        spec, entry, commits, bisect, _to_path(out), threshold, metric, Observer()
    )
    return build_report([directory], reuse_style=True).run


def load_benchmark(spec: str | Path | Mapping[str, Any], entry: str | None = None) -> Benchmark:
    """Load the cases of a spec, to measure them one by one with no run directory or report.

    Parameters
    ----------
    spec : str, Path or dict
        A YAML file, a shipped spec's name, or a dict with a spec's keys.
    entry : str, optional
        The name of the only miner to measure. The default is all of them.

    Returns
    -------
    Benchmark
        The cases. Their data is loaded, but no miner is built yet.
    """
    return Benchmark.from_spec(spec, entry)


def write_report(
    *folders: str | Path,
    style: str | Path | Mapping[str, Any] | None = None,
    out: str | Path | None = None,
) -> Run:
    """Write a run's report again, or join several runs and write their report.

    Parameters
    ----------
    *folders : str or Path
        One or more run directories.
    style : str, Path or dict, optional
        A YAML file or a dict, with the keys of a spec's `report:` section.
    out : str or Path, optional
        The output directory, which joining requires. The default is the run directory.

    Returns
    -------
    Run
        The results that the report describes.
    """
    report_style = None if style is None else read_style(style)
    return build_report([*map(Path, folders)], report_style, _to_path(out)).run


def export(
    *runs: str | Path,
    out: str | Path,
    include_data: bool = False,
    keep_names: bool = False,
    factor: float = 2,
) -> list[str]:
    """Pack runs into an anonymous artifact that `reproduce` reruns elsewhere.

    Parameters
    ----------
    *runs : str or Path
        The directories of one or more finished runs.
    out : str or Path
        The zip file to write.
    include_data : bool
        Pack the user's data files, which are otherwise named by checksum.
    keep_names : bool
        Keep the user's names and paths in the miners' files. Secrets are always masked.
    factor : float
        How far a ratio of two times may differ from the original's in a reproduction.

    Returns
    -------
    list of str
        The names of the packed files.
    """
    directories, notify = [*map(Path, runs)], Observer().notify
    return list(export_runs(directories, Path(out), include_data, keep_names, factor, notify))


def reproduce(
    artifact: str | Path, *, out: str | Path, quick: bool = False, dry_run: bool = False
) -> Reproduction | None:
    """Build and rerun an artifact, and judge its claims on this machine.

    Parameters
    ----------
    artifact : str or Path
        A zip file that `export` wrote, or the directory that it was extracted to.
    out : str or Path
        A new directory, or that of an earlier call to resume.
    quick : bool
        Measure only cases that fit in a few minutes.
    dry_run : bool
        Verify the artifact, log the commands that it would run, and return None.

    Returns
    -------
    Reproduction or None
        Its `exit_status` is 0 if all claims are confirmed, 1 if one is refuted, and otherwise 3.

    Raises
    ------
    InputError
        If the artifact is damaged or unsafe to unpack. Nothing has been written then.
    """
    return reproduce_artifact(Path(artifact), Path(out), quick, dry_run, Observer())


def write_paper(
    *run_directories: str | Path,
    out: str | Path = "paper",
    style: str | Path | Mapping[str, Any] | None = None,
) -> Path:
    """Write a paper's experimental section, with its floats and its bibliography.

    Parameters
    ----------
    *run_directories : str or Path
        One or more run directories. Each becomes a subsection.
    out : str or Path, default="paper"
        The output directory. A file that you edited there is never replaced.
    style : str, Path or dict, optional
        As for `write_report`. By default each run has the `report:` section of its spec.

    Returns
    -------
    Path
        main.tex, a document that includes the section.
    """
    paper_style = None if style is None else read_style(style)
    build_paper([*map(Path, run_directories)], Path(out), paper_style)
    return Path(out) / MAIN


def figure(
    run: Run | str | Path, name: str, style: str | Path | Mapping[str, Any] | None = None
) -> Figure:
    """Draw one figure of a run's report. No file is written.

    Parameters
    ----------
    run : Run, str or Path
        A run, or its directory.
    name : str
        The figure's name, such as "time".
    style : str, Path or dict, optional
        As for `write_report`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    results = open_run(run) if isinstance(run, str | Path) else run
    report_style = None if style is None else read_style(style)
    return draw_named_figure(ReportContext(results, report_style), name)


def open_run(folder: str | Path) -> Run:
    """Read a run directory. No file is written.

    Parameters
    ----------
    folder : str or Path
        The directory that contains run.json.

    Returns
    -------
    Run
        The results.
    """
    return open_run_directory(Path(folder))


def _build_question(support: Share | None, keywords: dict[str, Any]) -> Question:
    field_names = [field.name for field in fields(Question)]
    for keyword in keywords.keys() - field_names:
        hint = (
            suggest_close_match(keyword, field_names)
            or " Options for reading data go to `fimbench.load`."
        )
        raise InputError(f"There is no keyword '{keyword}'.{hint}")
    return Question(support, **keywords)


def _to_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
