import json
import random
from fractions import Fraction
from pathlib import Path

import pytest

from fimbench.errors import InputError
from fimbench.model.query import compute_min_count, parse_share
from fimbench.runner.planning.plan import make_plan
from fimbench.spec.experiment import Experiment
from fimbench.spec.spec_files import find_spec, list_shipped_specs, read_spec

VALID_SPEC = "datasets: [mushroom]\nsupports: [0.35]\nalgorithms: [fp-growth]\n"


@pytest.fixture
def parse_text(tmp_path):
    def read_text(text, encoding="utf-8"):
        path = tmp_path / "spec.yaml"
        path.write_bytes(text.encode(encoding))
        return read_spec(path)

    return read_text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_SPEC + "repeat: 3", "spec.yaml:4: repeat: Unknown key. Did you mean 'repeats'?"),
        (VALID_SPEC + "limits:\n  tme: 3s", ":5: limits.tme: Unknown key. Did you mean 'time'?"),
        (VALID_SPEC + "limits: {time: soon}", ":4: limits.time: Expected a positive amount"),
        (VALID_SPEC + "limits: {memory: 4}", "such as 512MiB"),
        (VALID_SPEC + "output: counts", "Did you mean 'count'?"),
        (VALID_SPEC + "repeats: 0", ":4: repeats: Input should be greater than or equal to 1"),
        (VALID_SPEC + "repeats: true", ":4: repeats: Input should be a valid integer"),
        (
            VALID_SPEC + "baseline: fpgrowth",
            ":4: baseline: 'fpgrowth' is not among the algorithms. Did",
        ),
        (VALID_SPEC + "min_counts: [3]", "not both"),
        (VALID_SPEC + "supports: [0.2]", 'found duplicate key "supports"'),
        (VALID_SPEC + "workload: scaling", "needs `sizes`"),
        (VALID_SPEC + "sizes: [1, 2]", "needs `workload: scaling`"),
        (VALID_SPEC + "workload: incremental\nupdates: {base: 5}", ":5: updates: Give a base with"),
        (VALID_SPEC + "repeats: 2000000", "more than 1,000,000 trials"),
        (VALID_SPEC + "limits:\n\ttime: 3s", "Indent with blanks"),
        (
            VALID_SPEC + "name: !!python/object/apply:os.getcwd []",
            "could not determine a constructor",
        ),
        (
            VALID_SPEC.replace("0.35", "35"),
            ":2: supports[0]: support must be above 0 and at most 1",
        ),
        (VALID_SPEC.replace("0.35", "35"), 'write "35%". For a number of rows use min_counts'),
        (VALID_SPEC.replace("0.35", '0.35, "35%"'), "supports[1]: This threshold is listed twice"),
        (VALID_SPEC.replace("mushroom", "mushrom"), ":1: datasets[0]: The catalog has no data set"),
        (VALID_SPEC.replace("mushroom", "none.csv"), "datasets[0].path: There is no file"),
        (VALID_SPEC.replace("mushroom", "{generate: {row: 5}}"), "Did you mean 'rows'?"),
        (VALID_SPEC.replace("mushroom", "{use: chess, heder: true}"), "Did you mean 'header'?"),
        (VALID_SPEC.replace("fp-growth", "fpgrowth"), ":3: algorithms[0]: There is no miner"),
        (VALID_SPEC.replace("fp-growth", "eclat, eclat"), "algorithms[1]: 'eclat' is listed twice"),
        (
            VALID_SPEC.replace("fp-growth", "{use: cp-tree, options: {restructure: 5}}"),
            "algorithms[0].options: cp-tree has no option 'restructure'. Did you mean",
        ),
        (VALID_SPEC.replace("fp-growth", "none.py:mine"), ":3: algorithms[0]: There is no file"),
        (VALID_SPEC.replace("fp-growth", "none.py"), "FILE.py:FUNCTION"),
        (
            VALID_SPEC.replace("fp-growth", "{command: 'cat {input} {min_count} {ouput}'}"),
            "'output'?",
        ),
        (VALID_SPEC.replace("mushroom", "~nobody-here/x.dat"), "There is no file"),
        ("", "is empty"),
        ("- a list", "Expected keys with values"),
        ("a: " + "[" * 100_000, "may nest 20 levels"),
        ("a: &a [*a]", "aliases expanded"),
        ("#" * 300_000, "256 KiB at most"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_error_names_its_line_and_key(parse_text, text, message):
    with pytest.raises(InputError) as raised:
        parse_text(text)
    assert message in str(raised.value)


def test_a_misspelt_required_key_is_reported_once(parse_text):
    with pytest.raises(InputError) as raised:
        parse_text(VALID_SPEC.replace("datasets", "dataset"))
    assert str(raised.value).endswith(":1: dataset: Unknown key. Did you mean 'datasets'?")
    assert "\n" not in str(raised.value)


def test_alias_expansion_is_limited(parse_text):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="aliases expanded"):
        parse_text("\n".join(["l0: &l0 x", *levels]))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (VALID_SPEC.replace("\n", "\r\n"), "utf-8"),
        (VALID_SPEC, "utf-8-sig"),
        (VALID_SPEC, "utf-16"),
        ("# A title\n\n---\n" + VALID_SPEC + "\n\n", "utf-8"),
        (VALID_SPEC.replace("[", "").replace("]", ""), "utf-8"),
    ],
)
def test_a_resaved_spec_reads_the_same(parse_text, text, encoding):
    assert parse_text(text, encoding).experiment == parse_text(VALID_SPEC).experiment


@pytest.mark.parametrize(
    ("support", "rounding", "min_count"),
    [
        ("0.07", "ceil", 7),
        ('"7%"', "ceil", 7),
        ("7e-2", "ceil", 7),
        ("0.29", "floor", 29),
        ("0.070000000000000000001", "ceil", 8),
        ("0.001", "floor", 1),
        ("1", "ceil", 100),
    ],
)
def test_thresholds_are_exact(parse_text, tmp_path, support, rounding, min_count):
    (tmp_path / "rows.dat").write_text("1 2 5\n3 4\n" * 50)
    text = f"datasets: rows.dat\nalgorithms: eclat\nsupports: [{support}]\nrounding: {rounding}"
    assert make_plan(parse_text(text)).cases[0].steps[0].min_count == min_count


def test_python_floats_are_read_as_written():
    assert parse_share(0.07) == Fraction(7, 100)
    assert compute_min_count(parse_share(0.07), 100) == 7


def test_a_list_of_option_values_is_swept(parse_text):
    entry = "{use: cp-tree, options: {restructure_every: [100, '1%']}}"
    experiment = parse_text(VALID_SPEC.replace("fp-growth", entry) + "baseline: cp-tree").experiment
    assert [(a.name, a.family, a.options) for a in experiment.miner_configs] == [
        ("cp-tree[restructure_every=100]", "cp-tree", {"restructure_every": 100}),
        ("cp-tree[restructure_every=1%]", "cp-tree", {"restructure_every": "1%"}),
    ]
    assert experiment.find_baseline_name() == "cp-tree[restructure_every=100]"


def test_names_and_command_arguments_stay_as_written(parse_text, tmp_path):
    (tmp_path / "cat").touch(0o755)
    entry = "{name: 007, command: [./cat, true, 010, 1.50, {input}, '{min_count}']}"
    [algorithm] = parse_text(VALID_SPEC.replace("fp-growth", entry)).experiment.miner_configs
    assert algorithm.name == "007"
    assert algorithm.command == ["./cat", "true", "010", "1.50", "{input}", "{min_count}"]


def test_mutated_specs_give_an_experiment_or_a_clear_error(parse_text):
    original, rng = find_spec("mushroom").read_text("utf-8"), random.Random(0)
    fragments = [*"[]{}:,-&*!|>%'\"#\n\t\0 ", "null", "1e999", ".nan", "<<: ", "!!int ", "? ", "-1"]
    outcomes = set()
    for _ in range(300):
        position = rng.randrange(len(original))
        text = (
            original[:position]
            + rng.choice(fragments)
            + original[position + rng.choice([0, 1, 8]) :]
        )
        try:
            outcomes.add(type(parse_text(text).experiment))
        except InputError as error:
            assert "spec.yaml" in str(error)
            outcomes.add(InputError)
    assert outcomes == {Experiment, InputError}


@pytest.mark.parametrize("name", list_shipped_specs())
def test_shipped_specs_are_valid(name, tmp_path, monkeypatch):
    (tmp_path / "BMS-WebView-1.dat").touch()
    monkeypatch.setenv("FIMBENCH_DATA", str(tmp_path))
    assert read_spec(find_spec(name)).name == name


def test_the_published_schema_is_current():
    stored = Path(__file__).parents[2] / "docs" / "spec.schema.json"

    def parse_constraints(text):
        """Releases of pydantic differ in the descriptions that they repeat."""
        return json.loads(text, object_hook=lambda keys: keys | {"description": None})

    assert parse_constraints(stored.read_text("utf-8")) == parse_constraints(
        json.dumps(Experiment.model_json_schema())
    )
