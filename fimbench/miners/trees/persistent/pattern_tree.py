"""A tree that is built once, and then updated, mined at any support, saved and opened again."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fimbench.data.loading import load
from fimbench.data.transactions import Labels, Transactions, to_label_array
from fimbench.errors import InputError, MinerError, suggest_close_match
from fimbench.itemsets.blocks import Part, sum_counts
from fimbench.itemsets.memory_budget import ByteSize, MemoryBudget
from fimbench.itemsets.stored_itemsets import Itemsets, collect_itemsets
from fimbench.miners.contract import Trace
from fimbench.miners.miner_options import get_option_fields, validate_options
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.trees.afpim import Afpim
from fimbench.miners.trees.cantree import CanTree
from fimbench.miners.trees.cats import Cats
from fimbench.miners.trees.cp_tree import CPTree
from fimbench.miners.trees.persistent.label_numbering import LabelNumbering
from fimbench.miners.trees.persistent.tree_file import (
    SavedTree,
    create_corruption_error,
    read_tree,
    write_tree,
)
from fimbench.miners.trees.persistent.tree_outline import Outline, build_outline
from fimbench.miners.trees.shah_dhobi import ShahDhobi
from fimbench.miners.trees.tree_session import SessionMiner
from fimbench.model.query import OutputKind, Question, Share

ALGORITHMS: Mapping[str, type[SessionMiner]] = frozendict(
    {"shah-dhobi": ShahDhobi, "cp-tree": CPTree, "cantree": CanTree, "afpim": Afpim, "cats": Cats}
)

Rows = Transactions | Iterable[Iterable[Hashable]]


class PatternTree:
    """Transactions held as a prefix tree, so that mining them again needs no rescan.

    >>> tree = PatternTree("cp-tree", {"restructure_every": 1000})
    >>> tree.insert([["tea", "milk"], ["tea"]])
    >>> list(tree.mine(min_count=2))
    [(('tea',), 2)]

    Use a tree from one thread at a time.

    Parameters
    ----------
    algorithm : {"shah-dhobi", "cp-tree", "cantree", "afpim", "cats"}, default="shah-dhobi"
        The kind of tree.
    options : mapping, optional
        Options of the algorithm: `restructure_every` for cp-tree, or `pre_frequent` for afpim.

    Raises
    ------
    InputError
        If `algorithm` or an option is unknown, or an option's value is invalid.
    """

    def __init__(
        self, algorithm: str = "shah-dhobi", options: Mapping[str, Any] | None = None
    ) -> None:
        if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
            raise InputError(
                f"A PatternTree's algorithm is one of {', '.join(ALGORITHMS)}, not {algorithm!r}."
                + suggest_close_match(algorithm, ALGORITHMS)
            )
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must map option names to values, not be {options!r}.")
        miner_class = ALGORITHMS[algorithm]
        miner = miner_class(**validate_options(algorithm, miner_class, options or {}))
        self.algorithm = algorithm
        self._options = {
            option.name: getattr(miner, option.name) for option in get_option_fields(miner)
        }
        self._session = miner.open_session()
        self._numbering = LabelNumbering(np.zeros(0, np.int64), np.zeros(0, np.int32))
        self._is_inconsistent = False

    def __len__(self) -> int:
        """The number of rows."""
        return self._session.tree.n_rows

    def __repr__(self) -> str:
        return f"<PatternTree {self.algorithm}: {len(self):,} rows, {self.n_nodes:,} nodes>"

    @property
    def n_items(self) -> int:
        """The number of distinct items in the rows."""
        return len(self._numbering)

    @property
    def n_nodes(self) -> int:
        """The size of the tree that is kept, without its root."""
        return self._session.tree.n_nodes

    @property
    def rescans(self) -> int:
        """How often the tree had to be built again from its rows. Only `afpim` ever does that."""
        return self._session.rescans

    def insert(self, rows: Rows) -> None:
        """Add rows. Their items need not have been seen before.

        Parameters
        ----------
        rows : Transactions or iterable of iterables of hashable
            The rows to add. For a file or a data set, pass the result of `fimbench.load`.
        """
        batch = _to_transactions(rows)
        self._session.tree.check_row_limit(len(batch))
        if isinstance(rows, Transactions):
            self._numbering.check_label_types(batch.labels)
        with self._guard_update():
            batch, _ = self._numbering.renumber(batch, allow_new=True)
            self._session.insert(batch, Trace())

    def delete(self, rows: Rows) -> None:
        """Remove one copy of each row. If any is not there, raise `InputError` and remove none.

        Parameters
        ----------
        rows : Transactions or iterable of iterables of hashable
            The rows to remove. The order of the items in a row does not matter.
        """
        batch = _to_transactions(rows)
        with self._guard_update(InputError):
            batch, items = self._numbering.renumber(batch, allow_new=False)
            self._session.delete(batch, Trace())
            self._numbering.release(items[self._session.tree.counts[items] == 0])

    def mine(
        self,
        support: Share | None = None,
        *,
        min_count: int | None = None,
        max_length: int | None = None,
        memory_budget: ByteSize | None = None,
    ) -> Itemsets:
        """The frequent itemsets of the rows that the tree holds now.

        Parameters
        ----------
        support : float or str, optional
            The minimum support as a fraction of the rows, such as 0.05 or "5%".
        min_count : int, optional
            The minimum support as a number of rows. Pass either this or `support`.
        max_length : int, optional
            The maximum number of items in an itemset.
        memory_budget : int or str, optional
            The maximum size of the result, as for `fimbench.mine`.

        Returns
        -------
        Itemsets
            The itemsets with their counts. Later updates of the tree do not change them.

        Raises
        ------
        TooManyItemsetsError
            If the result exceeds `memory_budget`.
        """
        parts = self._search(support, min_count, max_length, "itemsets")
        # `collect_itemsets` reads only the labels and the row count of the database.
        empty_rows = np.broadcast_to(np.int64(0), len(self) + 1), np.zeros(0, np.int32)
        db = Transactions(*empty_rows, self._numbering.labels.copy())
        return collect_itemsets(parts, db, MemoryBudget.from_size(memory_budget))

    def count(
        self,
        support: Share | None = None,
        *,
        min_count: int | None = None,
        max_length: int | None = None,
    ) -> int:
        """The number of frequent itemsets. None of them is stored.

        Parameters
        ----------
        support, min_count, max_length
            As for `mine`.

        Returns
        -------
        int
        """
        return sum_counts(self._search(support, min_count, max_length, "count")).total

    def outline(
        self,
        support: Share | None = None,
        *,
        min_count: int | None = None,
        most_nodes: int | None = None,
    ) -> Outline:
        """The nodes and I-list of the kept tree or, at a threshold, of the tree that is mined.

        Parameters
        ----------
        support, min_count
            As for `mine`. With neither, the outline is that of the stored tree.
        most_nodes : int, optional
            Raise `InputError` if the tree has more nodes than this.

        Returns
        -------
        Outline
            `ilist` has (label, count) pairs, and `nodes` has (depth, label, rows) in pre-order.
        """
        self._check_consistent()
        tree = self._session.tree
        if support is not None or min_count is not None:
            tree = self._prepare_tree(
                Question(support, min_count=min_count).to_query(len(self)).min_count
            )
        if most_nodes is not None and tree.n_nodes > most_nodes:
            raise InputError(
                f"The tree has {tree.n_nodes:,} nodes, and at most {most_nodes:,} can be shown."
            )
        return build_outline(tree, self._numbering.labels)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the tree to a file, which is replaced only once the new one is complete.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Raises
        ------
        InputError
            If `path` is not writable, or a label is not text, a number or a tuple of them.
        """
        self._check_consistent()
        labels, snapshot = self._numbering.labels.tolist(), self._session.create_snapshot()
        write_tree(Path(path), SavedTree(self.algorithm, self._options, labels, snapshot))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> PatternTree:
        """Open a saved tree. Nothing in the file is run.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote.

        Returns
        -------
        PatternTree

        Raises
        ------
        InputError
            If the file is unreadable or corrupt, or has a newer format version.
        """
        saved = read_tree(Path(path))
        try:
            tree = cls(saved.algorithm, saved.options)
        except InputError as error:
            raise InputError(f"Cannot open the tree {path}. {error}") from None
        labels: Labels = to_label_array(saved.labels)
        tree._session.restore(saved.snapshot, labels)
        used_items = np.flatnonzero(tree._session.tree.counts).astype(np.int32)
        tree._numbering = LabelNumbering(labels, used_items)
        if len(tree._numbering) != len(used_items):
            raise create_corruption_error(Path(path))
        return tree

    def _search(
        self,
        support: Share | None,
        min_count: int | None,
        max_length: int | None,
        output: OutputKind,
    ) -> Iterator[Part]:
        question = Question(support, min_count=min_count, max_length=max_length)
        query = question.to_query(len(self), output)
        return self._session.search(self._prepare_tree(query.min_count), query, Trace())

    def _prepare_tree(self, min_count: int) -> PrefixTree:
        with self._guard_update():
            return self._session.prepare_tree(min_count, Trace())

    @contextmanager
    def _guard_update(self, *recoverable_errors: type[Exception]) -> Iterator[None]:
        """Mark the tree inconsistent if the block raises anything but `recoverable_errors`."""
        self._check_consistent()
        self._is_inconsistent = True
        try:
            yield
        except recoverable_errors:
            self._is_inconsistent = False
            raise
        self._is_inconsistent = False

    def _check_consistent(self) -> None:
        if self._is_inconsistent:
            raise MinerError(
                "This tree was interrupted while it was being changed. Build or load it again."
            )


def _to_transactions(rows: Rows) -> Transactions:
    # A file's labels are integers or text depending on the rest of that file.
    if isinstance(rows, str | bytes | PathLike):
        raise InputError("Give a list of rows. For a file or a data set, pass fimbench.load(...).")
    return load(rows)
