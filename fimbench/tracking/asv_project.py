"""The files that `fimbench init --asv` adds to a user's repository."""

import json
import sys
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from fimbench.errors import InputError
from fimbench.runner.planning.sources import run_git
from fimbench.spec.spec_files import read_spec
from fimbench.tracking.execution import select_entry
from fimbench.tracking.revisions import track_entry

REQUIREMENTS = "benchmarks/requirements.txt"
_DISTRIBUTION = "fimbench-itemsets"  # On PyPI, `fimbench` is another project.
_TEMPLATES = {
    "asv.conf.json": "asv.conf.json.j2",
    "benchmarks/fimbench_mining.py": "mining.py.j2",
    ".github/workflows/fimbench.yml": "workflow.yml.j2",
}
_to_json = partial(json.dumps, ensure_ascii=False)  # Also a valid string in Python and in YAML.


def render_asv_project(directory: Path, spec_path: Path, entry: str | None) -> dict[Path, str]:
    """Return the text of each file. `directory` is the root of the repository of `entry`."""
    if not spec_path.is_file():
        raise InputError(f"There is no spec {spec_path}. Use --spec, or run `fimbench init` first.")
    spec = read_spec(spec_path)
    root = directory.resolve()
    if _find_root(directory) != root:
        raise InputError(f"{root} is not the root of a git repository, which asv needs.")
    if not spec_path.resolve().is_relative_to(root):
        raise InputError(f"{spec_path} must be inside the repository {root}.")
    custom_names = [each.name for each in spec.experiment.miner_configs if not each.use]
    spec, config = select_entry(
        spec, entry or (custom_names[0] if len(custom_names) == 1 else None)
    )
    if not all(map(spec.experiment.get_thresholds, spec.experiment.datasets)):
        raise InputError("asv needs the same cases at each commit. Replace `supports: auto`.")
    if _find_root(track_entry(config, spec.directory).repository) != root:
        raise InputError(
            f"The miner {config.name} is not built from this repository. Give it `requires: [.]`"
            " or `source: {path: .}`."
        )
    environment = Environment(
        loader=PackageLoader("fimbench.tracking"),
        variable_start_string="[[",
        variable_end_string="]]",
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.filters.update(to_json=_to_json, to_workflow_value=_to_workflow_value)
    values = {
        "project": root.name,
        "branch": run_git(root, "branch", "--show-current") or "HEAD",
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "spec": spec_path.resolve().relative_to(root).as_posix(),
        "entry": config.name,
    }
    texts = {
        name: environment.get_template(template).render(values)
        for name, template in _TEMPLATES.items()
    }
    texts[REQUIREMENTS] = f"# On PyPI, `fimbench` is another project.\n{find_requirement()}\n"
    # asv needs a package. An existing one is left as it is.
    optional_texts = {"benchmarks/__init__.py": "", ".asv/.gitignore": "*\n"}
    texts |= {name: text for name, text in optional_texts.items() if not (root / name).exists()}
    return {directory / name: text for name, text in texts.items()}


def _find_root(directory: Path) -> Path | None:
    try:
        return Path(run_git(directory, "rev-parse", "--show-toplevel")).resolve()
    except InputError:
        return None


def _to_workflow_value(text: str) -> str:
    if "${{" in text:
        raise InputError(f"GitHub would evaluate '{text}' as an expression. Rename it.")
    return _to_json(text)


def find_requirement() -> str:
    """Return the pip requirement for the place that this fimbench was installed from (PEP 610)."""
    installed = distribution(_DISTRIBUTION)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:
        return f"{_DISTRIBUTION}=={installed.version}"
    address = urlsplit(origin["url"])
    if not address.netloc.startswith("git@"):  # Any other user name may be a token.
        address = address._replace(netloc=address.netloc.rpartition("@")[2])
    url = address._replace(query="").geturl()
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    is_editable = origin.get("dir_info", {}).get("editable")
    return f"-e {url}" if is_editable else f"{_DISTRIBUTION} @ {url}"
