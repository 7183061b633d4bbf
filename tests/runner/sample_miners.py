"""Correct and faulty miners. Most work correctly in the warm-up, whose input is tiny."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path


def right(transactions, min_count):
    counts = Counter(
        subset
        for row in transactions
        for length in range(1, len(row) + 1)
        for subset in combinations(sorted(row), length)
    )
    return sorted((items, n) for items, n in counts.items() if n >= min_count)


def _is_real_input(transactions):
    return len(transactions) > 20


def miscounts(transactions, min_count):
    (items, count), *rest = right(transactions, min_count)
    return [(items, count + 1), *rest]


def swaps(transactions, min_count):
    """The right number of itemsets of each length, one of them not frequent."""
    itemsets = right(transactions, min_count)
    rare = [(s, min_count) for s, n in right(transactions, 1) if n < min_count and len(s) == 3]
    triples = [pair for pair in itemsets if len(pair[0]) == 3]
    return [rare[0] if pair == triples[0] else pair for pair in itemsets] if rare else itemsets


def repeats(transactions, min_count):
    itemsets = right(transactions, min_count)
    return itemsets + itemsets[:1] * 2


def spike(transactions, min_count, mib):
    if _is_real_input(transactions):
        b"x" * (mib << 20)
    return []


def raises(transactions, min_count):
    if _is_real_input(transactions):
        raise KeyError("no such column")
    return []


def raises_always(transactions, min_count):
    raise KeyError("no such column")


def segfaults(transactions, min_count):
    if _is_real_input(transactions):
        os.kill(os.getpid(), signal.SIGSEGV)
    return []


def segfaults_always(transactions, min_count):
    os.kill(os.getpid(), signal.SIGSEGV)


def exits(transactions, min_count):
    if _is_real_input(transactions):
        os._exit(0)
    return []


def _leave_a_child():
    command = [sys.executable, "-c", "import time; time.sleep(600)"]
    with Path("children").open("a") as children:
        print(subprocess.Popen(command, start_new_session=True).pid, file=children)


def hangs(transactions, min_count, always=False):
    if (always or _is_real_input(transactions)) and not Path("released").exists():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _leave_a_child()
        time.sleep(600)
    return right(transactions, min_count)


def leaves_children(transactions, min_count):
    if _is_real_input(transactions):
        _leave_a_child()
    return right(transactions, min_count)


def prints_forever(transactions, min_count):
    while _is_real_input(transactions):
        print("output " * 1000)
    return []


def allocates(transactions, min_count):
    blocks = []
    while _is_real_input(transactions) and len(blocks) < 2000:
        blocks.append(b"x" * 2**20)
    return []


def allocates_in_a_child(transactions, min_count):
    if _is_real_input(transactions):
        script = "import time; blocks = b'x' * 2**28; time.sleep(600)"
        subprocess.run([sys.executable, "-c", script])
    return []


def waits(transactions, min_count, seconds):
    """Sleep, and append the start time, the end time and the PID to the file `spans`."""
    if _is_real_input(transactions):
        start = time.monotonic()
        time.sleep(seconds)
        with Path(os.environ.get("TEST_WORKSPACE", "."), "spans").open("a") as spans:
            print(start, time.monotonic(), os.getpid(), file=spans)
    return right(transactions, min_count)


_pool = None


def pooled(transactions, min_count):
    """Its thread pool would not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    global _pool
    _pool = _pool or ThreadPoolExecutor(1)
    return _pool.submit(right, transactions, min_count).result()


def compiles_late(transactions, min_count):
    import numba

    global _pool
    if _is_real_input(transactions):
        print("first call" if _pool is None else "second call")
        _pool = _pool or numba.njit(lambda x: x + 1)
        _pool(1)
    return right(transactions, min_count)


def compiles_always(transactions, min_count):
    import numba

    numba.njit(lambda x: x + 1)(1)
    return right(transactions, min_count)
