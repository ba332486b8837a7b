"""Vectors of 16 elements as Numba values, so that a kernel can keep its sums in registers.

Numba's own vectoriser only handles the innermost loop, and leaves dimensions such as 50 largely to scalar code. LLVM
maps these vectors to whatever registers the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..padding import LANES as LANES
from .launch import Array, helper


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def spread(builder: Any, scalar: Any) -> Any:
    """Emit a vector that has a scalar in every lane."""
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, LANES), None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def multiply_add(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Emit ``total + a · b``, fused where the processor can."""
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def emit_prefetch(builder: Any, pointer: Any) -> None:
    """Emit a hint that memory will soon be read. Any address is safe."""
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), number(0), number(3), number(1)])


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Emit a pointer to the vector at a flat index of a contiguous array."""
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, context.get_value_type(_Vector(array_type.dtype)).as_pointer())


@intrinsic
def zero(typing: Any, like: Any) -> Any:
    """Return a vector of zeros of an array's type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _Vector(like.dtype)(like), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read a vector from a contiguous array at a flat index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, array, *values), align=1)

    return _Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to a contiguous array at a flat index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, vector), generate


@intrinsic
def add_product(typing: Any, total: Any, factor: Any, a: Any, b: Any) -> Any:
    """Return ``total + factor · a · b`` for a scalar factor."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, factor, a, b = values
        return multiply_add(builder, total, builder.fmul(spread(builder, factor), a), b)

    return total(total, total.dtype, a, b), generate


def _define(function: Any, instruction: str) -> None:
    """Make an operator work lane by lane, with a vector or a scalar on its left."""

    @type_callable(function)
    def typer(context: Any) -> Any:
        return lambda a, b: b if isinstance(b, _Vector) and a in (b, b.dtype) else None

    @lower_builtin(function, _Vector, _Vector)
    @lower_builtin(function, types.Float, _Vector)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = values
        return getattr(builder, instruction)(a if a.type == b.type else spread(builder, a), b, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


@intrinsic
def select_positive(typing: Any, test: Any, vector: Any) -> Any:
    """Return a vector with 0 in the lanes where ``test`` is 0 or less."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = ir.Constant(values[0].type, None)
        return builder.select(builder.fcmp_ordered("<=", values[0], zeros), zeros, values[1])

    return vector(test, vector), generate


@intrinsic
def sum_lanes(typing: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) > 0:
            mask = ir.VectorType(ir.IntType(32), half)
            total = builder.fadd(
                *(builder.shuffle_vector(total, total, mask([*range(i, i + half)])) for i in (0, half))
            )
        return builder.extract_element(total, ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing the memory at a flat index into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_prefetch(builder, address(context, builder, array, *values))

    return types.void(array, types.intp), generate


@intrinsic
def transpose(typing: Any, out: Any, out_at: Any, out_pitch: Any, x: Any, x_at: Any, x_pitch: Any) -> Any:
    """Transpose a square of 16 vectors. Each array comes with the square's flat index and its row length."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def pointers(kind: Any, array: Any, at: Any, pitch: Any) -> list[Any]:
            indices = [builder.add(at, builder.mul(pitch, pitch.type(i))) for i in range(LANES)]
            return [address(context, builder, kind, array, index) for index in indices]

        half, mask = LANES // 2, ir.VectorType(ir.IntType(32), LANES)
        zips = [mask([side + i // 2 + i % 2 * LANES for i in range(LANES)]) for side in (0, half)]
        rows = [builder.load(pointer, align=1) for pointer in pointers(x, *values[3:])]
        for _ in range(LANES.bit_length() - 1):  # four perfect shuffles swap an element's row and column
            rows = [builder.shuffle_vector(rows[i], rows[i + half], part) for i in range(half) for part in zips]
        for row, pointer in zip(rows, pointers(out, *values[:3]), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(out, types.intp, types.intp, x, types.intp, types.intp), generate


@helper
def prefetch_row(table: Array, row: int) -> None:
    """Start bringing a row into the cache. Any row number is safe."""
    for column in range(0, table.shape[1], LANES):
        prefetch(table, row * table.shape[1] + column)
