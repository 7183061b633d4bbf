"""Match the names in a style with those of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fimbench.errors import InputError, suggest_close_match
from fimbench.spec.style import Style
from fimbench.storage.records import Manifest


class Selection(NamedTuple):
    """`algorithms` and `datasets` map each selected name, in order, to its key in the style."""

    algorithms: frozendict[str, str]
    datasets: frozendict[str, str]
    baseline: str | None
    proposed: str | None
    colours: frozendict[str, str]


def resolve_selection(style: Style, manifest: Manifest) -> Selection:
    """Resolve the keys of `style`. A key is a name, or the family name of a sweep."""
    algorithm_families, dataset_families = _get_families(manifest)
    algorithms = _select_names(style.algorithms or {}, algorithm_families, "algorithms")

    def resolve_role(role: str, key: str | None) -> str | None:
        if not key:
            return None
        if key not in algorithm_families:  # It may be a display name.
            key = {label: name for name, label in (style.algorithms or {}).items()}.get(key, key)
        name = _match_names(key, algorithm_families, "algorithms")[0]
        if algorithms and name not in algorithms:
            raise InputError(f"The style's {role}, {name}, is not among its algorithms.")
        return name

    baseline = resolve_role("baseline", style.baseline)
    proposed = resolve_role("proposed miner", style.proposed)
    colours = frozendict(
        (name, colour)
        for key, colour in style.colours.items()
        for name in _match_names(key, algorithm_families, "algorithms")
    )
    datasets = _select_names(style.datasets or {}, dataset_families, "data sets")
    return Selection(algorithms, datasets, baseline, proposed, colours)


def split_style(style: Style, manifests: Sequence[Manifest]) -> list[Style]:
    """Return, for each run, `style` without the names that only other runs have."""
    merged = replace(
        manifests[0],
        algorithms={name: each for m in manifests for name, each in m.algorithms.items()},
        datasets={name: each for m in manifests for name, each in m.datasets.items()},
    )
    resolve_selection(style, merged)  # Raises for a name that no run has.
    return [restrict_style(style, manifest) for manifest in manifests]


def restrict_style(style: Style, manifest: Manifest) -> Style:
    """Drop the names that the run lacks. A selection with no name left selects everything."""
    algorithms, datasets = ({*each, *each.values()} for each in _get_families(manifest))
    labels = {key: label for key, label in (style.algorithms or {}).items() if key in algorithms}
    roles = {"baseline": style.baseline, "proposed": style.proposed}
    return style.model_copy(
        update={
            "algorithms": labels or None,
            "datasets": {k: v for k, v in (style.datasets or {}).items() if k in datasets} or None,
            "colours": {key: colour for key, colour in style.colours.items() if key in algorithms},
            **{role: None for role, k in roles.items() if k not in {*algorithms, *labels.values()}},
        }
    )


def _get_families(manifest: Manifest) -> tuple[dict[str, str], dict[str, str]]:
    """Return the family of each algorithm, and that of each data set."""
    return (
        {name: each.family if each.swept else name for name, each in manifest.algorithms.items()},
        {name: each.family for name, each in manifest.datasets.items()},
    )


def _select_names(
    labels: Mapping[str, str], families: Mapping[str, str], kind: str
) -> frozendict[str, str]:
    if len(set(labels.values())) < len(labels):
        raise InputError(f"The style gives two {kind} the same name.")
    return frozendict((name, key) for key in labels for name in _match_names(key, families, kind))


def _match_names(key: str, families: Mapping[str, str], kind: str) -> list[str]:
    names = [name for name, family in families.items() if key in (name, family)]
    if not names:
        hint = suggest_close_match(key, families) or f" They are {', '.join(list(families)[:30])}."
        raise InputError(f"The style names '{key}', which is not among the run's {kind}.{hint}")
    return names
