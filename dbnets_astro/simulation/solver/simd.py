"""Explicit vector arithmetic for numba.

The solver's rows are a few hundred cells long, so the alias checks and remainder loops
of automatic vectorisation cost as much as the arithmetic. Here ``row[j]`` is the
`LANES` cells from column ``j`` on, and operators act on all of them at once. LLVM maps
the vectors to whatever registers the processor has.

Nothing is bounds-checked: every row has `PAD` ghost columns on each side.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import ArrayLike, NDArray

LANES = 16
PAD = 64

Vector = Any
Row = Any
Fields = NDArray[np.float32]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_FLAGS = ("contract", "arcp", "nsz")

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
kernel, subroutine = njit(forceinline=True, **_OPTIONS), njit(**_OPTIONS)


class _VectorType(types.Type):
    pass


class _RowType(types.Type):
    pass


_vector, _row = _VectorType("Vector"), _RowType("Row")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_RowType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.FloatType().as_pointer())
)


def padded_zeros(*shape: int) -> Fields:
    """Zeros of this shape plus ghost columns, each row starting on a cache line."""
    width = -(-shape[-1] // LANES) * LANES + 2 * PAD
    size = int(np.prod(shape[:-1])) * width
    memory = np.zeros(size + LANES, np.float32)
    start = -(memory.ctypes.data // 4) % LANES
    return memory[start : start + size].reshape(*shape[:-1], width)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generator that calls ``emit(builder, *vectors)``, broadcasting scalars."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for value, kind in zip(values, signature.args, strict=True):
            if kind != _vector:
                scalar = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
                value = builder.shuffle_vector(first, first, _INDICES(None))
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (_vector(a, b), _lanewise(emit)))


def _define_operator(function: Any, instruction: str) -> None:
    compute = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    overload(function)(lambda a, b: (lambda a, b: compute(a, b)) if _vector in (a, b) else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

minimum = _binary(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))


def _shuffle(lanes: ArrayLike) -> Any:
    """A function that picks these lanes of two vectors laid end to end."""
    picked = _INDICES(np.asarray(lanes).tolist())
    return _binary(lambda builder, a, b: builder.shuffle_vector(a, b, picked))


_PAIR = np.arange(2 * LANES)
#: ``slide(before, after)`` is ``row[j - 1]``, given ``row[j - LANES]`` and ``row[j]``.
slide = _shuffle(_PAIR[LANES - 1 : -1])
evens, odds = _shuffle(_PAIR[::2]), _shuffle(_PAIR[1::2])
#: The two halves of ``a[0], b[0], a[1], b[1], ...``.
weave_low, weave_high = map(_shuffle, np.split(_PAIR // 2 + _PAIR % 2 * LANES, 2))


@intrinsic
def if_positive(typing: Any, test: Any, yes: Any, no: Any) -> Any:
    """``yes`` in the lanes where ``test > 0``, and ``no`` in the others."""
    return _vector(test, yes, no), _lanewise(
        lambda ir_, test, yes, no: ir_.select(ir_.fcmp_ordered(">", test, _VECTOR(None)), yes, no)
    )


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """One lane of a vector."""
    return types.float32(vector, index), lambda _, ir_, __, args: ir_.extract_element(*args)


@intrinsic
def row(typing: Any, fields: Any, field: Any, i: Any) -> Any:
    """Row ``i`` of ``fields[field]``, indexed from its first real column."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(fields)(context, builder, values[0])
        index = [*values[1:], context.get_constant(types.intp, PAD)]
        return cgutils.get_item_pointer(context, builder, fields, array, index)

    return _row(fields, types.intp, types.intp), generate


def _address(builder: Any, start: Any, column: Any) -> Any:
    return builder.bitcast(builder.gep(start, [column]), _VECTOR.as_pointer())


@intrinsic
def _load(typing: Any, start: Any, column: Any) -> Any:
    return _vector(start, types.intp), lambda _, ir_, __, args: ir_.load(
        _address(ir_, *args), align=4
    )


@intrinsic
def _store(typing: Any, start: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, *values[:2]), align=4)

    return types.void(start, types.intp, value), generate


@intrinsic
def prefetch(typing: Any, start: Any, column: Any) -> Any:
    """Ask for ``start[column]`` to be brought into cache. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, word = builder.gep(values[0], [values[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(2), word(1)])  # read, keep, data

    return types.void(start, types.intp), generate


overload(operator.getitem)(lambda a, j: (lambda a, j: _load(a, j)) if a == _row else None)
overload(operator.setitem)(lambda a, j, v: (lambda a, j, v: _store(a, j, v)) if a == _row else None)


@kernel
def clip(value: Vector, bound: Vector) -> Vector:
    """``value``, held between ``-bound`` and ``bound``."""
    return maximum(minimum(value, bound), 0.0 - bound)


@kernel
def wrap(cells: Row, n: int, width: int = LANES) -> None:
    """Fill ``width`` ghost columns on each side of a periodic row of ``n`` cells."""
    for j in range(0, width, LANES):
        cells[n + j] = cells[j]
        cells[-LANES - j] = cells[n - LANES - j]


@kernel
def total(cells: Row, n: int) -> float:
    """Sum of a row's ``n`` cells."""
    whole = n - n % LANES
    partial = cells[0]
    for j in range(LANES, whole, LANES):
        partial = partial + cells[j]
    result = 0.0
    for k in range(LANES):
        result += lane(partial, k)
    for k in range(n - whole):
        result += lane(cells[whole], k)
    return result


@kernel
def extremes(cells: Row, n: int) -> tuple[float, float]:
    """Least and greatest cell of a wrapped row."""
    low = high = cells[0]
    for j in range(LANES, n, LANES):
        low, high = minimum(low, cells[j]), maximum(high, cells[j])
    least, greatest = lane(low, 0), lane(high, 0)
    for k in range(1, LANES):
        least, greatest = min(least, lane(low, k)), max(greatest, lane(high, k))
    return least, greatest
