"""Miners that use shared memory. Each returns no itemsets, and does nothing in its warm-up."""

import mmap
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from multiprocessing.shared_memory import SharedMemory

import numpy as np

SIZE = 100 << 20
WORKER_COUNT = 3
CREATE_AND_HANG = (
    "import sys, time; from multiprocessing.shared_memory import SharedMemory;"
    "block = SharedMemory(sys.argv[1], create=True, size=4096, track=False); time.sleep(600)"
)


def _work(source, index, layout, barrier):
    block = SharedMemory(source, track=False) if isinstance(source, str) else None
    array = np.frombuffer(block.buf if block else source, np.uint8)
    if layout == "slices":
        np.array_split(array, WORKER_COUNT)[index][:] = 1
    else:
        array.max()
    barrier.wait()
    time.sleep(0.3)
    os._exit(0)


def share(transactions, min_count, layout):
    if len(transactions) < 20:
        return []
    block = None if layout == "anonymous" else SharedMemory(create=True, size=SIZE, track=False)
    buffer = block.buf if block else mmap.mmap(-1, SIZE)
    if layout != "slices":
        np.frombuffer(buffer, np.uint8)[:] = 1
    context = multiprocessing.get_context("fork")
    barrier, source = context.Barrier(WORKER_COUNT), block.name if block else buffer
    workers = [
        context.Process(target=_work, args=(source, index, layout, barrier))
        for index in range(WORKER_COUNT)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if block:
        block.unlink()
    return []


def leak(transactions, min_count, prefix, ending):
    if len(transactions) < 20 and ending != "warm-up":
        return []
    name = f"{prefix}-{ending}"
    attached = SharedMemory(f"{prefix}-foreign", track=False)
    if ending == "program":
        subprocess.run([sys.executable, "-S", "-c", CREATE_AND_HANG, name], check=True)
    SharedMemory(name, create=True, size=4096, track=False).close()
    with open("created.txt", "a") as created:  # noqa: PTH123
        print(ending, file=created)
    if ending == "timeout":
        time.sleep(600)
    attached.close()
    os.kill(os.getpid(), signal.SIGKILL)
    return []
