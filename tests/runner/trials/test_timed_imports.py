"""No import resolves inside a timer. Each miner starts in a process that has loaded no other."""

import os
import random
import shutil
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from fimbench.data.transactions import Transactions
from fimbench.measure.fork_server import ForkServer
from fimbench.measure.trial_limits import resolve_limits
from fimbench.mining.miner_config import MinerConfig
from fimbench.mining.registry import BUILT_INS, EXTERNAL_MINERS
from fimbench.model.query import MiningTask
from fimbench.storage.records import Case, Step

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")

ROW_COUNT = 2000
LIMITS = resolve_limits(120, None)
FUNCTIONS = """
lazy from colorsys import ONE_THIRD

def from_rows(transactions, min_count):
    return [((0,), min_count)]

def from_file(path, min_count):
    return [((0,), min_count)]

def imports_late(transactions, min_count):
    if len(transactions) > 20:
        print(ONE_THIRD)
    return [((0,), min_count)]
"""


@pytest.fixture(scope="module")
def find_imports(tmp_path_factory):
    directory = tmp_path_factory.mktemp("spec")
    (directory / "functions.py").write_text(FUNCTIONS)
    rng = random.Random(0)
    db = Transactions.from_rows([rng.sample(range(24), 10) for _ in range(ROW_COUNT)])
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}

    def find_imports(scope="call", task=None, stops=(ROW_COUNT,), **entry):
        steps = [Step(None, 100, 0, stop) for stop in stops]
        case = Case("rows", task or MiningTask(), steps, scope)
        config = MinerConfig("miner", "miner", **entry)
        result = server.call(
            detector.list_timed_imports, config, db, case, limits=LIMITS, fork=True
        )
        assert result.status == "ok", result.output
        return result.value

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        detector = import_module("import_detector")
    with closing(ForkServer(environment, directory)) as server:
        result = server.call(detector.import_harness, limits=LIMITS)
        assert result.status == "ok", result.output
        yield find_imports


def test_the_detector_finds_a_new_module_and_a_resolved_name(find_imports):
    names = {name.split(".")[-1] for name in find_imports(python="functions.py:imports_late")}
    assert names == {"colorsys", "ONE_THIRD"}


@pytest.mark.parametrize("name", BUILT_INS)
def test_built_ins(find_imports, name):
    assert find_imports(use=name, stops=(ROW_COUNT // 2, ROW_COUNT)) == []


@pytest.mark.parametrize("target", ["all", "closed", "maximal"])
@pytest.mark.parametrize(("scope", "output"), [("call", "count"), ("file", "itemsets")])
def test_hybrid_with_threads(find_imports, target, scope, output):
    assert find_imports(scope, MiningTask(target, output), use="hybrid", threads=2) == []


@pytest.mark.parametrize("function", ["from_rows", "from_file"])
@pytest.mark.parametrize("scope", ["call", "file"])
def test_python_functions(find_imports, function, scope):
    assert find_imports(scope, python=f"functions.py:{function}") == []


@pytest.mark.skipif(not shutil.which("awk"), reason="needs awk")
def test_programs(find_imports):
    command = ["awk", 'BEGIN { print "0 (100)" }', "{input}", "{min_count}"]
    assert find_imports("file", command=command) == []


@pytest.mark.parametrize(
    "name",
    [
        "pyfim/eclat",
        "rusket/eclat",
        "mlxtend/fpgrowth",
        "efficient-apriori/apriori",
        "pami/FPGrowth",
    ],
)
def test_external_packages(find_imports, name):
    assert name in EXTERNAL_MINERS
    if message := MinerConfig(name, name, name).create_miner(Path()).missing():
        pytest.skip(message)
    assert find_imports(use=name) == []
