"""Reduce a miner's result to its answer: the itemset counts by length, and their digest."""

import hashlib
import pickle
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import Counts
from fimbench.miners.contract import Miner, Trace
from fimbench.model.query import Query
from fimbench.system.atomic_write import open_atomic

_MIN_CACHED_FILE_BYTES = 1 << 18  # A smaller file is parsed about as fast as it is looked up.


class Answer(NamedTuple):
    by_length: dict[int, int]
    digest: str | None  # None under `output: count`.


def compute_answer(
    miner: Miner, native: Any, rows: Transactions, query: Query, trace: Trace
) -> Answer:
    by_length: Counter[int] = Counter()
    digest = 0
    for piece in miner.collect_in_pieces(native, rows, query):
        if isinstance(piece, Counts):
            by_length.update(piece.by_length)
            trace.output_form = trace.output_form or "counts"
        else:
            by_length.update(piece.count_by_length().by_length)
            digest += int(piece.digest(), 16) if query.output == "itemsets" else 0
    return Answer(
        {int(length): int(count) for length, count in sorted(by_length.items()) if count},
        f"{digest % 2**64:016x}" if query.output == "itemsets" else None,
    )


def load_or_compute(
    path: Path, job_key: str, cache_directory: Path, compute: Callable[[], Answer]
) -> Answer:
    """Cache the answer of a large result file at `path`, by the SHA-256 of its content.

    Most miners write the same bytes in every round, and hashing is several times faster than
    parsing. `job_key` names the miner, the data and the query, on which the parsing depends.
    """
    if not path.is_file() or path.stat().st_size < _MIN_CACHED_FILE_BYTES:
        return compute()
    with path.open("rb") as file:
        file_hash = hashlib.file_digest(file, "sha256")
    file_hash.update(job_key.encode())
    cache_path = cache_directory / f"answer-{file_hash.hexdigest()}"
    if cache_path.exists():
        return Answer(*pickle.loads(cache_path.read_bytes()))
    answer = compute()
    with open_atomic(cache_path) as cache_file:
        pickle.dump(answer, cache_file)
    return answer
