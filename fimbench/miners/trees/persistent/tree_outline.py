"""A tree as plain Python values, for inspection and drawing."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Labels
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.shared.tree_nodes import N_ALLOCATED
from fimbench.model.grouping import group_pairs


class OutlineNode(NamedTuple):
    depth: int  # 1 for a child of the root
    label: Hashable
    rows: int


class Outline(NamedTuple):
    """The structure of a tree, which `PatternTree.outline` returns.

    Attributes
    ----------
    ilist : list of (label, count)
        The tree's items, in its order.
    nodes : list of (depth, label, rows)
        The nodes in pre-order, with siblings in the order of `ilist`. A child of the root has
        depth 1, and `rows` is the number of rows whose path includes the node.
    """

    ilist: list[tuple[Hashable, int]]
    nodes: list[OutlineNode]


def build_outline(tree: PrefixTree, labels: Labels) -> Outline:
    ilist_items = tree.ilist.item_of[tree.counts[tree.ilist.item_of] > 0]
    ilist = list(zip(labels[ilist_items].tolist(), tree.counts[ilist_items].tolist()))
    parent, item, count = (array[: tree.nodes.state[N_ALLOCATED]] for array in tree.nodes[:3])
    live_nodes = np.flatnonzero(count[1:]) + 1
    live_nodes = live_nodes[np.argsort(-tree.ilist.rank_of[item[live_nodes]], kind="stable")]
    labelled_nodes = zip(live_nodes.tolist(), labels[item[live_nodes]].tolist())
    children = group_pairs(zip(parent[live_nodes].tolist(), labelled_nodes))
    nodes, stack = [], [(1, *child) for child in children.get(0, ())]
    while stack:
        depth, node, label = stack.pop()
        nodes.append(OutlineNode(depth, label, int(count[node])))
        stack += [(depth + 1, *child) for child in children.get(node, ())]
    return Outline(ilist, nodes)
