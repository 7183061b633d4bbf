"""The interface of every miner: built-in, external, a user's function or a program."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Literal

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part, split_into_parts
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.model.program_result import ProgramResult
from fimbench.model.query import Query, Target


@dataclass
class Trace:
    """The phase times and work counts that a miner reports about itself.

    Attributes
    ----------
    phases : dict of str to float
        The seconds of each phase, by name.
    work : dict of str to float
        Each work count by name, such as `work["nodes"]`.
    """

    phases: dict[str, float] = field(default_factory=dict)
    work: dict[str, float] = field(default_factory=dict)
    program: ProgramResult | None = None  # Its metrics replace those of the calling process.
    reported_seconds: float | None = None  # The time that a program reports for its mining.
    is_reported_time_comparable: bool = True  # If False, that time is shown but never ranked.
    output_form: str | None = None  # Where that depends on the call.

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Add the time of a `with` block to the phase of this name."""
        start = perf_counter()
        yield
        self.phases[name] = self.phases.get(name, 0.0) + perf_counter() - start


class Session(ABC):
    """A data structure that a miner retains between updates. Every call on it is timed.

    All batches use the same item numbers. A later batch may have more labels than an earlier one.
    """

    @abstractmethod
    def insert(self, rows: Transactions, trace: Trace) -> None:
        """Add `rows`."""

    @abstractmethod
    def delete(self, rows: Transactions, trace: Trace) -> None:
        """Remove `rows`, each of which was inserted before."""

    @abstractmethod
    def mine(self, query: Query, trace: Trace) -> Any:
        """Return a native result of the same type as `Miner.mine`."""


@dataclass(frozen=True)
class Miner(ABC):
    """A miner's three steps: prepare (untimed), mine (timed) and collect (untimed).

    A subclass is a frozen dataclass. Its keyword-only fields are the options that users may set,
    and it validates them in `__post_init__`. Its constructor imports no third-party code.

    A run calls the hooks in this order. Only `version`, `mine` and `collect` have no default.

        in the runner:        missing, version, techniques, files (on a cluster)
        once for the miner:   load, skip_reason, warm_up (if it `compiles`), prepare, input_bytes
        in each trial:        settle, mine, collect_in_pieces (which calls collect)

    `stream` chains the three steps, for `fimbench.mine` and for trials under `scope: file`.
    In a case of several steps, a miner that has `open_session` mines through that session.

    Attributes
    ----------
    source : str
        The paper or package that the miner comes from.
    targets : tuple of {"all", "closed", "maximal"}
        The kinds of itemset that it mines.
    task_fields : tuple of {"top", "confidence", "max_consequent_length"}
        The optional fields of `Query` that it supports.
    input_form, output_form : str
        How a report describes the results of `prepare` and `mine`.
    scope : {"call", "process"}
        "process" for a separate program, whose measurements include its start-up and file I/O.
    compiles : bool
        Whether `warm_up` must run once before any trial, because the miner may compile code.
    stateless : bool
        Whether it retains nothing between calls. Only such miners share a process.
    """

    source: ClassVar[str] = ""
    targets: ClassVar[tuple[Target, ...]] = ("all",)
    task_fields: ClassVar[tuple[str, ...]] = ()
    input_form: ClassVar[str] = "flat arrays"
    output_form: ClassVar[str] = "flat arrays"
    scope: ClassVar[Literal["call", "process"]] = "call"
    compiles: ClassVar[bool] = False
    stateless: ClassVar[bool] = False

    @property
    def runtime(self) -> str:
        """Miners with the same runtime may share code, so they cannot verify each other."""
        return type(self).__module__

    def missing(self) -> str | None:
        """Check that the miner is installed, without importing it.

        Returns
        -------
        str or None
            What is missing and the command that installs it, or None if the miner can run.
        """
        return None

    def files(self) -> list[Path]:
        """List the user's files that the miner needs.

        Returns
        -------
        list of Path
            The files to copy to each worker of a cluster.
        """
        return []

    @abstractmethod
    def version(self) -> str:
        """Identify the miner's code, so that a run never mixes trials of two versions.

        Returns
        -------
        str
            A string that changes whenever the code does.
        """

    def techniques(self) -> list[str]:
        """List the techniques that this miner, with its options, uses beyond its paper.

        Returns
        -------
        list of str
            Noun phrases in lower case that can follow "X uses", such as "a prefix tree that
            merges equal transactions". One that ends in "for closed itemsets" or "for maximal
            itemsets" is shown only if a run mined those.
        """
        return []

    def load(self) -> None:  # noqa: B027
        """Import third-party code. It is called once, before any hook that takes an argument."""

    def skip_reason(self, query: Query) -> str | None:
        """Check that the miner supports a query.

        Parameters
        ----------
        query : Query
            The request to check.

        Returns
        -------
        str or None
            A phrase that follows the miner's name, such as "has no max_length", or None if the
            query is supported.
        """
        if query.target not in self.targets:
            return f"does not mine {query.target} itemsets"
        return query.get_skip_reason(self.task_fields)

    def prepare(self, db: Transactions) -> Any:
        """Convert the data to the native form, without counting, filtering or ordering items.

        Parameters
        ----------
        db : Transactions
            The rows to mine.

        Returns
        -------
        object
            The `prepared` argument of `mine`. By default it is `db`.
        """
        return db

    def input_bytes(self, prepared: Any) -> int:
        """Measure the input. Its size is shown beside the peak memory, which excludes it.

        Parameters
        ----------
        prepared : object
            The result of `prepare`.

        Returns
        -------
        int
            Its size in bytes.
        """
        return int(prepared.nbytes)

    @abstractmethod
    def mine(self, prepared: Any, query: Query, trace: Trace) -> Any:
        """Mine to completion: materialize every itemset and exhaust every iterator.

        Parameters
        ----------
        prepared : object
            The result of `prepare`.
        query : Query
            The threshold and the task.
        trace : Trace
            Receives the miner's phase times and work counters.

        Returns
        -------
        object
            The result in the miner's native form.
        """

    @abstractmethod
    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets | Counts:
        """Convert the native result, without correcting wrong or duplicate itemsets.

        Parameters
        ----------
        native : object
            The result of `mine`.
        db : Transactions
            The rows that were mined.
        query : Query
            The request that `mine` received.

        Returns
        -------
        FlatItemsets or Counts
            The itemsets. `Counts` is allowed if `query.output` is "count". If `query.confidence`
            is set, the result is the subclass `FlatRules`.
        """

    def collect_in_pieces(
        self, native: Any, db: Transactions, query: Query
    ) -> Iterator[FlatItemsets | Counts]:
        """Convert a native result that may not fit in memory. It takes the arguments of `collect`.

        Yields
        ------
        FlatItemsets or Counts
            Disjoint pieces of the result. By default the result of `collect` is the only one.
        """
        yield self.collect(native, db, query)

    def stream(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        """Prepare, mine and collect. Override it to yield itemsets before the search has ended.

        Parameters
        ----------
        db : Transactions
            The rows to mine.
        query : Query
            The threshold and the task.
        trace : Trace
            Receives the miner's phase times and work counters.

        Yields
        ------
        Block or Counts
            Disjoint parts of the result.
        """
        native = self.mine(self.prepare(db), query, trace)
        for piece in self.collect_in_pieces(native, db, query):
            if isinstance(piece, Counts):
                trace.output_form = "counts"
            yield from split_into_parts(piece, query.output == "count")

    def open_session(self) -> Session | None:
        """Start mining incrementally.

        Returns
        -------
        Session or None
            An empty data structure to update, or None if the miner must rebuild at every step.
        """
        return None

    def warm_up(self, query: Query) -> None:
        """Mine a tiny input that reaches all the code that a real input would.

        Parameters
        ----------
        query : Query
            The request of the coming trials. Its `min_count` does not apply to the tiny input.
        """
        rows = [[0, 1, 2, 3], [3, 2, 1], [3, 0, 2], [3, 1, 0], [2, 1, 0], [3, 4]]
        prepared = self.prepare(Transactions.from_rows(rows))
        self.mine(prepared, query.to_query(2, query.threads), Trace())

    def settle(self, prepared: Any, query: Query) -> None:
        """Touch memory in a newly forked process, so that its page faults are not timed.

        Parameters
        ----------
        prepared : object
            The input that `mine` is about to receive.
        query : Query
            The request that `mine` is about to receive.
        """
        self.warm_up(query)
