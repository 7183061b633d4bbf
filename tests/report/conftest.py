from dataclasses import replace

import pytest

from fimbench.report.build import build_report
from fimbench.storage import records as r

MARKUP = "<img src=x onerror=window.ran=1></script>{{7*7}}"
TEX = r'_$\frac$ %#&~^\input{x}[1]|"`--'
FORMULA = "=1+1"
CONTROL_CHARACTERS = "../é Ж\x1b[31m[/bold]\n\x00"
STUDY_MINERS = [
    "hybrid",
    "fp-growth",
    "apriori",
    "zmine",
    "lcm",
    "pyfim/eclat",
    "spmf/FPGrowth_itemsets",
]
DATASETS = ["mushroom", "chess", "retail", "T10I4D100K"]


@pytest.fixture(scope="session")
def special_characters_report(factory, tmp_path_factory):
    """A report with special characters in every text field, and one failure of each kind."""
    times = {301: 0.1, 201: 0.009, 101: 2.0}
    costs = {
        FORMULA: lambda _, s: times.get(s.min_count, 1),
        TEX: 0.02,
        MARKUP: 0.03,
        CONTROL_CHARACTERS: 0.04,
    }
    cases = [
        factory.build_case(support, "@" + CONTROL_CHARACTERS + TEX)
        for support in (0.3, 0.2, 0.05, 0.1)
    ]
    rows = [r.PublishedRow(0.3, 1, {FORMULA: 1.0, TEX: 9.0}), r.PublishedRow(0.9, 1, {MARKUP: 2.0})]
    tables = [r.PublishedTable(cases[0].dataset, TEX, TEX, rows)]
    paper = r.Publication(MARKUP, TEX, tables, [r.Claim(FORMULA, TEX)])
    stored = factory.build_run(
        costs, cases, noise=0, name=MARKUP, description=MARKUP, published=paper
    )
    factory.edit_trials(stored, {"algorithm": TEX}, {"phases": {TEX: 0.01}, "work": {FORMULA: 1}})
    factory.edit_trials(stored, {"algorithm": FORMULA, "case": 2}, status="timeout")
    factory.edit_trials(
        stored, {"algorithm": MARKUP, "case": 2}, status="error", detail=MARKUP + CONTROL_CHARACTERS
    )
    factory.edit_trials(stored, {"algorithm": CONTROL_CHARACTERS, "case": 0}, {"digest": "other"})
    example = r.MismatchExample("missing", [MARKUP, TEX], None, 777, 777)
    mismatch = r.Mismatch(
        CONTROL_CHARACTERS, r.REFEREE, 0, "", [CONTROL_CHARACTERS], {"missing": 1}, [example]
    )
    stored.checks[0].disputes.append(mismatch)
    return build_report([factory.save(stored, tmp_path_factory.mktemp("hostile") / "run")])


@pytest.fixture(scope="session")
def study_directory(factory, tmp_path_factory):
    """The run directory of a study: seven miners on four data sets, with programs and timeouts."""
    costs = {
        name: lambda _, step, n=n: 3**n / step.min_count**1.5
        for n, name in enumerate(STUDY_MINERS, 1)
    }
    cases = [
        replace(factory.build_case(support, dataset), scope="file")
        for dataset in DATASETS
        for support in (0.1, 0.05, 0.025, 0.005)
    ]
    stored = factory.build_run(costs, cases)
    for name in "zmine", "lcm", STUDY_MINERS[-1]:
        stored.manifest.algorithms[name] = factory.build_metadata(name, scope="process", use=None)
    for case in range(3, len(cases), 4):
        factory.edit_trials(stored, {"algorithm": STUDY_MINERS[-1], "case": case}, status="timeout")
    return factory.save(stored, tmp_path_factory.mktemp("seven") / "run")
