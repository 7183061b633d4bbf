"""Build the manifest, run.json, of a planned run."""

from datetime import UTC, datetime

from fimbench.model.query import parse_share
from fimbench.runner.planning.environment import get_environment
from fimbench.runner.planning.plan import RunPlan
from fimbench.spec.experiment import Experiment
from fimbench.storage.records import (
    FORMAT_VERSION,
    Batch,
    Claim,
    Manifest,
    Publication,
    PublishedRow,
    PublishedTable,
)
from fimbench.system.quantities import parse_byte_size, parse_duration
from fimbench.system.redaction import redact_spec


def build_manifest(plan: RunPlan) -> Manifest:
    spec, experiment = plan.spec, plan.spec.experiment
    stored_spec = redact_spec(spec.to_json(), spec.directory)
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    limits = experiment.limits
    return Manifest(
        format=FORMAT_VERSION,
        name=spec.name,
        description=experiment.description,
        started=started,
        workload=experiment.workload,
        repeats=None if experiment.repeats == "auto" else experiment.repeats,
        seed=experiment.seed,
        metrics=experiment.metrics or [],
        rounding=experiment.rounding,
        baseline=plan.baseline,
        time_limit_seconds=parse_duration(limits.time),
        memory_limit_bytes=parse_byte_size(limits.memory) if limits.memory else None,
        published=_build_publication(experiment),
        datasets=dict(plan.datasets),
        algorithms={name: miner.metadata for name, miner in plan.miners.items()},
        environment=get_environment(),
        workers=[],
        spec=stored_spec,
        cases=plan.cases,
        batches=[Batch(started, stored_spec, get_environment(), list(range(len(plan.cases))))],
    )


def _build_publication(experiment: Experiment) -> Publication | None:
    if not (published := experiment.published):
        return None
    tables = [
        PublishedTable(
            dataset=table.dataset or experiment.dataset_configs[0].name,
            title=table.title or "",
            chart=table.chart or "",
            rows=[
                PublishedRow(
                    support=float(parse_share(row.support)) if row.support else None,
                    patterns=row.patterns,
                    ms={**row.ms},
                    min_count=row.min_count,
                    mib={**row.mib},
                )
                for row in table.rows
            ],
        )
        for table in published.tables
    ]
    claims = (Claim(claim.faster, rival) for claim in published.claim or () for rival in claim.than)
    return Publication(published.source, published.machine, tables, list(dict.fromkeys(claims)))
