"""Match a publication's rows and names with the cases and algorithms of a run."""

from collections.abc import Mapping
from itertools import product

from fimbench.storage.records import Case, Claim, Manifest, PublishedRow, PublishedTable


def matches_published_row(case: Case, table: PublishedTable, row: PublishedRow) -> bool:
    step = case.steps[0]
    if (case.dataset, step.support) != (table.dataset, row.support):
        return False
    return row.support is not None or step.min_count == row.min_count


def find_published_row(manifest: Manifest, case: Case) -> PublishedRow | None:
    tables = manifest.published.tables if manifest.published else []
    return next(
        (row for table in tables for row in table.rows if matches_published_row(case, table, row)),
        None,
    )


def find_algorithms(manifest: Manifest, key: str) -> list[str]:
    algorithms = manifest.algorithms
    return [
        name
        for name, metadata in algorithms.items()
        if key in (name, metadata.family, metadata.use)
    ]


def list_claimed_pairs(manifest: Manifest) -> list[tuple[Claim, str, str]]:
    """For each claim, pair each setting of `claim.faster` with each setting of `claim.than`."""
    pairs = []
    for claim in manifest.published.claims if manifest.published else []:
        faster, than = (find_algorithms(manifest, key) for key in (claim.faster, claim.than))
        # A claim may compare one setting with the rest of its family.
        if len(faster) <= len(than):
            than = [name for name in than if name not in faster]
        else:
            faster = [name for name in faster if name not in than]
        pairs += [(claim, *names) for names in product(faster, than)]
    return pairs


def has_unrestricted_claims(manifest: Manifest) -> bool:
    """Whether the claims apply to every case, because no published table restricts them."""
    return bool(manifest.published and not manifest.published.tables)


def get_published_factor(
    manifest: Manifest, row: PublishedRow | None, claim: Claim, faster: str, than: str
) -> float | None:
    times = row.ms if row else {}
    faster_ms = _get_published_time(manifest, times, faster, claim.faster)
    slower_ms = _get_published_time(manifest, times, than, claim.than)
    return (
        None if isinstance(faster_ms, str) or isinstance(slower_ms, str) else slower_ms / faster_ms
    )


def _get_published_time(
    manifest: Manifest, times: Mapping[str, float | str], name: str, claim_key: str
) -> float | str:
    metadata = manifest.algorithms[name]
    keys = name, claim_key, metadata.family, metadata.use or name
    return next((times[key] for key in keys if key in times), "absent")
