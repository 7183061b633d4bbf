"""Load, warm up and prepare a miner in a fork server's process, before any of its trials."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.measure.compilations import exclude_compilations
from fimbench.measure.cpu_topology import get_topology
from fimbench.measure.meter import UNTIMED_GRACE_SECONDS, Meter
from fimbench.measure.processes import list_current_descendants
from fimbench.miners.contract import Miner, Session, Trace
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.query import Query
from fimbench.storage.records import Case, Scope
lazy from fimbench.adapters.file_to_file import FileToFile

_LOAD_TIMEOUT_SECONDS = 60.0
_WARM_UP_ROWS = Transactions.from_rows([[0, 1, 2], [2, 1], [0, 2], [1, 0, 3], [0, 1, 2], [4]])


class SetupResult(NamedTuple):
    skip_reason: str | None = None
    is_forkable: bool = True
    prepare_seconds: float | None = None
    input_bytes: int | None = None
    has_compiled: bool = False  # The compiler has run in this process, and fragmented its heap.


@dataclass
class LoadedMiner:
    miner: Miner  # Adapted to the case's scope.
    unwrapped: Miner
    version: str
    retained_bytes: int = 0  # Still allocated after its import and its warm-up.
    warmed_queries: set[Query] = field(default_factory=set)
    prepared: Any = None
    setup_result: SetupResult | None = None


def _count_threads() -> int:
    """Ignore the jemalloc thread that pandas starts, because it is fork-safe."""
    names = (path.read_text() for path in Path("/proc/self/task").glob("*/comm"))
    with suppress(OSError):  # A thread has just exited.
        return sum(not name.startswith("jemalloc") for name in names)
    return _count_threads()


@dataclass
class _ServerState:
    """What a server process holds between calls."""

    db: Transactions = _WARM_UP_ROWS
    first_step_rows: Transactions = _WARM_UP_ROWS
    miners: dict[tuple[str, Scope], LoadedMiner] = field(default_factory=dict)
    initial_thread_count: int = field(default_factory=_count_threads)


server_state = _ServerState()


def import_harness(meter: Meter) -> None:
    """Unpickling this function imports Numba, which is most of a server's start-up."""


def receive_data(meter: Meter, db: Transactions, start: int, stop: int) -> None:
    meter.set_deadline(_LOAD_TIMEOUT_SECONDS)
    for loaded in server_state.miners.values():
        loaded.prepared = loaded.setup_result = None
    server_state.db, server_state.first_step_rows = db, db.window(start, stop)


def set_up_miner(
    meter: Meter, config: MinerConfig, spec_directory: Path, case: Case
) -> SetupResult:
    """Import, compile and prepare, each only once."""
    compilations, key = exclude_compilations(meter), (config.name, case.scope)
    query = case.task.to_query(case.steps[0].min_count, config.threads)
    with meter.account.exclude_allocations():
        FlatItemsets.from_pairs([((0,), 1)], _WARM_UP_ROWS).digest()
        get_topology()  # Cached here, so that no trial reads it again.
    with meter.account.exclude_imports():
        if key not in server_state.miners:
            meter.set_deadline(_LOAD_TIMEOUT_SECONDS)
            server_state.miners[key] = _load_miner(config, spec_directory, case.scope)
        loaded = server_state.miners[key]
        skip_reason = loaded.unwrapped.skip_reason(query)
        query_kind = replace(query, min_count=1)
        if not skip_reason and query_kind not in loaded.warmed_queries:
            meter.set_deadline(UNTIMED_GRACE_SECONDS)
            _warm_up(loaded.miner, query, has_several_steps=len(case.steps) > 1)
            loaded.warmed_queries.add(query_kind)
    if not loaded.unwrapped.stateless:
        loaded.retained_bytes += max(0, meter.account.read_charged_bytes())
    if skip_reason:
        return SetupResult(skip_reason)
    loaded.setup_result = loaded.setup_result or _prepare_input(meter, loaded)
    return loaded.setup_result._replace(
        is_forkable=_is_forkable(meter), has_compiled=compilations.compiler_timer.done
    )


def _load_miner(config: MinerConfig, spec_directory: Path, scope: Scope) -> LoadedMiner:
    miner = config.create_miner(spec_directory)
    miner.load()
    needs_file_io = scope == "file" and miner.scope != "process"
    adapted = FileToFile(miner) if needs_file_io else miner
    return LoadedMiner(adapted, miner, config.get_version(miner))


def _prepare_input(meter: Meter, loaded: LoadedMiner) -> SetupResult:
    meter.set_deadline(_LOAD_TIMEOUT_SECONDS)
    # An input file must outlast the temporary directory, which is emptied after each trial.
    original_tempdir, tempfile.tempdir = tempfile.tempdir, str(meter.scratch_directory)
    start = perf_counter()
    loaded.prepared = loaded.miner.prepare(server_state.first_step_rows)
    seconds, tempfile.tempdir = perf_counter() - start, original_tempdir
    input_bytes = loaded.miner.input_bytes(loaded.prepared)
    return SetupResult(prepare_seconds=seconds, input_bytes=input_bytes)


def _is_forkable(meter: Meter) -> bool:
    """A fork would lose a thread pool, and share processes and files with other trials."""
    return not (
        _count_threads() > server_state.initial_thread_count
        or list_current_descendants()
        or any(Path(tempfile.gettempdir()).iterdir())
        or meter.mapped_files.has_shared_writable_mapping()
    )


def _warm_up(miner: Miner, query: Query, has_several_steps: bool) -> None:
    try:
        if miner.compiles:
            miner.warm_up(query)
        if has_several_steps:
            warm_up_session(miner, query)
    except Exception as error:
        error.add_note("(in the warm-up, on a tiny input)")
        raise


def warm_up_session(miner: Miner, query: Query) -> None:
    if session := miner.open_session():
        query, rows = replace(query, min_count=2), _WARM_UP_ROWS
        update_session(session, rows, None, query, Trace())
        native = update_session(session, rows, rows.window(0, 3), query, Trace())
        list(miner.collect_in_pieces(native, rows, query))


def update_session(
    session: Session,
    inserted_rows: Transactions | None,
    deleted_rows: Transactions | None,
    query: Query,
    trace: Trace,
) -> Any:
    if inserted_rows:
        session.insert(inserted_rows, trace)
    if deleted_rows:
        session.delete(deleted_rows, trace)
    return session.mine(query, trace)
