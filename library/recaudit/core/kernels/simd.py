"""Fixed-width vectors for kernels.

Numba vectorises long loops well, but ours are a few dozen elements long and keep their sums in registers.
These operations emit LLVM's portable vector instructions, which it lowers to AVX, NEON or whatever the
machine has. They work only inside kernels. Offsets count elements of a C-contiguous array, unchecked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_FUSABLE = ("contract",)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


register_model(Lanes)(_LanesModel)


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` maps argument types to a signature and a function that emits the instructions."""
    operation: Callable[..., Any] = intrinsic(prefer_literal=True)(define)
    return operation


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: Lanes) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, kind: Any, value: Any, lanes: Lanes) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, blank, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
    )


@_operation
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` elements from `offset` on. `count` must be a constant."""
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=1)

    return (lanes(array, types.intp, count), emit) if array.layout == "C" else None


@_operation
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], lanes), align=1)

    fits = array.layout == "C" and array.dtype == lanes.dtype
    return (types.none(array, types.intp, lanes), emit) if fits else None


@_operation
def element(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that plain indexing makes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]]))

    return (array.dtype(array, types.intp), emit) if array.layout == "C" else None


@_operation
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Starts to bring that element's cache line near."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        reading, keep, of_data = map(cgutils.int32_t, (0, 2, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, reading, keep, of_data])

    return types.none(array, types.intp), emit


@_operation
def zeros(_: Any, like: Any, count: Any) -> Any:
    """`count` zeros of the array `like`'s type."""
    lanes = Lanes(like.dtype, count.literal_value)
    return lanes(like, count), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@_operation
def as_floats(_: Any, lanes: Any) -> Any:
    """Signed integers or float64, as float32."""
    floats = Lanes(types.float32, lanes.count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convert = builder.fptrunc if lanes.dtype == types.float64 else builder.sitofp
        return convert(values[0], context.get_value_type(floats))

    return floats(lanes), emit


@_operation
def repeat_pair(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """The two int16 at `offset`, again and again to fill `count` lanes."""
    lanes, words = Lanes(array.dtype, count.literal_value), Lanes(types.int32, count.literal_value // 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], Lanes(types.int32, 1))
        both = builder.extract_element(builder.load(address, align=2), cgutils.int32_t(0))
        repeated = _spread(context, builder, types.int32, both, words)
        return builder.bitcast(repeated, context.get_value_type(lanes))

    return lanes(array, types.intp, count), emit


@_operation
def add_paired_products(_: Any, sums: Any, lanes: Any, factors: Any) -> Any:
    """To each int32 sum, adds two neighbouring lanes times their int16 `factors`.

    x86 does this for a whole register in one instruction, which LLVM knows by this very pattern.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        long, picks = (ir.VectorType(cgutils.int32_t, count) for count in (lanes.count, sums.count))
        products = builder.mul(builder.sext(values[1], long), builder.sext(values[2], long))
        even, odd = (
            builder.shuffle_vector(products, products, ir.Constant(picks, list(range(start, lanes.count, 2))))
            for start in (0, 1)
        )
        return builder.add(builder.add(even, odd), values[0])

    return sums(sums, lanes, factors), emit


@_operation
def multiply_add(_: Any, lanes: Any, factor: Any, addend: Any) -> Any:
    """lanes × factor + addend. The last two may be numbers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        product = builder.fmul(values[0], _spread(context, builder, factor, values[1], lanes), flags=_FUSABLE)
        return builder.fadd(product, _spread(context, builder, addend, values[2], lanes), flags=_FUSABLE)

    return lanes(lanes, factor, addend), emit


def _fold(lanes: Lanes, combine: Callable[..., Any]) -> Any:
    """Combines the halves until one lane is left, so the result is the same on every machine."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, count = values[0], lanes.count
        while count := count // 2:
            picks = ir.VectorType(cgutils.int32_t, count)
            low, high = (
                builder.shuffle_vector(vector, vector, ir.Constant(picks, list(range(start, start + count))))
                for start in (0, count)
            )
            vector = combine(builder, low, high)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), emit


@_operation
def total(_: Any, lanes: Any) -> Any:
    return _fold(lanes, lambda builder, low, high: builder.fadd(low, high))


@_operation
def largest(_: Any, lanes: Any) -> Any:
    return _fold(lanes, _larger)


@_operation
def maximum(_: Any, lanes: Any, other: Any) -> Any:
    """Lane by lane. `other` may be a number."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _larger(builder, values[0], _spread(context, builder, other, values[1], lanes))

    return lanes(lanes, other), emit


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation
def at_least(_: Any, lanes: Any, bound: Any) -> Any:
    """An integer with a bit set for each of up to 64 lanes that reaches `bound`, which may be a number."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        reached = builder.fcmp_ordered(">=", values[0], _spread(context, builder, bound, values[1], lanes))
        return builder.zext(builder.bitcast(reached, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, bound), emit


@_operation
def count_above(_: Any, counts: Any, lanes: Any, bound: Any) -> Any:
    """`counts`, with 1 more for each lane of integers that is above the number `bound`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        is_above = builder.icmp_signed(">", values[1], _spread(context, builder, bound, values[2], lanes))
        return builder.sub(values[0], builder.sext(is_above, values[0].type))

    return counts(counts, lanes, bound), emit


@_operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)
