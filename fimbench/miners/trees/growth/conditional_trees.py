"""Conditional FP-trees, and the stack of header entries that a pattern-growth search uses.

1. Pop a header entry, and extend the suffix by its item.
2. `collect_pattern_base`: collect the prefix path of each of the entry's nodes.
3. `rank_base_items`: sort the frequent items of that conditional pattern base.
4. `build_conditional_tree`: build the conditional FP-tree, and push its header entries.

The nodes of a conditional tree are stored in the order of its header, so they form a stack too.
Invariant: when an entry is popped, no node after its own is still needed.

    entries             a  b  c | da  db | ...     the initial header, then that of the suffix d
    conditional_trees     root  | a's nodes | b's nodes | ...
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink
from fimbench.itemsets.sink_driver import SinkDriver
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Bools, Int32s, Int64s, UInt32s
from fimbench.kernels.bits import LOW_HALF
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import get_uint64_pointer, prefetch
from fimbench.miners.shared.tree_nodes import Node
from fimbench.miners.trees.growth.header_table import HeaderTable, TreeArrays
from fimbench.model.query import Query

# A header entry. Its nodes are `start` to `stop`, and their prefix paths end below `root`. It
# extends the first `depth` items of the suffix, which have `n_perfect` perfect extensions.
ENTRY = np.dtype(
    [(name, np.uint32) for name in ("item", "count", "start", "stop", "root", "depth", "n_perfect")]
)

_INITIAL_CAPACITY = 1 << 15
# The initial tree's node-links are scattered in memory, so they are prefetched.
_PREFETCH_DISTANCE = 6
STACK_SIZE, CAPACITY_EXCEEDED = range(2)  # Slots of `GrowthStack.state`.


class GrowthStack(NamedTuple):
    initial_tree: TreeArrays
    links: UInt32s
    min_count: int
    entries: NDArray[np.void]
    state: Int64s
    suffix: Int32s
    perfect_items: Int32s  # Items that are in every row that contains the suffix.
    is_processed: Bools  # by item: its branch has been or is being searched
    conditional_trees: TreeArrays  # The conditional trees of the current suffix and its prefixes.
    last_child: UInt32s  # by node of the conditional tree that is being built


class PatternBase(NamedTuple):
    """Prefix paths, stored by item: each item has a linked list of cells that name its paths."""

    weights: Int32s  # by path
    tail_node: UInt32s  # by path: its deepest node so far in the conditional tree
    path: UInt32s  # by cell
    next_cell: UInt32s  # by cell; 0 ends a list
    first_cell: UInt32s  # by item
    count: Int32s  # type: ignore[assignment]  # by item; 0 between uses
    items: UInt32s  # The items that occur.
    keys: Int64s  # Sort keys of the frequent items: `missing_count << 32 | item`.


def run_growth(
    header: HeaderTable,
    n_items: int,
    query: Query,
    resume: Callable[[GrowthStack, PatternBase, Sink], bool],
) -> Iterator[Part]:
    """Call the kernel `resume` until it completes. It may emit two families between pauses."""
    stack, base = _create_stack(header, n_items, query.min_count)

    def grow_and_resume(sink: Sink) -> bool:
        nonlocal stack, base
        if stack.state[CAPACITY_EXCEEDED]:
            stack, base = _grow_stack(stack, 4 * len(base.path))
        return resume(stack, base, sink)

    driver = SinkDriver(query, np.arange(n_items, dtype=np.int32), 2, len(header.item_of))
    yield from driver.run_kernel(grow_and_resume)
    yield from driver.close()


def _create_stack(
    header: HeaderTable, n_items: int, min_count: int
) -> tuple[GrowthStack, PatternBase]:
    """Create a stack that holds the header of the initial tree."""
    n_frequent = len(header.item_of)
    entries = np.zeros(n_frequent, ENTRY)
    entries["item"], entries["count"] = header.item_of, header.count_of
    entries["start"], entries["stop"] = header.offsets[:-1], header.offsets[1:]
    empty_nodes = np.zeros(0, np.uint32)
    stack = GrowthStack(
        initial_tree=header.tree,
        links=header.links,
        min_count=min(min_count, LOW_HALF),
        entries=entries,
        state=np.array([n_frequent, 0], np.int64),
        suffix=np.empty(n_frequent, np.int32),
        perfect_items=np.empty(n_frequent, np.int32),
        is_processed=np.zeros(n_items, np.bool_),
        conditional_trees=TreeArrays(empty_nodes, empty_nodes, np.zeros(0, np.int32)),
        last_child=empty_nodes,
    )
    return _grow_stack(stack, _INITIAL_CAPACITY + 2 * n_items)


def _grow_stack(stack: GrowthStack, capacity: int) -> tuple[GrowthStack, PatternBase]:
    """Return the stack with `capacity` nodes and cells, and an empty pattern base."""
    n_items, stack_size = len(stack.is_processed), stack.state[STACK_SIZE]
    stack.state[CAPACITY_EXCEEDED] = 0
    entries = stack.entries[:stack_size]
    n_nodes = entries["stop"][entries["depth"] > 0].max(initial=0)
    grown = stack._replace(
        entries=ensure_capacity(stack.entries, capacity + n_items, stack_size, exact=True),
        conditional_trees=TreeArrays._make(
            ensure_capacity(array, capacity, n_nodes, exact=True)
            for array in stack.conditional_trees
        ),
        last_child=np.empty(capacity, np.uint32),
    )
    return grown, PatternBase(
        weights=np.empty(capacity, np.int32),
        tail_node=np.empty(capacity, np.uint32),
        path=np.empty(capacity, np.uint32),
        next_cell=np.empty(capacity, np.uint32),
        first_cell=np.zeros(n_items, np.uint32),
        count=np.zeros(n_items, np.int32),
        items=np.empty(n_items + 1, np.uint32),
        keys=np.empty(n_items + 1, np.int64),
    )


@inline_subroutine
def get_conditional_root(entry: Any) -> Node:
    """Return the root of the entry's conditional tree, which overwrites the entry's nodes."""
    return entry["start"] if entry["depth"] else np.uint32(0)


@inline_subroutine
def collect_pattern_base(stack: GrowthStack, entry: Any, base: PatternBase) -> tuple[int, int]:
    """Step 2: record and count the items on the path from each of the entry's nodes to the root.

    In the initial tree the path includes the node itself, as CATS requires, and step 3 drops the
    entry's item. Returns the numbers of cells and of distinct items, with -1 cells if the capacity
    is exceeded.
    """
    start, root, is_conditional = as_int64(entry["start"]), entry["root"], entry["depth"] > 0
    tree, links = stack.conditional_trees if is_conditional else stack.initial_tree, stack.links
    new_root = get_conditional_root(entry)
    n_paths, cell, n_items = as_int64(entry["stop"]) - start, 1, 0
    capacity = len(base.path) - new_root - max(n_paths, len(base.count)) - 1
    for path in range(n_paths):
        if cell > capacity:
            stack.state[CAPACITY_EXCEEDED] = 1
            return -1, 0
        if is_conditional:
            weight, node = tree.count[np.uint64(start + path)], tree.parent[np.uint64(start + path)]
        else:
            upcoming_node = links[np.uint64(min(start + path + _PREFETCH_DISTANCE, len(links) - 1))]
            prefetch(tree.count, upcoming_node)
            prefetch(tree.item, upcoming_node)
            prefetch(tree.parent, upcoming_node)
            node = links[np.uint64(start + path)]
            weight = tree.count[node]
        base.weights[np.uint64(path)], base.tail_node[np.uint64(path)] = weight, new_root
        next_item = tree.item[node]
        while node > root:
            item, node = next_item, tree.parent[node]
            next_item = tree.item[node]
            base.items[np.uint64(n_items)] = item
            n_items += base.count[item] == 0
            base.count[item] += weight
            base.path[np.uint64(cell)] = path
            base.next_cell[np.uint64(cell)] = base.first_cell[item]
            base.first_cell[item] = cell
            cell += 1
    return cell, n_items


@inline_subroutine
def rank_base_items(
    stack: GrowthStack, base: PatternBase, entry: Any, n_items: int
) -> tuple[int, int]:
    """Step 3: sort the frequent items into `base.keys`. Returns their number and `n_perfect`.

    An item that is on every path is a perfect extension, and goes to `stack.perfect_items` instead.
    Leaves `base.count` zeroed.
    """
    if entry["depth"] == 0:
        stack.is_processed[entry["item"]] = True
    n_frequent, n_perfect = 0, as_int64(entry["n_perfect"])
    for index in range(n_items):
        item = base.items[np.uint64(n_items - 1 - index)]
        count, missing_count = base.count[item], as_int64(entry["count"]) - base.count[item]
        is_frequent = (count >= stack.min_count) & (not stack.is_processed[item])
        is_ranked = is_frequent & (missing_count > 0)
        stack.perfect_items[np.uint64(n_perfect)] = item
        n_perfect += is_frequent & (missing_count == 0)
        base.keys[np.uint64(n_frequent)] = missing_count << 32 | as_int64(item)
        n_frequent += is_ranked
        base.count[item] = 0
        base.first_cell[item] *= is_ranked
    shell_sort(get_uint64_pointer(base.keys, 0), n_frequent, descending=False)
    return n_frequent, n_perfect


@inline_subroutine
def build_conditional_tree(
    stack: GrowthStack,
    base: PatternBase,
    n_frequent: int,
    root: Node,
    stack_size: int,
    depth: int,
    n_perfect: int,
) -> None:
    """Step 4: build the tree after node `root`, and write its header from `stack_size` on.

    The tree is that of a suffix of `depth` items, which has `n_perfect` perfect extensions.

    All paths are inserted together, item by item from the most frequent. So no path needs sorting,
    and if a node has a child for the current item, that is its last child.
    """
    tree, last_child = stack.conditional_trees, stack.last_child
    last_child[root] = 0
    next_node = np.uint32(root + 1)
    for rank in range(n_frequent):
        item = np.uint32(base.keys[np.uint64(rank)] & LOW_HALF)
        start, count, cell = next_node, 0, base.first_cell[item]
        base.first_cell[item] = 0
        next_path = base.path[cell]
        while cell:
            # All loads precede the stores, whose addresses resolve late.
            path, cell = next_path, base.next_cell[cell]
            parent, weight = base.tail_node[path], base.weights[path]
            next_path = base.path[cell]
            child = last_child[parent]
            is_new = child < start
            node = next_node if is_new else child
            node_count = weight + tree.count[child] * (not is_new)
            next_node = np.uint32(next_node + is_new)
            last_child[parent] = base.tail_node[path] = node
            tree.count[node], tree.parent[node], tree.item[node] = node_count, parent, item
            last_child[node] = 0
            count += weight
        entry = stack.entries[np.uint64(stack_size + rank)]
        entry["item"], entry["count"], entry["start"], entry["stop"] = item, count, start, next_node
        entry["root"], entry["depth"], entry["n_perfect"] = root, depth, n_perfect
