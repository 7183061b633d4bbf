"""The nodes of a prefix tree as parallel arrays, and the operations that change them.

A node is an index. Node 0 is the root, and since it is never a child, 0 also means "no node".
A node stores one child in `direct_child`. Its other children are in a chained hash table with the
key (parent, item). So an unbranched path needs no hashing, and a lookup takes constant time even
under a root with a million children. The rows ab, ab, ac and a give:

    node            0  1  2  3
    item               a  b  c          a:4 -+- b:2
    parent             0  1  1               +- c:1
    count           4  4  2  1
    end_count       0  1  2  1
    direct_child    1  2  0  0          buckets[hash(1, c)] = 3
"""

from typing import Any, NamedTuple

import numpy as np

from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s, UInt32s
from fimbench.kernels.decorators import inline_subroutine, kernel

Node = Any  # A `np.uint32` in kernels, so that indexing with it needs no test of its sign.

WORK_PER_CALL = 3_000_000  # Items handled before a kernel returns, so that Ctrl-C is seen.

ROOT = NONE = np.uint32(0)

# Slots of `NodeArrays.state`: the first index never used, the head of the free list, and the
# current and the peak number of nodes, excluding the root.
N_ALLOCATED, FREE_LIST_HEAD, N_LIVE, PEAK_LIVE = range(4)

_NODES_PER_BUCKET = 4  # Most nodes are direct children, which are not in the table.


class NodeArrays(NamedTuple):
    """A node's count is its `end_count` plus its children's counts. A free node has count 0."""

    parent: UInt32s
    item: UInt32s
    count: Int32s  # type: ignore[assignment]  # Rows whose path runs through the node.
    end_count: Int32s  # Rows whose path ends at the node.
    direct_child: UInt32s
    next_in_bucket: UInt32s  # The next node in the same bucket, or in the free list.
    buckets: UInt32s
    state: Int64s


def create_root() -> NodeArrays:
    parent, item, direct_child, next_in_bucket, buckets = (np.zeros(1, np.uint32) for _ in range(5))
    count, ends = np.zeros(1, np.int32), np.zeros(1, np.int32)
    return NodeArrays(
        parent,
        item,
        count,
        ends,
        direct_child,
        next_in_bucket,
        buckets,
        np.array([1, 0, 0, 0], np.int64),
    )


def grow_nodes(nodes: NodeArrays, capacity: int) -> NodeArrays:
    """Return the same tree in arrays of `capacity` nodes, with a rebuilt hash table."""
    n_allocated = nodes.state[N_ALLOCATED]
    node_arrays = [
        ensure_capacity(array, capacity, n_allocated, exact=True, zeroed=True)
        for array in nodes[:6]
    ]
    buckets = np.zeros(capacity // _NODES_PER_BUCKET + 1, np.uint32)
    grown = NodeArrays._make([*node_arrays, buckets, nodes.state])
    _fill_buckets(grown)
    return grown


@kernel
def _fill_buckets(nodes: NodeArrays) -> None:
    for index in range(1, nodes.state[N_ALLOCATED]):
        node = np.uint32(index)
        if nodes.count[node] and nodes.direct_child[nodes.parent[node]] != node:
            attach_node(nodes, node, nodes.parent[node], nodes.item[node])


@inline_subroutine
def count_available_nodes(nodes: NodeArrays) -> int:
    return int(len(nodes.parent) - 1 - nodes.state[N_LIVE])


@inline_subroutine
def _hash_edge(buckets: UInt32s, parent: Node, item: Any) -> np.uint64:
    hash_value = np.uint64(parent) * np.uint64(0x9E3779B97F4A7C15)
    hash_value += np.uint64(item) * np.uint64(0xC2B2AE3D27D4EB4F)
    return (hash_value >> np.uint64(32)) * np.uint64(len(buckets)) >> np.uint64(32)


@inline_subroutine
def find_child(nodes: NodeArrays, parent: Node, item: Any) -> Node:
    """Return the child of `parent` for `item`, or NONE."""
    child = nodes.direct_child[parent]
    if child and nodes.item[child] == item:
        return child
    child = nodes.buckets[_hash_edge(nodes.buckets, parent, item)]
    while child and (nodes.parent[child] != parent or nodes.item[child] != item):
        child = nodes.next_in_bucket[child]
    return child


@inline_subroutine
def attach_node(nodes: NodeArrays, node: Node, parent: Node, item: Any) -> None:
    """Make `node`, with its subtree, the child of `parent` for `item`."""
    nodes.parent[node] = parent
    nodes.item[node] = item
    if nodes.direct_child[parent]:
        bucket = _hash_edge(nodes.buckets, parent, item)
        nodes.next_in_bucket[node] = nodes.buckets[bucket]
        nodes.buckets[bucket] = node
    else:
        nodes.direct_child[parent] = node


@inline_subroutine
def detach_node(nodes: NodeArrays, node: Node) -> None:
    """Remove `node` from its parent's children. Its subtree and the counts are unchanged."""
    parent = nodes.parent[node]
    if nodes.direct_child[parent] == node:
        nodes.direct_child[parent] = NONE
        return
    bucket = _hash_edge(nodes.buckets, parent, nodes.item[node])
    predecessor = nodes.buckets[bucket]
    if predecessor == node:
        nodes.buckets[bucket] = nodes.next_in_bucket[node]
        return
    while nodes.next_in_bucket[predecessor] != node:
        predecessor = nodes.next_in_bucket[predecessor]
    nodes.next_in_bucket[predecessor] = nodes.next_in_bucket[node]


@inline_subroutine
def create_child(nodes: NodeArrays, parent: Node, item: Any) -> Node:
    """Create a leaf with count 0. The caller must have checked `count_available_nodes`."""
    state = nodes.state
    node = np.uint32(state[FREE_LIST_HEAD])
    if node:
        state[FREE_LIST_HEAD] = nodes.next_in_bucket[node]
    else:
        node = np.uint32(state[N_ALLOCATED])
        state[N_ALLOCATED] += 1
    state[N_LIVE] += 1
    state[PEAK_LIVE] = max(state[PEAK_LIVE], state[N_LIVE])
    attach_node(nodes, node, parent, item)
    return node


@inline_subroutine
def subtract_path(nodes: NodeArrays, node: Node, stop: Node, weight: int) -> None:
    """Subtract `weight` from `node` and its ancestors below `stop`; free those that reach 0."""
    while node != stop:
        nodes.count[node] -= weight
        if nodes.count[node] == 0:
            detach_node(nodes, node)
            nodes.next_in_bucket[node] = nodes.state[FREE_LIST_HEAD]
            nodes.state[FREE_LIST_HEAD] = node
            nodes.state[N_LIVE] -= 1
        node = nodes.parent[node]


@inline_subroutine
def add_path(nodes: NodeArrays, path: UInt32s, length: int, weight: int) -> None:
    """Add `weight` rows that run from the root through `path[:length]` and end there."""
    nodes.count[ROOT] += weight
    node, child = ROOT, np.uint32(1)
    for index in range(length):
        item = path[np.uint64(index)]
        if child:  # A new node has no children, so the lookup is skipped below it.
            child = find_child(nodes, node, item)
        node = child if child else create_child(nodes, node, item)
        nodes.count[node] += weight
    nodes.end_count[node] += weight
