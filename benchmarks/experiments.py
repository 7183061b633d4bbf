"""Take data sets and supports from the specs in experiments/, and run those specs."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

import fimbench
from fimbench.data.quest import Quest

TIMEOUT_SECONDS = 600.0  # The first call of a benchmark may compile kernels.


def read_spec(name: str) -> dict[str, Any]:
    return YAML(typ="safe").load(Path(__file__).parents[1] / "experiments" / f"{name}.yaml")


def read_datasets(spec_name: str) -> dict[str, dict[str, Any]]:
    """Return the spec's data set entries by name, each with only its last and lowest support."""
    return {
        entry.get("name") or entry["use"]: entry | {"supports": entry["supports"][-1:]}
        for entry in read_spec(spec_name)["datasets"]
    }


SURVEY_DATASETS = read_datasets("survey")


@cache
def load_survey_dataset(name: str) -> fimbench.Transactions:
    parameters = SURVEY_DATASETS[name].get("generate")
    return Quest(**parameters).generate() if parameters else fimbench.load(name)


def run_spec(spec: dict[str, Any]) -> pd.DataFrame:
    """Run a spec in a temporary directory, and return its summary."""
    with tempfile.TemporaryDirectory() as directory:
        return fimbench.run(spec, out=Path(directory, "run")).summary


def write_fimi(db: fimbench.Transactions, path: str) -> None:
    with Path(path).open("w", encoding="ascii") as file:
        file.writelines(" ".join(map(str, row)) + "\n" for row in db)
