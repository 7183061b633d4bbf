"""The closed or maximal itemsets emitted so far, as consecutive records in one array.

records   count length item item ... | count length item ... | ...
"""

from fimbench.itemsets.sink import Sink, emit
from fimbench.kernels.array_growth import ArrayLimit
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.decorators import inline_subroutine
from fimbench.miners.trees.growth.conditional_trees import GrowthStack

COUNT, LENGTH, ITEMS = range(3)  # The offsets of a record's fields.
RECORDS_LIMIT = ArrayLimit(share=0.5, hint="Use hybrid, or raise the support.")


@inline_subroutine
def emit_and_record(
    stack: GrowthStack,
    depth: int,
    n_perfect: int,
    count: int,
    records: Int32s,
    offset: int,
    sink: Sink,
) -> int:
    """Emit the suffix with its perfect extensions, record it at `offset`, and return its end."""
    length = depth + n_perfect
    records[offset + COUNT], records[offset + LENGTH] = count, length
    for index in range(length):
        item = stack.suffix[index] if index < depth else stack.perfect_items[index - depth]
        records[offset + ITEMS + index] = item
    emit(sink, records[offset + ITEMS :], length, count)
    return offset + ITEMS + length
