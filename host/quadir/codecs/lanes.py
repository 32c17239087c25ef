"""Sixteen float32 lanes as a Numba value.

Numba's vectoriser will not keep a block of sums in registers, which the codebook search needs.
These are LLVM's portable vector operations, so they compile for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs take the typing context for a real argument

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_WORDS = ir.VectorType(_INT, LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _emit(build: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: build(builder, *arguments)


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=flags)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def _least(builder: Any, lanes: Any) -> Any:
    name = f"llvm.vector.reduce.fmin.v{LANES}f32"
    return _call(builder, name, ir.FloatType(), lanes, flags=("nnan", "nsz"))


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Lanes from a contiguous float32 array, at a flat offset. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp), build


@intrinsic
def repeat(typing: Any, array: Any, offset: Any) -> Any:
    """One value from a flat offset, in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return _lanes(types.float32), _emit(_splat)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _emit(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    def build(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), a, b)

    return _lanes(a, b), _emit(build)


@intrinsic
def tag(typing: Any, lanes: Any, number: Any) -> Any:
    """Put a number below 16 in each lane's lowest bits, so that a minimum says where it was."""

    def build(builder: Any, lanes: Any, number: Any) -> Any:
        words = builder.and_(builder.bitcast(lanes, _WORDS), _WORDS([-16] * LANES))
        return builder.bitcast(builder.or_(words, _splat(builder, number)), _VECTOR)

    return _lanes(lanes, types.int32), _emit(build)


@intrinsic
def tag_of(typing: Any, value: Any) -> Any:
    def build(builder: Any, value: Any) -> Any:
        return builder.and_(builder.bitcast(value, _INT), _INT(15))

    return types.int32(types.float32), _emit(build)


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _emit(lambda builder, a, b: builder.fsub(a, b))


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _emit(lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{LANES}f32"
    return _lanes(a, b, c), _emit(lambda builder, *values: _call(builder, name, _VECTOR, *values))


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), _emit(build)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, by halves, in an order that is the same on every processor."""

    def build(builder: Any, lanes: Any) -> Any:
        for half in (8, 4, 2, 1):
            partners = _WORDS([lane ^ half for lane in range(LANES)])
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, _INT(0))

    return types.float32(lanes), _emit(build)


@intrinsic
def least(typing: Any, lanes: Any) -> Any:
    return types.float32(lanes), _emit(_least)


@intrinsic
def find(typing: Any, lanes: Any, value: Any) -> Any:
    """The first lane that holds `value`, or the last lane if none does."""

    def build(builder: Any, lanes: Any, value: Any) -> Any:
        word = ir.IntType(LANES)
        hits = builder.bitcast(builder.fcmp_ordered("==", lanes, _splat(builder, value)), word)
        first = builder.cttz(builder.or_(hits, word(1 << LANES - 1)), ir.IntType(1)(1))
        return builder.zext(first, ir.IntType(64))

    return types.int64(lanes, types.float32), _emit(build)
