"""Vectors for Numba: two small types, and the few operations that the kernels use.

A Vector is one signed 64-bit integer in each lane. Lanes is a run of vectors in memory, indexed and
sliced (`a[i]`, `a[i:]`) with no bounds checks. LLVM splits a vector that is wider than the CPU's
registers, so every lane count runs on every machine.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, overload

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from rsa_kernels.cpu.machine.unit import Unit

I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(Protocol):
    def __add__(self, other: "Vector | int") -> "Vector": ...
    def __sub__(self, other: "Vector | int") -> "Vector": ...
    def __and__(self, other: "Vector | int") -> "Vector": ...
    def __or__(self, other: "Vector | int") -> "Vector": ...
    def __xor__(self, other: "Vector | int") -> "Vector": ...
    def __lshift__(self, bits: int) -> "Vector": ...
    def __rshift__(self, bits: int) -> "Vector": ...


class Lanes(Protocol):
    @overload
    def __getitem__(self, index: int) -> Vector: ...
    @overload
    def __getitem__(self, index: slice) -> "Lanes": ...
    @overload
    def __getitem__(self, index: tuple[int, int]) -> int: ...
    def __setitem__(self, index: int | tuple[int, int], value: Vector | int) -> None:
        """`a[i, lane]` is a single lane of vector i, and an int fills every lane of `a[i]`."""


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, unit: Unit) -> None:
        self.unit, self.llvm = unit, ir.VectorType(I64, unit.lanes)
        super().__init__(f"Vector({unit})")


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, unit: Unit) -> None:
        self.unit, self.llvm = unit, VectorType(unit).llvm.as_pointer()
        super().__init__(f"Lanes({unit})")


for _type in (VectorType, LanesType):
    register_model(_type)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator: `typer` gets the arguments' types and gives a signature and a builder."""
    return numba_intrinsic(typer)  # type: ignore[no-any-return]


def splat(builder: Any, unit: Unit, scalar: Any) -> Any:
    """The scalar in every lane."""
    blank = ir.Constant(ir.VectorType(scalar.type, unit.lanes), None)
    first = builder.insert_element(blank, scalar, I32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(I32, unit.lanes), None))


def _as_vector(context: Any, builder: Any, unit: Unit, value: Any, kind: Any) -> Any:
    if isinstance(kind, VectorType):
        return value
    return splat(builder, unit, context.cast(builder, value, kind, types.int64))


def _define_operator(functions: tuple[Any, Any], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, VectorType) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _as_vector(context, builder, signature.args[0].unit, args[1], signature.args[1])
        return getattr(builder, instruction)(args[0], right)

    for function in functions:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, VectorType, types.Any)(build)


_define_operator((operator.add, operator.iadd), "add")
_define_operator((operator.sub, operator.isub), "sub")
_define_operator((operator.and_, operator.iand), "and_")
_define_operator((operator.or_, operator.ior), "or_")
_define_operator((operator.xor, operator.ixor), "xor")
_define_operator((operator.lshift, operator.ilshift), "shl")
_define_operator((operator.rshift, operator.irshift), "lshr")  # Zeros come in; see carry_of.


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where `a[index]` is, for each kind of index."""
    kind = signature.args[1]
    if isinstance(kind, types.SliceType):
        return builder.gep(args[0], [context.make_helper(builder, kind, args[1]).start])
    if isinstance(kind, types.BaseTuple):
        vector = builder.gep(args[0], [builder.extract_value(args[1], 0)])
        lane = builder.extract_value(args[1], 1)
        return builder.gep(builder.bitcast(vector, I64.as_pointer()), [lane])
    return builder.gep(args[0], [args[1]])


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_getitem(_: Any) -> Any:
    def typer(lanes: Any, index: Any) -> Any:
        if not isinstance(lanes, LanesType):
            return None
        if isinstance(index, types.SliceType):
            return lanes
        return types.int64 if isinstance(index, types.BaseTuple) else VectorType(lanes.unit)

    return typer


@lower_builtin(operator.getitem, LanesType, types.Any)  # type: ignore[untyped-decorator]
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = _address(context, builder, signature, args)
    return address if isinstance(signature.return_type, LanesType) else builder.load(address)


@type_callable(operator.setitem)  # type: ignore[untyped-decorator]
def _type_setitem(_: Any) -> Any:
    return lambda lanes, index, value: types.none if isinstance(lanes, LanesType) else None


@lower_builtin(operator.setitem, LanesType, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes, index, kind = signature.args
    value = args[2]
    if not isinstance(index, types.BaseTuple):
        value = _as_vector(context, builder, lanes.unit, value, kind)
    builder.store(value, _address(context, builder, signature, args))
    return context.get_dummy_value()


@intrinsic
def lanes_of(_: Any, workspace: Any) -> Any:
    """The vectors of an array made by Unit.workspace, from its first aligned address."""
    ((name, field),) = workspace.dtype.fields.items()
    result = LanesType(Unit(field.type.shape[0], ifma=name == "ifma"))
    size = 8 * result.unit.lanes

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.ptrtoint(context.make_array(workspace)(context, builder, args[0]).data, I64)
        aligned = builder.and_(builder.add(start, I64(size - 1)), I64(-size))
        return builder.inttoptr(aligned, result.llvm)

    return result(workspace), build


def _unit_constant(name: str) -> Callable[..., Any]:
    def constant(_: Any, lanes: Any) -> Any:
        return types.int64(lanes), lambda *_: I64(int(getattr(lanes.unit, name)))

    return intrinsic(constant)


lane_count: Callable[[Lanes], int] = _unit_constant("lanes")
has_ifma: Callable[[Lanes], int] = _unit_constant("ifma")
digit_bits: Callable[[Lanes | Vector], int] = _unit_constant("digit_bits")
column_lift: Callable[[Lanes | Vector], int] = _unit_constant("column_lift")
strip_height: Callable[[Lanes], int] = _unit_constant("height")
least_paired_square: Callable[[Lanes], int] = _unit_constant("least_paired_square")
least_karatsuba: Callable[[Lanes], int] = _unit_constant("least_karatsuba")


@intrinsic
def zero(_: Any, lanes: Any) -> Any:
    """A vector of zeros, as wide as those of `lanes`."""
    result = VectorType(lanes.unit)
    return result(lanes), lambda *_: ir.Constant(result.llvm, None)


@intrinsic
def where_negative(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `test` is negative, `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negative = builder.icmp_signed("<", args[0], ir.Constant(test.llvm, None))
        return builder.select(negative, args[1], args[2])

    return test(test, then, otherwise), build


@intrinsic
def summed(_: Any, total: Any) -> Any:
    """The same sum, which LLVM may not regroup with later terms.

    It would add a carry first, and so make each digit wait for all the additions of the last.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), total.unit.lanes)
        name, kind = (
            f"llvm.arithmetic.fence.v{doubles.count}f64",
            ir.FunctionType(doubles, [doubles]),
        )
        fence = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.bitcast(builder.call(fence, [builder.bitcast(args[0], doubles)]), total.llvm)

    return total(total), build


@intrinsic
def carry_of(_: Any, column: Any) -> Any:
    """floor(column / β), which is negative for a borrow."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ashr(args[0], splat(builder, column.unit, I64(column.unit.digit_bits)))

    return column(column), build


# A digit is stored as its multiplier wants it: an integer for IFMA, otherwise the bits of a double.
# An integer x below 2^52 becomes the double x·FLOAT_SCALE by taking the place of the mantissa of
# 2^52·FLOAT_SCALE, which is then subtracted. multipliers.FloatMultiplier explains the scale.
FLOAT_SCALE = 1 / 2**38
_OFFSET = ir.DoubleType()(2**52 * FLOAT_SCALE)
_OFFSET_BITS = _OFFSET.bitcast(I64)


def emit_digit(builder: Any, unit: Unit, column: Any) -> Any:
    low = builder.and_(column, splat(builder, unit, I64((1 << unit.digit_bits) - 1)))
    if unit.ifma:
        return low
    offset = splat(builder, unit, _OFFSET)
    biased = builder.bitcast(builder.or_(low, splat(builder, unit, _OFFSET_BITS)), offset.type)
    return builder.bitcast(builder.fsub(biased, offset), column.type)


@intrinsic
def digit_of(_: Any, column: Any) -> Any:
    """column mod β, as a digit."""
    return column(column), lambda _, builder, __, args: emit_digit(builder, column.unit, args[0])


@intrinsic
def value_of(_: Any, digit: Any) -> Any:
    """A digit as an integer."""
    unit = digit.unit

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if unit.ifma:
            return args[0]
        offset = splat(builder, unit, _OFFSET)
        biased = builder.fadd(builder.bitcast(args[0], offset.type), offset)
        return builder.sub(builder.bitcast(biased, digit.llvm), splat(builder, unit, _OFFSET_BITS))

    return digit(digit), build


def moved_up(builder: Any, below: Any, vector: Any, places: int) -> Any:
    """`vector` moved up that many lanes, with the top lanes of `below` coming in at the bottom."""
    lanes = vector.type.count
    order = ir.Constant(ir.VectorType(I32, lanes), list(range(lanes - places, 2 * lanes - places)))
    return builder.shuffle_vector(below, vector, order)


@intrinsic
def shift_in(_: Any, below: Any, vector: Any) -> Any:
    """`moved_up` by one lane."""
    return vector(below, vector), lambda _, builder, __, args: moved_up(
        builder, args[0], args[1], 1
    )


@intrinsic
def any_nonzero(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = ir.IntType(vector.unit.lanes)
        nonzero = builder.icmp_signed("!=", args[0], ir.Constant(vector.llvm, None))
        return builder.icmp_unsigned("!=", builder.bitcast(nonzero, mask), mask(0))

    return types.boolean(vector), build
