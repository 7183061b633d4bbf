"""Shared memory is charged once, and only a miner's own blocks are removed after it."""

import os
import shutil
import sys
import uuid
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import pytest

from fimbench.measure.shared_blocks import (
    BlockObserver,
    list_recorded_blocks,
    remove_recorded_blocks,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/shm and smaps")


@pytest.fixture
def build_entry(workspace):
    shutil.copy(
        Path(__file__).with_name("shared_memory_miners.py"), workspace.directory / "shared.py"
    )
    return lambda name, function, **options: {
        "name": name,
        "python": f"shared.py:{function}",
        "options": options,
    }


@pytest.fixture
def prefix():
    prefix = f"fimbench-test-{uuid.uuid4().hex}"
    yield prefix
    for name in list_blocks(prefix):
        Path("/dev/shm", name).unlink()


def list_blocks(prefix):
    return [path.name for path in Path("/dev/shm").glob(f"{prefix}*")]


def create_block(name):
    return SharedMemory(name, create=True, size=4096, track=False)


def test_a_block_that_four_processes_map_is_charged_once(workspace, build_entry):
    layouts = ["whole", "slices", "anonymous"]
    entries = [build_entry(layout, "share", layout=layout) for layout in layouts]
    trials = workspace.run(
        *entries, min_counts=999, supports=None, limits={"memory": "150MiB"}
    ).trials
    assert [trial.detail for trial in trials] == [""] * 3
    peaks = {trial.algorithm: trial.steps[0].peak_bytes / 2**20 for trial in trials}
    assert peaks == pytest.approx(dict.fromkeys(layouts, 110), abs=12)  # Workers take a few MiB.


def test_a_killed_or_crashed_miner_leaves_only_foreign_blocks(workspace, build_entry, prefix):
    create_block(f"{prefix}-foreign").close()
    endings = {"timeout": "timeout", "program": "timeout", "crash": "error", "warm-up": "error"}
    entries = [build_entry(ending, "leak", prefix=prefix, ending=ending) for ending in endings]
    trials = workspace.run(*entries, limits={"time": "2s"}).trials
    assert {trial.algorithm: trial.status for trial in trials} == endings
    assert set((workspace.directory / "created.txt").read_text().split()) == {
        "timeout",
        "crash",
        "warm-up",
    }
    assert list_blocks(prefix) == [f"{prefix}-foreign"]


def test_a_block_that_is_unrelated_in_use_or_replaced_is_kept(tmp_path, prefix):
    observer = BlockObserver(tmp_path)
    blocks = {kind: create_block(f"{prefix}-{kind}") for kind in ("leaked", "in-use", "replaced")}
    create_block(f"{prefix}-unrelated").close()
    observer.record_all(os.getpid())
    assert list_recorded_blocks(tmp_path) == {block.name for block in blocks.values()}
    blocks["leaked"].close()
    blocks["replaced"].unlink()
    create_block(f"{prefix}-replaced").close()
    remove_recorded_blocks(tmp_path)
    expected = {f"{prefix}-{kind}" for kind in ("in-use", "replaced", "unrelated")}
    assert set(list_blocks(prefix)) == expected


def test_dev_shm_is_ignored_on_other_systems(tmp_path, monkeypatch):
    observer, block = BlockObserver(tmp_path), SharedMemory(create=True, size=4096)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            patch.delattr(os, "geteuid")
            observer.record_all(os.getpid())
        assert list_recorded_blocks(tmp_path) == set()
        observer.record_all(os.getpid())
        assert list_recorded_blocks(tmp_path) == {block.name}
    finally:
        block.unlink()
