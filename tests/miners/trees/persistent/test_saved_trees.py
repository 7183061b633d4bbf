"""Saved trees: old files stay readable, saving is atomic, and damage is refused."""

import json
import os
import pickle
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from fimbench.errors import InputError
from fimbench.miners.trees.persistent.pattern_tree import ALGORITHMS, PatternTree

SAVED_DIRECTORY = (
    Path(__file__).parent / "saved"
)  # Never write these again: add files for a new version.
ROWS = [["tea", "milk", 7], ["tea", "milk"], ["tea", ("jam", 2)], [], ["milk", "tea"], ["café", 7]]
ITEMSETS_AT_MIN_COUNT_2 = {(7,): 2, ("milk",): 3, ("tea",): 4, ("milk", "tea"): 3}


def rewrite_tree_file(source, target, header=None, **arrays):
    """Write a copy with valid checksums and modified content."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        new.writestr("tree.json", json.dumps(json.loads(old.read("tree.json")) | (header or {})))
        for name in ("order", "offsets", "items", "copies"):
            values = np.frombuffer(old.read(name), "<i8" if name == "offsets" else "<i4").copy()
            changed = arrays[name](values) if name in arrays else values
            new.writestr(name, np.asarray(changed, values.dtype).tobytes())
    return target


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_version_1_file_opens_and_can_be_updated(algorithm):
    tree = PatternTree.load(SAVED_DIRECTORY / f"{algorithm}-v1.tree")
    assert (tree.algorithm, len(tree), tree.n_items) == (algorithm, 6, 5)
    assert dict(tree.mine(min_count=2)) == ITEMSETS_AT_MIN_COUNT_2
    tree.insert([["new", "tea"]])
    tree.delete(ROWS)
    assert dict(tree.mine(min_count=1)) == {("new",): 1, ("tea",): 1, ("new", "tea"): 1}


def test_options_and_labels_survive(tmp_path):
    labels = [7, "7", 2**70, 1.5, "NA", "\ud800", ("a", (1, 2))]
    tree = PatternTree("cp-tree", {"restructure_every": 3})
    tree.insert([labels])
    tree.save(tmp_path / "first")
    loaded = PatternTree.load(tmp_path / "first")
    assert [label for label, _ in loaded.outline().ilist] == labels
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path, tree = tmp_path / "tree", PatternTree()
    tree.save(path)
    tree.insert([[date(2020, 1, 1)]])
    with pytest.raises(InputError, match="Cannot save the label"):
        tree.save(path)
    tree.delete([[date(2020, 1, 1)]])
    tree.insert([["a"]])
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        tree.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert len(PatternTree.load(path)) == 0


@pytest.mark.parametrize("name", [".", "missing/tree"])
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot save"):
        PatternTree().save(tmp_path / name)
    with pytest.raises(InputError, match="Cannot open"):
        PatternTree.load(tmp_path / name)


def test_any_cut_or_changed_byte_is_refused_or_harmless(tmp_path):
    original_bytes, path = (SAVED_DIRECTORY / "cp-tree-v1.tree").read_bytes(), tmp_path / "tree"
    for content in [
        *(original_bytes[:size] for size in range(0, len(original_bytes), 7)),
        pickle.dumps(ROWS),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            PatternTree.load(path)
    for index in range(len(original_bytes)):
        path.write_bytes(
            original_bytes[:index]
            + bytes([original_bytes[index] ^ (1 << index % 8)])
            + original_bytes[index + 1 :]
        )
        try:
            tree = PatternTree.load(path)
        except InputError:
            continue
        assert dict(tree.mine(min_count=2)) == ITEMSETS_AT_MIN_COUNT_2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "change",
    [
        {"items": lambda items: items + 1000},
        {"items": lambda items: items - 1},
        {"items": lambda items: items * 0},
        {"items": lambda items: items[1:]},
        {"offsets": lambda offsets: [0, 99, *offsets[2:]]},
        {"offsets": lambda offsets: []},
        {"copies": lambda copies: copies * 0},
        {"copies": lambda copies: copies * 0 + 2**30},
        {"order": lambda order: [0, 0]},
        {"order": lambda order: [-1]},
        {"header": {"labels": ["same"] * 9}},
        {"header": {"labels": [{}] * 9}},
        {"header": {"labels": []}},
        {"header": {"counter": -1}},
        {"header": {"version": "1"}},
    ],
)
def test_content_that_describes_no_tree_is_refused(algorithm, change, tmp_path):
    path = rewrite_tree_file(SAVED_DIRECTORY / f"{algorithm}-v1.tree", tmp_path / "tree", **change)
    with pytest.raises(InputError, match="damaged"):
        PatternTree.load(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = rewrite_tree_file(SAVED_DIRECTORY / "cats-v1.tree", tmp_path / "tree", {"version": 2})
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        PatternTree.load(path)
