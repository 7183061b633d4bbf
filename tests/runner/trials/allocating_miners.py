"""Miners that each hold 100 MiB by a different mechanism. MINER_NAME selects the one in use."""

import mmap
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

SIZE = 100 << 20
MINER_NAME = ""
retained = None


def _is_real_input(transactions):
    return len(transactions) > 20


def _allocate(size=SIZE):
    return len(b"x" * size)


def _use_cpu(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def in_the_call(transactions, min_count):
    _allocate(SIZE * _is_real_input(transactions))
    return []


def at_import(transactions, min_count):
    retained[:] = 2
    return []


def at_import_unused(transactions, min_count):
    return []


def in_an_imported_module(transactions, min_count):
    import big_table  # noqa: F401

    return []


def in_the_warm_up(transactions, min_count):
    global retained
    retained = np.empty(SIZE, np.uint8) if retained is None else retained
    retained[:] = 1
    return []


def _mapped_file():
    with tempfile.TemporaryFile() as file:
        file.truncate(SIZE)
        return np.frombuffer(mmap.mmap(file.fileno(), SIZE), np.uint8)


def in_a_mapped_file(transactions, min_count):
    if _is_real_input(transactions):
        _mapped_file()[:] = 1
    return []


def in_a_file_that_stays_mapped(transactions, min_count):
    global retained
    retained = _mapped_file() if retained is None else retained
    retained[:] = 1
    return []


def in_a_program(transactions, min_count):
    if _is_real_input(transactions):
        subprocess.run([sys.executable, "-S", "-c", f"b'x' * {SIZE}"], check=True)
    return []


def in_a_fork(transactions, min_count):
    if os.fork() == 0:
        in_the_call(transactions, min_count)
        os._exit(0)
    os.wait()
    return []


def in_a_pool(transactions, min_count):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(_allocate, [SIZE * _is_real_input(transactions)])
    return []


def in_a_persistent_pool(transactions, min_count):
    global retained
    retained = retained or multiprocessing.get_context("fork").Pool(1)
    if _is_real_input(transactions):
        retained.map(_allocate, [SIZE])
        retained.map(_use_cpu, [0.2])
    return []


if MINER_NAME.startswith("at_import"):
    retained = np.ones(SIZE, np.uint8)
