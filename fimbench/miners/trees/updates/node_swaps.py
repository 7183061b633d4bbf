"""Node swaps for AFPIM and CATS, and the node-links that remain valid during them.

To swap a node up to an ancestor:

1. Collect the items of the intermediate nodes.
2. Insert the node's item below the ancestor, followed by those items, with the node's count.
3. Reuse the node as the last node of that path, so that its subtree does not move.
4. Subtract its count from the old path, and free the nodes that become empty.

    a:3 --- b:3 -+- c:1       ->      a:2 --- b:2 --- d:1
                 +- d:1               c:1 --- a:1 --- b:1
"""

from typing import Any, NamedTuple

import numpy as np

from fimbench.kernels.array_types import UInt32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.shared.tree_nodes import (
    N_ALLOCATED,
    NONE,
    Node,
    NodeArrays,
    attach_node,
    create_child,
    detach_node,
    find_child,
    subtract_path,
)


class NodeLists(NamedTuple):
    """Doubly linked lists of nodes, one for each key."""

    head: UInt32s  # by key
    next_node: UInt32s
    previous_node: UInt32s


class NodeLinks(NamedTuple):
    by_item: NodeLists
    by_parent: NodeLists  # Empty for a tree that never lists a node's children.
    path_items: UInt32s  # Scratch space of `swap_up`.


def build_node_links(tree: PrefixTree, with_children: bool) -> NodeLinks:
    """Build links that are valid until the tree grows or is changed outside this module."""

    def create_lists(n_keys: int, n_nodes: int) -> NodeLists:
        return NodeLists(np.zeros(n_keys, np.uint32), *np.empty((2, n_nodes), np.uint32))

    n_items, capacity = len(tree.counts), len(tree.nodes.parent)
    n_parents = capacity if with_children else 0
    links = NodeLinks(
        create_lists(n_items, capacity),
        create_lists(n_parents, n_parents),
        np.empty(n_items, np.uint32),
    )
    _link_all_nodes(tree.nodes, links)
    return links


@kernel
def _link_all_nodes(nodes: NodeArrays, links: NodeLinks) -> None:
    for node in range(1, nodes.state[N_ALLOCATED]):
        if nodes.count[node]:
            _link_node(nodes, links, np.uint32(node))


@inline_subroutine
def _prepend_node(node_lists: NodeLists, key: Any, node: Node) -> None:
    node_lists.next_node[node], node_lists.previous_node[node] = node_lists.head[key], NONE
    node_lists.previous_node[node_lists.head[key]] = node
    node_lists.head[key] = node


@inline_subroutine
def _remove_node(node_lists: NodeLists, key: Any, node: Node) -> None:
    previous_node, next_node = node_lists.previous_node[node], node_lists.next_node[node]
    node_lists.previous_node[next_node] = previous_node
    if previous_node:
        node_lists.next_node[previous_node] = next_node
    else:
        node_lists.head[key] = next_node


@inline_subroutine
def _link_node(nodes: NodeArrays, links: NodeLinks, node: Node) -> None:
    _prepend_node(links.by_item, nodes.item[node], node)
    if len(links.by_parent.head):
        _prepend_node(links.by_parent, nodes.parent[node], node)


@inline_subroutine
def _unlink_node(nodes: NodeArrays, links: NodeLinks, node: Node) -> None:
    _remove_node(links.by_item, nodes.item[node], node)
    if len(links.by_parent.head):
        _remove_node(links.by_parent, nodes.parent[node], node)


@inline_subroutine
def find_or_create_child(nodes: NodeArrays, links: NodeLinks, parent: Node, item: Any) -> Node:
    """Return the child of `parent` for `item`, creating it with count 0 if it is missing."""
    child = find_child(nodes, parent, item)
    if not child:
        child = create_child(nodes, parent, item)
        _link_node(nodes, links, child)
    return child


@inline_subroutine
def subtract_linked_path(
    nodes: NodeArrays, links: NodeLinks, node: Node, stop: Node, weight: int
) -> None:
    """Call `subtract_path`, after unlinking the nodes that it will free."""
    empty_node = node
    while empty_node != stop and nodes.count[empty_node] == weight:
        _unlink_node(nodes, links, empty_node)
        empty_node = nodes.parent[empty_node]
    subtract_path(nodes, node, stop, weight)


@subroutine
def swap_up(nodes: NodeArrays, links: NodeLinks, node: Node, ancestor: Node) -> Node:
    """Reorder the rows of `node` so that its item is a child of `ancestor`. Returns that child.

    Requires one available node for each intermediate node.
    """
    weight, old_parent = as_int64(nodes.count[node]), nodes.parent[node]
    n_intermediate, path_node = 0, old_parent
    while path_node != ancestor:
        links.path_items[n_intermediate] = nodes.item[path_node]
        n_intermediate += 1
        path_node = nodes.parent[path_node]
    links.path_items[n_intermediate] = nodes.item[node]
    child = NONE
    for index in range(n_intermediate, 0, -1):
        path_node = find_or_create_child(nodes, links, path_node, links.path_items[index])
        nodes.count[path_node] += weight
        child = child if child else path_node
    _unlink_node(nodes, links, node)
    detach_node(nodes, node)
    attach_node(nodes, node, path_node, links.path_items[0])
    _link_node(nodes, links, node)
    subtract_linked_path(nodes, links, old_parent, ancestor, weight)
    return child
