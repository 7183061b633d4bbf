"""Remember the style of a run's last report, for `--extend` and `--resume`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from fimbench.errors import InputError
from fimbench.spec.style import Style
from fimbench.storage.records import Manifest
from fimbench.storage.styling import resolve_selection
from fimbench.system.atomic_write import open_atomic

_FILE_NAME = ".report-style.json"


class _SavedStyle(BaseModel):
    """A copy of the style, since the path of its file must not enter a run directory."""

    style: Style
    spec_style: Any  # The spec's `report:` section at the time.
    algorithms: list[str]  # Those that the run had at the time.
    datasets: list[str]


def save_style(run_directory: Path, manifest: Manifest, style: Style | None) -> None:
    """`style=None` discards the saved style."""
    path = run_directory / _FILE_NAME
    if style is None:
        path.unlink(missing_ok=True)
        return
    saved = _SavedStyle(
        style=style,
        spec_style=manifest.spec.get("report") or {},
        algorithms=list(manifest.algorithms),
        datasets=list(manifest.datasets),
    )
    with open_atomic(path) as file:
        file.write(saved.model_dump_json(indent=1, exclude_defaults=True).encode())


def load_style(run_directory: Path, manifest: Manifest) -> tuple[Style | None, list[str]]:
    """Return the saved style, extended by what the run has gained since, and notices."""
    path = run_directory / _FILE_NAME
    if not path.exists():
        return None, []
    try:
        saved = _SavedStyle.model_validate_json(path.read_bytes())
        if saved.spec_style != (manifest.spec.get("report") or {}):
            return None, ["The spec's `report:` section changed, and replaces the last --style."]
        style = _select_additions(saved, manifest)
        resolve_selection(style, manifest)
    except ValidationError, InputError:
        return None, [f"Ignored the last --style: {path} is damaged or no longer fits the run."]
    return style, [f"Reused the last --style. `fimbench report {run_directory}` discards it."]


def _select_additions(saved: _SavedStyle, manifest: Manifest) -> Style:
    """A selection must not hide the algorithms and data sets that an extension just added."""
    selection, updates = resolve_selection(saved.style, manifest), {}
    for key in "algorithms", "datasets":
        if renaming := getattr(saved.style, key):
            previous_names = {*getattr(saved, key), *getattr(selection, key)}
            added = [name for name in getattr(manifest, key) if name not in previous_names]
            updates[key] = renaming | {name: name for name in added}
    return saved.style.model_copy(update=updates)
