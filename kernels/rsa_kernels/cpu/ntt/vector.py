"""Eight doubles as one Numba value, and unaligned words in memory. Nothing here checks bounds.

LLVM splits the vector where registers are narrower: in two for AVX2, in four for NEON. Arithmetic
rounds as IEEE 754 says on all of them, which the proofs in `field` rely on: never use `fastmath`.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from rsa_kernels.cpu.machine.simd import I32, I64, intrinsic
from rsa_kernels.cpu.ntt.plan import LANES

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class Doubles(Protocol):
    """A scalar on the right stands for itself in every lane."""

    def __add__(self, other: "Doubles | float") -> "Doubles": ...
    def __sub__(self, other: "Doubles | float") -> "Doubles": ...
    def __mul__(self, other: "Doubles | float") -> "Doubles": ...
    def __neg__(self) -> "Doubles": ...


class Run(Protocol):
    """Consecutive vectors in memory."""

    def __getitem__(self, index: int) -> Doubles: ...
    def __setitem__(self, index: int, value: Doubles) -> None: ...


class Bytes(Protocol):
    """Consecutive bytes in memory."""

    def __getitem__(self, index: int) -> int: ...


class DoublesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Doubles")


register_model(DoublesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
DOUBLES = DoublesType()


class RunType(types.Type):  # type: ignore[misc]
    """Unlike a CPointer it assumes no more than a double's alignment, which survives a copy."""

    def __init__(self) -> None:
        super().__init__("Run")


register_model(RunType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES.as_pointer())
)
RUN = RunType()
type_callable(operator.getitem)(lambda _: lambda run, index: DOUBLES if run == RUN else None)
type_callable(operator.setitem)(lambda _: lambda run, index, x: types.none if run == RUN else None)


@lower_builtin(operator.getitem, RunType, types.Integer)  # type: ignore[untyped-decorator]
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(builder.gep(args[0], [args[1]]), align=8)


@lower_builtin(operator.setitem, RunType, types.Integer, DoublesType)  # type: ignore[untyped-decorator]
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], builder.gep(args[0], [args[1]]), align=8)
    return context.get_dummy_value()


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, LANES), lanes))


def _promoted(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A vector from a vector, a tuple of its lanes, or a scalar."""
    if kind == DOUBLES:
        return value
    vector = ir.Constant(_DOUBLES, None)
    if isinstance(kind, types.UniTuple):
        for lane in range(LANES):
            vector = builder.insert_element(vector, builder.extract_value(value, lane), I32(lane))
        return vector
    first = builder.insert_element(vector, context.cast(builder, value, kind, types.double), I32(0))
    return _shuffle(builder, first, vector, [0] * LANES)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code generator that applies `emit` to its arguments, as vectors."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_promoted(context, builder, *pair) for pair in pairs))

    return build


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(args))
        function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, args)

    return _lowering(emit)


for _function, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
):
    type_callable(_function)(lambda _: lambda left, right: DOUBLES if left == DOUBLES else None)
    lower_builtin(_function, DoublesType, types.Any)(_lowering(_emit))
type_callable(operator.neg)(lambda _: lambda x: DOUBLES if x == DOUBLES else None)
lower_builtin(operator.neg, DoublesType)(_lowering(ir.IRBuilder.fneg))


@intrinsic
def doubles(_: Any, value: Any) -> Any:
    """The vector of a tuple of eight floats, or of one scalar in every lane."""
    return DOUBLES(value), _lowering(lambda builder, x: x)


fma: Callable[..., Doubles] = intrinsic(lambda _, x, y, z: (DOUBLES(x, y, z), _llvm("fma")))
"""x·y + z, rounded once. Each may be anything that `doubles` takes."""


@intrinsic
def nearest(_: Any, x: Any) -> Any:
    """The nearest integer."""
    return DOUBLES(x), _llvm("rint")


@intrinsic
def swap_halves(_: Any, x: Any) -> Any:
    lanes = [lane ^ LANES // 2 for lane in range(LANES)]
    return DOUBLES(x), _lowering(lambda builder, x: _shuffle(builder, x, x, lanes))


def _pointer(memory: Any, result: Any) -> Any:
    """The signature and builder of a cast from an array or a Run to another kind of pointer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_array = isinstance(memory, types.Array)
        data = context.make_array(memory)(context, builder, args[0]).data if is_array else args[0]
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return result(memory), build


@intrinsic
def run_of(_: Any, array: Any) -> Any:
    """The vectors of a contiguous array, which must outlive them."""
    return _pointer(array, RUN)


@intrinsic
def bytes_of(_: Any, memory: Any) -> Any:
    """The bytes of a Run or a contiguous array. Unlike an array, they have no reference count."""
    return _pointer(memory, types.CPointer(types.uint8))


@intrinsic
def on_stack(_: Any, count: Any) -> Any:
    """Room for a constant number of vectors, until the calling function returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return alloca_once(builder, _DOUBLES, count.literal_value)

    return RUN(count), build


@intrinsic
def transpose(_: Any, run: Any) -> Any:
    """Exchange lane j of vector i with lane i of vector j, in eight vectors `on_stack`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = [builder.gep(args[0], [I64(i)]) for i in range(LANES)]
        rows = list(map(builder.load, places))
        for bit in (1, 2, 4):
            low = [LANES + j - bit if j & bit else j for j in range(LANES)]
            high = [lane + bit for lane in low]
            rows = [
                _shuffle(builder, rows[i & ~bit], rows[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place)
        return context.get_dummy_value()

    return types.none(run), build


@intrinsic
def prefetch(_: Any, run: Any, index: Any) -> Any:
    """Start to bring a vector into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(args[0], [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        for_reading, keep_close, as_data = I32(0), I32(3), I32(1)
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, as_data])
        return context.get_dummy_value()

    return types.none(run, types.int64), build


def _word_address(builder: Any, args: Any) -> Any:
    return builder.bitcast(builder.gep(args[0], [args[1]]), I64.as_pointer())


@intrinsic
def load_word(_: Any, octets: Any, offset: Any) -> Any:
    """The eight bytes from `offset` on, as a signed integer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_address(builder, args), align=1)

    return types.int64(octets, types.int64), build


@intrinsic
def store_word(_: Any, octets: Any, offset: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _word_address(builder, args), align=1)
        return context.get_dummy_value()

    return types.none(octets, types.int64, types.int64), build
