"""Write an artifact: one zip file from which others can rerun some runs."""

import platform
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from ruamel.yaml import YAML

from fimbench.analysis.rerun import list_claims
from fimbench.analysis.run import open_runs
from fimbench.artifact import archive
from fimbench.artifact.anonymity import Anonymizer
from fimbench.artifact.archive import Index, Member
from fimbench.artifact.commands import list_commands, list_masked_variables
from fimbench.artifact.packages import PackageLock
from fimbench.artifact.packing import Contents, RunPacker, hash_user_data
from fimbench.errors import InputError
from fimbench.report.context import ReportContext
from fimbench.report.tables.rerun_tables import build_original_claims_table
from fimbench.report.tables.table import escape_markdown, to_csv
from fimbench.runner.planning.origins import restore_spec
from fimbench.storage import store
from fimbench.system.atomic_write import open_atomic

_ENVIRONMENT = Environment(
    loader=PackageLoader("fimbench", "artifact"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["text"] = escape_markdown


def export_runs(
    run_directories: Sequence[Path],
    path: Path,
    includes_data: bool,
    keeps_names: bool,
    factor: float,
    notify: Callable[[str], None],
) -> dict[str, int]:
    """Return the size of each packed file, by name. On an error, nothing is written."""
    if not 1 < factor < 1e6:
        raise InputError(f"factor must be a number above 1, not {factor:g}.")
    if path.suffix != ".zip" or path.is_dir():
        raise InputError(f"The artifact needs a file name that ends in .zip, not {path}.")
    _require_replaceable(path)
    runs = open_runs(run_directories)
    specs = [restore_spec(run.manifest, run.directory / store.MANIFEST) for run in runs]
    anonymizer = Anonymizer(specs, keeps_names)
    withheld_digests = set() if includes_data else hash_user_data(specs)
    contents = Contents(
        anonymizer, PackageLock(anonymizer), includes_data, notify, withheld_digests
    )
    packed_runs: list[archive.PackedRun] = []
    sections = []
    for run, spec in zip(runs, specs):
        if run.results.unfinished_cases:
            raise InputError(f"Finish the run first: fimbench run --resume {run.directory}")
        name = re.sub(r"[^\w+-]+", "-", anonymizer.mask_text(run.manifest.name)).strip("-") or "run"
        while name.lower() in (packed.name.lower() for packed in packed_runs):
            name += f"-{len(packed_runs) + 1}"
        packed_runs.append(packed := RunPacker(contents, name, run, spec).pack())
        algorithms = [
            each
            for each in run.results.algorithms
            if anonymizer.mask_text(each) in packed.algorithms
        ]
        claims = list_claims(run.results, packed.cases, algorithms, factor)
        table = build_original_claims_table(ReportContext(run), claims)
        contents.add_member(f"runs/{name}/claims.csv", Member(to_csv(table).encode()))
        document: dict[str, Any] = YAML(typ="safe").load(
            contents.members[f"experiments/{name}/{archive.SPEC}"].content
        )
        if variables := list_masked_variables(document):
            notify(f"To reproduce {name}, others must set {', '.join(variables)}, which is masked.")
        sections.append(
            {
                "packed": packed,
                "manifest": run.manifest,
                "claims": claims,
                "commands": list_commands(document),
                "variables": variables,
                "seconds": sum(trial.elapsed_seconds for trial in run.records.trials),
            }
        )
    readme = _ENVIRONMENT.get_template("README.md.j2").render(
        runs=sections, factor=factor, python=".".join(platform.python_version_tuple()[:2])
    )
    contents.add_member("README.md", Member(readme.encode()))
    contents.add_member("requirements.txt", Member(contents.lock.format_requirements().encode()))
    if anonymizer.masked_names:
        notify(f"Masked names, paths or secrets in {', '.join(anonymizer.masked_names)}.")
    members = dict(sorted((contents.members | contents.lock.wheels).items()))
    index = Index(
        format=archive.FORMAT_VERSION,
        factor=factor,
        runs=packed_runs,
        files={name: member.digest for name, member in members.items()},
        executables=[name for name, member in members.items() if member.is_executable],
        directories=sorted(contents.directories),
    )
    return _write_archive(path, {archive.INDEX: archive.build_index_member(index), **members})


def _require_replaceable(path: Path) -> None:
    """Only an earlier artifact is replaced."""
    if path.exists():
        try:
            with archive.open_archive(path):
                return
        except InputError:
            raise InputError(f"{path} exists, and is no artifact. Name a new file.") from None


def _write_archive(path: Path, members: dict[str, Member]) -> dict[str, int]:
    """Apply the reader's checks, so that no artifact is written that would be refused."""
    sizes = {name: member.size for name, member in members.items()}
    try:
        archive.check_sizes(list(sizes.values()))
        for name in members:
            archive.check_name(name)
    except InputError as error:
        raise InputError(f"Cannot write {path}. {error}") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic(path) as file:
        archive.write_zip(file, members)
    return sizes
