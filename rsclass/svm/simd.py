"""``Lanes``: a few SIMD registers that compiled code uses like one number.

A kernel written with lanes reads as scalar code, yet is vectorised on every processor: LLVM splits a value
into whatever registers there are. A value is as wide as lets four running sums stay in registers.
Operators take lanes or a scalar on either side. A product and a sum may fuse; nothing is reordered.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from rsclass.base.jit import BYTES

_FUSE = ("contract",)


def lane_count(dtype: Any) -> int:
    return BYTES // np.dtype(dtype).itemsize


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, which halves the cost of loading lanes."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


class Lanes(types.Type):
    """The numba type of ``BYTES`` bytes of floats."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.count = dtype, BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """``value`` itself if it is lanes, else the scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    vector = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(vector, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), lanes.count)(None))


def vector_address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    """A pointer to ``count`` items of the array ``args[0]``, from the flat position ``args[1]``."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    item = builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])
    return builder.bitcast(
        item, ir.VectorType(context.get_value_type(signature.args[0].dtype), count).as_pointer()
    )


def _widened(context: Any, builder: Any, value: Any, array: Any) -> Any:
    return builder.fpext(value, ir.VectorType(context.get_value_type(array.dtype), value.type.count))


def _llvm(builder: Any, name: str, value: Any, result: Any, flags: tuple[str, ...] = ()) -> Any:
    suffix = f"v{value.type.count}{value.type.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), [value], fastmath=flags
    )


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """The lanes at a flat position of a contiguous array."""
    lanes = Lanes(array.dtype)
    return lanes(array, at), lambda c, b, s, args: b.load(vector_address(c, b, s, args, lanes.count), align=4)


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to load an item into the cache. It may lie past the end of the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(vector_address(context, builder, signature, args, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # to read, into L2, as data

    return types.void(array, at), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write lanes at a flat position of a contiguous array, of their precision or a higher one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = vector_address(context, builder, signature, args, lanes.count)
        builder.store(_widened(context, builder, args[2], array), address, align=4)

    return types.void(array, at, lanes), emit


@intrinsic
def add_into(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Add lanes to a flat position of a contiguous array, in the array's precision."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = vector_address(context, builder, signature, args, lanes.count)
        old = builder.load(address, align=4)
        builder.store(builder.fadd(old, _widened(context, builder, args[2], array)), address, align=4)

    return types.void(array, at, lanes), emit


@intrinsic
def filled(typing: Any, like: Any, value: Any) -> Any:
    """``value`` in every lane, in the precision of the array or lanes ``like``."""
    lanes = Lanes(like.dtype)
    return lanes(like, value), lambda c, b, s, args: _spread(c, b, args[1], value, lanes)


@intrinsic
def lane_numbers(typing: Any, like: Any) -> Any:
    """0, 1, 2... in the precision of ``like``."""
    lanes = Lanes(like.dtype)
    return lanes(like), lambda c, b, s, args: c.get_value_type(lanes)([float(i) for i in range(lanes.count)])


@intrinsic
def largest(typing: Any, lanes: Any) -> Any:
    """The greatest lane. None may be NaN."""
    return lanes.dtype(lanes), lambda c, b, s, a: _llvm(
        b, "vector.reduce.fmax", a[0], a[0].type.element, ("nnan",)
    )


@intrinsic
def total_of(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, added in pairs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while half := value.type.count // 2:
            picks = (_whole(32, half)(list(range(start, start + half))) for start in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def square_root(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda c, b, s, a: _llvm(b, "sqrt", a[0], a[0].type)


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _lanewise(operation: Callable) -> Callable:
    """The code of ``operation(builder, *lanes)`` for operands that are lanes or scalars."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(args, signature.args, strict=True)
        return operation(
            builder, *(_spread(context, builder, *each, signature.return_type) for each in operands)
        )

    return emit


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` where a > b, and ``otherwise`` elsewhere, NaN included."""
    return _first_lanes(a, b)(a, b, then, otherwise), _lanewise(_if_greater)


@intrinsic
def greater_of(typing: Any, a: Any, b: Any) -> Any:
    return _first_lanes(a, b)(a, b), _lanewise(lambda builder, x, y: _if_greater(builder, x, y, x, y))


@intrinsic
def lesser_of(typing: Any, a: Any, b: Any) -> Any:
    return _first_lanes(a, b)(a, b), _lanewise(lambda builder, x, y: _if_greater(builder, x, y, y, x))


def _define(instruction: str, *operators: Callable) -> None:
    def result(a: Any, b: Any) -> Lanes | None:
        return _first_lanes(a, b)

    def operation(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=_FUSE)

    for symbol in operators:
        type_callable(symbol)(lambda typing: result)
        for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(symbol, *kinds)(_lanewise(operation))


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


def _half_power_series(degree: int) -> list[float]:
    """1 + c1 r + c2 r^2..., close to 2^-r for |r| <= 1/2: the Taylor series, economised by Chebyshev's."""
    tail = np.polynomial.Polynomial([(-math.log(2)) ** k / math.factorial(k) for k in range(1, 20)])
    short = tail.convert(kind=np.polynomial.Chebyshev, domain=(-0.5, 0.5)).truncate(degree)
    return [1.0, *map(float, short.convert(kind=np.polynomial.Polynomial).coef.real)]


@intrinsic
def exp2_negative(typing: Any, power: Any) -> Any:
    """2^-power for power >= 0, within 6 roundings; exactly 1 at 0.

    It stops at 2^-60 in float32 and 2^-1000 in float64, since denormal numbers are slow.
    """
    mantissa, degree, limit = (23, 5, 60.0) if power.dtype.bitwidth == 32 else (52, 12, 1000.0)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real, whole = args[0].type, ir.VectorType(ir.IntType(power.dtype.bitwidth), power.count)
        cap, shifter = real([limit] * power.count), real([1.5 * 2.0**mantissa] * power.count)
        capped = _if_greater(builder, cap, args[0], args[0], cap)
        rounded = builder.fadd(capped, shifter)  # leaves the nearest integer in the lowest bits
        rest = builder.fsub(capped, builder.fsub(rounded, shifter))
        *lower, value = (real([c] * power.count) for c in _half_power_series(degree))
        for coefficient in reversed(lower):
            value = builder.fadd(builder.fmul(value, rest, flags=_FUSE), coefficient, flags=_FUSE)
        exponent = builder.shl(builder.bitcast(rounded, whole), whole([mantissa] * power.count))
        return builder.bitcast(builder.sub(builder.bitcast(value, whole), exponent), real)

    return power(power), emit


EIGHT = 8  # floats that ``transpose`` and ``copy_eight`` move at once


@intrinsic
def copy_eight(typing: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Copy eight items between flat positions of contiguous arrays of one type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = builder.load(vector_address(context, builder, signature, args, EIGHT), align=4)
        place = vector_address(context, builder, types.void(target, at), args[2:], EIGHT)
        builder.store(row, place, align=4)

    return types.void(source, start, target, at), emit


@intrinsic
def transpose(typing: Any, source: Any, target: Any, row: Any, col: Any) -> Any:
    """Put the 8 x 8 items from ``source[row, col]`` on, transposed, at ``target[col, row]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def places(kind: Any, array: Any, first: Any, across: Any) -> list[Any]:
            width = builder.extract_value(context.make_array(kind)(context, builder, array).shape, 1)
            flat = [builder.add(builder.mul(builder.add(first, first.type(i)), width), across) for i in each]
            position = types.void(kind, types.intp)
            return [vector_address(context, builder, position, (array, at), EIGHT) for at in flat]

        each, order = range(EIGHT), ir.VectorType(ir.IntType(32), EIGHT)
        rows = [builder.load(place, align=4) for place in places(source, args[0], args[2], args[3])]
        for bit in 1, 2, 4:  # swap this bit of the row's number with that of the column's
            picks = [order([(j & ~bit | i & bit) + EIGHT * bool(j & bit) for j in each]) for i in each]
            rows = [builder.shuffle_vector(rows[i & ~bit], rows[i | bit], picks[i]) for i in each]
        for values, place in zip(rows, places(target, args[1], args[3], args[2]), strict=True):
            builder.store(values, place, align=4)

    return types.void(source, target, types.intp, types.intp), emit


def _whole(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


@intrinsic
def packed(typing: Any, first: Any, second: Any) -> Any:
    """The integers nearest to two float32 lanes, as the 16-bit halves of int32 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifter, count = args[0].type([1.5 * 2.0**23] * first.count), first.count
        bits = [builder.bitcast(builder.fadd(each, shifter), _whole(32, count)) for each in args]
        halves = [builder.trunc(each, _whole(16, count)) for each in bits]
        in_turn = _whole(32, 2 * count)([i // 2 + i % 2 * count for i in range(2 * count)])
        return builder.bitcast(builder.shuffle_vector(*halves, in_turn), _whole(32, count))

    return Lanes(types.int32)(first, second), emit


@intrinsic
def packed_products(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """``total`` plus both products of the halves of ``a`` and ``b``: one instruction on x86."""

    def operation(builder: Any, before: Any, *factors: Any) -> Any:
        count = 2 * total.count
        halves = [builder.bitcast(each, _whole(16, count)) for each in factors]
        products = builder.mul(*(builder.sext(each, _whole(32, count)) for each in halves))
        picks = [_whole(32, total.count)(list(range(half, count, 2))) for half in (0, 1)]
        both = builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))
        return builder.add(before, both)

    return total(total, a, b), _lanewise(operation)


@intrinsic
def as_floats(typing: Any, integers: Any) -> Any:
    lanes = Lanes(types.float32)
    return lanes(integers), lambda c, b, s, args: b.sitofp(args[0], c.get_value_type(lanes))
