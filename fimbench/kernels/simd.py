"""SIMD: pointers, and vectors of sixteen 32-bit integers (*lanes*), for the hottest loops.

A pointer is indexed like an array, but fits in one register and does not wrap negative indexes.
LLVM maps the vectors to whatever the processor has. Only kernels can call these functions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NewType, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from fimbench.kernels.decorators import inline_subroutine

LANES = 16
COPIED_BYTES = 16  # An unaligned store of 32 bytes takes twice as long, and most copies are short.
SCANNED_BYTES = 64
ALL_LANES = (1 << LANES) - 1

Lanes = NewType("Lanes", object)


class Pointer(Protocol):
    def __getitem__(self, index: int, /) -> int: ...

    def __setitem__(self, index: int, value: int, /) -> None: ...


_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I32, LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_ZEROS = _VECTOR([0] * LANES)
_LANE_INDICES = list(range(LANES))


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()
_MEMORY = object()  # An operand that is an array or a pointer, followed by an index into it.


def _define_intrinsic(build: Callable[..., Any], result: Any, *operands: Any) -> Any:
    """Make a Numba function from one that builds LLVM instructions out of two or three values."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if operands[0] is _MEMORY:
            start, memory = values[0], signature.args[0]
            if isinstance(memory, types.Array):
                start = context.make_array(memory)(context, builder, start).data
            values = builder.gep(start, [values[1]]), *values[2:]
        value = build(builder, *values)
        return context.get_dummy_value() if result is types.none else value

    def make_signature(first: Any) -> Any:
        return result(
            *(first if value_type is _MEMORY else value_type for value_type in operands)
        ), generate

    def type_binary(typing_context: Any, first: Any, second: Any) -> Any:
        return make_signature(first)

    def type_ternary(typing_context: Any, first: Any, second: Any, third: Any) -> Any:
        return make_signature(first)

    return intrinsic(type_binary if len(operands) == 2 else type_ternary)


def _splat(builder: Any, value: Any, n_lanes: int = LANES) -> Any:
    vector, zeros = ir.VectorType(value.type, n_lanes)(ir.Undefined), ir.VectorType(_I32, n_lanes)
    first = builder.insert_element(vector, value, _I32(0))
    return builder.shuffle_vector(first, vector, zeros([0] * n_lanes))


def _flags_to_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _I64)


def _cast_pointer(value_type: Any, builder: Any, address: Any) -> Any:
    return builder.bitcast(address, value_type.as_pointer())


def _load(builder: Any, address: Any) -> Any:
    return builder.load(_cast_pointer(_VECTOR, builder, address), align=4)


def _store(builder: Any, address: Any, lanes: Any) -> None:
    builder.store(lanes, _cast_pointer(_VECTOR, builder, address), align=4)


def _copy_bytes(builder: Any, address: Any, source: Any) -> None:
    value_type = ir.VectorType(ir.IntType(8), COPIED_BYTES)
    chunk = builder.load(_cast_pointer(value_type, builder, source), align=1)
    builder.store(chunk, _cast_pointer(value_type, builder, address), align=1)


def _scan_bytes(operator: str, builder: Any, address: Any, bound: Any) -> Any:
    value_type = ir.VectorType(ir.IntType(8), SCANNED_BYTES)
    scanned = builder.load(_cast_pointer(value_type, builder, address), align=1)
    bounds = _splat(builder, builder.trunc(bound, value_type.element), SCANNED_BYTES)
    return builder.bitcast(builder.icmp_unsigned(operator, scanned, bounds), _I64)


def _load_uint64(builder: Any, address: Any) -> Any:
    return builder.load(_cast_pointer(_I64, builder, address), align=1)


def _prefetch(builder: Any, address: Any) -> None:
    address = _cast_pointer(ir.IntType(8), builder, address)
    value_type = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    call = builder.module.declare_intrinsic("llvm.prefetch", fnty=value_type)
    builder.call(call, [address, _I32(0), _I32(3), _I32(1)])  # Read, high locality, data cache.


def _broadcast_masked(builder: Any, bits: Any, value: Any) -> Any:
    flags = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), _FLAGS)
    return builder.select(flags, _splat(builder, builder.trunc(value, _I32)), _ZEROS)


def _compare(operator: str, builder: Any, lanes: Any, bound: Any) -> Any:
    bounds = _splat(builder, builder.trunc(bound, _I32))
    return _flags_to_bits(builder, builder.icmp_signed(operator, lanes, bounds))


def _gather_bits(builder: Any, word: Any, low: Any, high: Any) -> Any:
    halves = (builder.trunc(half, _I32) for half in (word, builder.lshr(word, _I64(32))))
    hits = (builder.and_(_splat(builder, half), mask) for half, mask in zip(halves, (low, high)))
    return _flags_to_bits(builder, builder.icmp_signed("!=", builder.or_(*hits), _ZEROS))


def _pad_lanes(builder: Any, lanes: Any, n_valid: Any, padding: Any) -> Any:
    limit, paddings = (_splat(builder, builder.trunc(value, _I32)) for value in (n_valid, padding))
    return builder.select(builder.icmp_signed("<", _VECTOR(_LANE_INDICES), limit), lanes, paddings)


def _permute_xor(builder: Any, lanes: Any, xor_mask: int) -> Any:
    return builder.shuffle_vector(
        lanes, lanes, _VECTOR([lane ^ xor_mask for lane in _LANE_INDICES])
    )


def _reverse_lanes(builder: Any, lanes: Any, should_reverse: Any) -> Any:
    return builder.select(should_reverse, _permute_xor(builder, lanes, LANES - 1), lanes)


def _select_first(builder: Any, left: Any, right: Any, descending: Any) -> Any:
    extremes = (
        builder.select(builder.icmp_signed(operator, left, right), left, right) for operator in "><"
    )
    return builder.select(descending, *extremes)


def _apply_network(xor_masks: list[int], builder: Any, lanes: Any, descending: Any) -> Any:
    """For each mask, compare and exchange lane `i` with lane `i ^ xor_mask`."""
    for xor_mask in xor_masks:
        partner_lanes = _permute_xor(builder, lanes, xor_mask)
        first = _select_first(builder, lanes, partner_lanes, descending)
        last = _select_first(builder, lanes, partner_lanes, builder.not_(descending))
        sources = [lane + LANES * (lane > lane ^ xor_mask) for lane in _LANE_INDICES]
        lanes = builder.shuffle_vector(first, last, _VECTOR(sources))
    return lanes


_BOOL, _WORD = types.boolean, types.uint64
_INT, _INTS, _WORDS = types.int64, types.CPointer(types.int32), types.CPointer(types.int64)
_PointerTo = Callable[[Any, int], Pointer]

# `memory[index:]`, as a pointer to bytes, to 32-bit integers or to 64-bit words.
get_byte_pointer: _PointerTo = _define_intrinsic(
    partial(_cast_pointer, ir.IntType(8)), types.CPointer(types.uint8), _MEMORY, _INT
)
get_int32_pointer: _PointerTo = _define_intrinsic(
    partial(_cast_pointer, _I32), _INTS, _MEMORY, _INT
)
get_uint64_pointer: _PointerTo = _define_intrinsic(
    partial(_cast_pointer, _I64), _WORDS, _MEMORY, _INT
)
# The sixteen integers from `memory[index]` on. All must lie within the array.
load: Callable[[Any, int], Lanes] = _define_intrinsic(_load, _LANES, _MEMORY, _INT)
store: Callable[[Any, int, Lanes], None] = _define_intrinsic(
    _store, types.none, _MEMORY, _INT, _LANES
)
# `copy_bytes(memory, index, source)` copies `COPIED_BYTES` bytes to `memory[index]`.
copy_bytes: Callable[[Any, int, Pointer], None] = _define_intrinsic(
    _copy_bytes, types.none, _MEMORY, _INT, _INTS
)
# The bytes from `text[index]` on: eight as a word, or a bit for each of 64 that passes a test.
_Scan = Callable[[Any, int, int], np.uint64]
load_uint64: Callable[[Any, int], np.uint64] = _define_intrinsic(_load_uint64, _WORD, _MEMORY, _INT)
find_bytes_above: _Scan = _define_intrinsic(partial(_scan_bytes, ">"), _WORD, _MEMORY, _INT, _INT)
find_bytes_equal: _Scan = _define_intrinsic(partial(_scan_bytes, "=="), _WORD, _MEMORY, _INT, _INT)
# Start loading `memory[index]` into the cache, without waiting for it. Any index is safe.
prefetch: Callable[[Any, Any], None] = _define_intrinsic(_prefetch, types.none, _MEMORY, _INT)
add: Callable[[Lanes, Lanes], Lanes] = _define_intrinsic(ir.IRBuilder.add, _LANES, _LANES, _LANES)
bitwise_or: Callable[[Lanes, Lanes], Lanes] = _define_intrinsic(
    ir.IRBuilder.or_, _LANES, _LANES, _LANES
)
# `broadcast_masked(bits, value)` has the value in the lanes whose bit is set, and 0 in the others.
broadcast_masked: Callable[[int, int], Lanes] = _define_intrinsic(
    _broadcast_masked, _LANES, _INT, _INT
)
# One bit for each lane that is greater than, less than or equal to a bound.
compare_greater: Callable[[Lanes, int], int] = _define_intrinsic(
    partial(_compare, ">"), _INT, _LANES, _INT
)
compare_less: Callable[[Lanes, int], int] = _define_intrinsic(
    partial(_compare, "<"), _INT, _LANES, _INT
)
compare_equal: Callable[[Lanes, int], int] = _define_intrinsic(
    partial(_compare, "=="), _INT, _LANES, _INT
)
# `gather_bits(word, low, high)` has one bit for each lane whose masks intersect `word`.
gather_bits: Callable[[int, Lanes, Lanes], int] = _define_intrinsic(
    _gather_bits, _INT, _INT, _LANES, _LANES
)
# `pad_lanes(lanes, n, padding)` keeps the first `n` lanes, and has the padding in the others.
pad_lanes: Callable[[Lanes, int, int], Lanes] = _define_intrinsic(
    _pad_lanes, _LANES, _LANES, _INT, _INT
)

# The steps of a bitonic sort. The last argument says whether to reverse, or to sort descending.
_Reorder = Callable[[Lanes, bool], Lanes]
reverse_lanes: _Reorder = _define_intrinsic(_reverse_lanes, _LANES, _LANES, _BOOL)
select_first: Callable[[Lanes, Lanes, bool], Lanes] = _define_intrinsic(
    _select_first, *[_LANES] * 3, _BOOL
)
_SORT, _MERGE = [1, 3, 1, 7, 2, 1, 15, 4, 2, 1], [8, 4, 2, 1]
sort_lanes: _Reorder = _define_intrinsic(partial(_apply_network, _SORT), _LANES, _LANES, _BOOL)
merge_lanes: _Reorder = _define_intrinsic(partial(_apply_network, _MERGE), _LANES, _LANES, _BOOL)


@inline_subroutine
def copy_ints(source: Any, target: Any, n_ints: int) -> None:
    """Copy `n_ints` integers and up to sixteen more, which avoids a branch on the length."""
    store(target, 0, load(source, 0))
    for index in range(LANES, n_ints, LANES):
        store(target, index, load(source, index))
