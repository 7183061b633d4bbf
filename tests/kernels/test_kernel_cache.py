"""Stale, foreign or damaged cache files are never loaded."""

import os
import subprocess
import sys

PROBE = """
import numpy as np
from fimbench.miners.shared.item_ranking import accumulate_counts
counts = np.zeros(3, np.int32)
accumulate_counts(np.array([2, 1, 2], np.int32), counts)
assert counts.tolist() == [0, 1, 2]
print("loaded" if accumulate_counts.stats.cache_hits else "compiled")
"""


def start_probe(cache, setup_code="", **settings):
    base_environment = {
        name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")
    }
    environment = base_environment | {"FIMBENCH_CACHE": str(cache)} | settings
    return subprocess.Popen(
        [sys.executable, "-c", setup_code + PROBE],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def run_probe(cache, **settings):
    return start_probe(cache, **settings).communicate(timeout=120)[0].strip()


def test_settings_that_change_the_code_have_their_own_entries(tmp_path):
    assert run_probe(tmp_path, NUMBA_BOUNDSCHECK="1") == "compiled"
    assert run_probe(tmp_path, NUMBA_OPT="0") == "compiled"
    assert [run_probe(tmp_path), run_probe(tmp_path)] == ["compiled", "loaded"]


def test_another_platform_or_abi_has_its_own_entries(tmp_path):
    assert run_probe(tmp_path) == "compiled"
    other_abi = "import sysconfig; sysconfig.get_config_vars()['SOABI'] = 'cpython-315t-other'"
    assert run_probe(tmp_path, setup_code=other_abi) == "compiled"
    assert run_probe(tmp_path) == "loaded"


def test_a_damaged_file_is_compiled_again(tmp_path):
    processes = [start_probe(tmp_path), start_probe(tmp_path)]
    assert [process.wait(120) for process in processes] == [0, 0]
    [path] = tmp_path.rglob("*.nbc")
    content = path.read_bytes()
    for damaged in b"", content[:-100], content[:900] + bytes(500) + content[1400:]:
        path.write_bytes(damaged)
        assert run_probe(tmp_path) == "compiled"
    assert run_probe(tmp_path) == "loaded"


def test_unwritable_cache_falls_back_to_compiling(tmp_path):
    (tmp_path / "file").touch()
    assert run_probe(tmp_path / "file" / "cache") == "compiled"


def test_without_numbas_private_hooks_kernels_are_compiled_each_time(tmp_path):
    assert run_probe(tmp_path) == "compiled"
    for hook in "_rebuild", "_reduce":
        changed = f"from numba.core.compiler import CompileResult; del CompileResult.{hook}"
        assert (
            run_probe(tmp_path / hook if hook == "_reduce" else tmp_path, setup_code=changed)
            == "compiled"
        )
