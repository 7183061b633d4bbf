"""FP-growth (Han, Pei, Yin and Mao, 2004): the one mining routine of all tree miners.

For each item of a tree's header, from the last to the first:

1. Add the item to the suffix, and emit the suffix.
2. Collect the *conditional pattern base*: the path above each of its nodes, with the node's count.
3. Count the items of the base, and build the *conditional FP-tree* of the frequent ones.
4. Split off that tree's single prefix path. Its items are *perfect extensions*: any of them can
   be added to an itemset from the rest of the tree without changing the count.
5. Mine the rest of the tree in the same way.

The item c, at a `min_count` of 2:

    tree                     pattern base      conditional tree      itemsets
    a:4 -+- b:3 -+- c:2      ab:2              a:3 --- b:2           c:3    ac:3
         |       +- d:1      a:1                                     bc:2   abc:2
         +- c:1
    b:1 --- d:1
"""

from collections.abc import Iterator

import numpy as np

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, charge_work, emit_family, should_pause
from fimbench.kernels.bits import LOW_HALF
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.shared.tree_nodes import Node
from fimbench.miners.trees.growth import conditional_trees
from fimbench.miners.trees.growth.conditional_trees import STACK_SIZE, GrowthStack, PatternBase
from fimbench.miners.trees.growth.header_table import HeaderTable
from fimbench.model.query import Query


def grow_patterns(header: HeaderTable, n_items: int, query: Query) -> Iterator[Part]:
    """Yield all frequent itemsets of a tree."""
    return conditional_trees.run_growth(header, n_items, query, _grow_patterns)


@kernel
def _grow_patterns(stack: GrowthStack, base: PatternBase, sink: Sink) -> bool:
    """Steps 1 to 5. Each entry emits one family: the suffix with any of its perfect extensions."""
    stack_size = stack.state[STACK_SIZE]
    while stack_size and not should_pause(sink):
        entry = stack.entries[np.uint64(stack_size - 1)]
        depth, count = as_int64(entry["depth"]), as_int64(entry["count"])
        stack.suffix[np.uint64(depth)] = entry["item"]
        root = conditional_trees.get_conditional_root(entry)
        n_frequent, n_perfect = 0, as_int64(entry["n_perfect"]) * (depth + 1 < sink.max_length)
        if depth + 1 < sink.max_length and entry["start"] != entry["stop"]:
            n_cells, n_items = conditional_trees.collect_pattern_base(stack, entry, base)
            if n_cells < 0:
                break
            charge_work(sink, 4 * n_cells)
            n_frequent, n_perfect = conditional_trees.rank_base_items(stack, base, entry, n_items)
        charge_work(sink, 16)
        emit_family(sink, stack.suffix, depth + 1, stack.perfect_items, n_perfect, count)
        stack_size -= 1
        if n_frequent == 1:  # The tree would be one node.
            key = base.keys[0]
            stack.suffix[np.uint64(depth + 1)] = key & LOW_HALF
            base.first_cell[np.uint64(key & LOW_HALF)] = 0
            emit_family(
                sink, stack.suffix, depth + 2, stack.perfect_items, n_perfect, count - (key >> 32)
            )
        elif n_frequent:
            conditional_trees.build_conditional_tree(
                stack, base, n_frequent, root, stack_size, depth + 1, n_perfect
            )
            _split_prefix_path(stack, n_frequent, root, stack_size, n_perfect)
            stack_size += n_frequent
    stack.state[STACK_SIZE] = stack_size
    return bool(stack_size == 0)


@inline_subroutine
def _split_prefix_path(
    stack: GrowthStack, n_frequent: int, root: Node, stack_size: int, n_perfect: int
) -> None:
    """Step 4: split a new tree at its first branching node, which becomes the root of the rest.

    An item of the single prefix path is in every row that contains a later item. So it is a perfect
    extension of all later itemsets, and its own pattern base is empty.
    """
    for rank in range(n_frequent):
        entry = stack.entries[np.uint64(stack_size + rank)]
        entry["n_perfect"] = n_perfect
        if entry["start"] == root + 1:  # The entry's pattern base is empty.
            entry["stop"] = entry["start"]
        if stack.last_child[root] == root + 1:
            root = np.uint32(root + 1)
            stack.perfect_items[np.uint64(n_perfect)] = entry["item"]
            n_perfect += 1
        entry["root"] = root
