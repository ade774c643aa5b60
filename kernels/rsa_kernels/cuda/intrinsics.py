"""All that depends on PTX, on LLVM or on numba-cuda's insides.

A thread's limbs are a tuple of uint32. A tuple stays in registers only if every index into it is
a constant, so each operation on limbs is written out limb by limb here, while the code is built.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar, cast, get_type_hints
from unittest.mock import patch

import numpy as np
from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, dispatcher, types
from numba.cuda.extending import intrinsic as numba_intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

Word: TypeAlias = Any
"""A machine integer. Numba widens arithmetic to 64 bits, so kernels cast results back."""
Limbs: TypeAlias = Any
"""A tuple of uint32."""
BytePointer: TypeAlias = Annotated[Any, types.CPointer(types.uint8)]
WordPointer: TypeAlias = Annotated[Any, types.CPointer(types.uint32)]
LongPointer: TypeAlias = Annotated[Any, types.CPointer(types.uint64)]

WARP = 32
_WORD = ir.IntType(32)
_QUAD = ir.VectorType(_WORD, 4)
_ZERO = _WORD(0)


class Columns(NamedTuple):
    """A running sum, even + odd, for a thread of L limbs. Each part has a word for each column.

    A 64-bit product of limb j covers columns j and j + 1. Products of even limbs thus tile `even`
    without overlap and those of odd limbs tile `odd`, and each set is added in one carry chain.
    The assembler fuses the two halves of each product into a single wide multiply-add.
    """

    even: Limbs
    """Columns 0 to L."""
    odd: Limbs
    """Columns 0 to L + 1."""


def zero_limbs(count: int) -> Limbs:
    """A constant from which kernels and intrinsics learn how many limbs a thread holds."""
    return (np.uint32(0),) * count


def device(function: Function) -> Function:
    """A function that kernels call. It is always inlined, so its tuples stay in registers."""
    return cast(Function, cuda.jit(device=True, forceinline=True)(function))


def compile_kernel(kernel: Callable[..., None], capability: tuple[int, int]) -> bytes:
    """A kernel as LTO-IR, for the types in its annotations. Every argument takes 64 bits."""
    # numba-cuda asks the current card what to compile device functions for; we need no card.
    target = SimpleNamespace(compute_capability=capability)
    with patch.object(dispatcher, "get_current_device", lambda: target):
        code, _ = cuda.compile(
            kernel,
            _argument_types(kernel),
            device=False,
            abi="numba",
            cc=capability,
            output="ltoir",
        )
    return bytes(code)


def _argument_types(annotated: Any) -> tuple[Any, ...]:
    def numba_type(hint: Any) -> Any:
        if hint is int:
            return types.int64
        if hasattr(hint, "_fields"):
            return types.BaseTuple.from_types(_argument_types(hint), hint)
        return hint.__metadata__[0]

    hints = get_type_hints(annotated, include_extras=True)
    return tuple(numba_type(hint) for name, hint in hints.items() if name != "return")


def _intrinsic(typing: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an intrinsic of emit(builder, *arguments), which sees and returns tuples as lists.

    `typing` maps the types that a caller passes to the signature that they are converted to.
    """

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def define(_: Any, *given: Any) -> Any:
            wanted = typing(*given)

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                parts = cgutils.unpack_tuple(builder, values[0])
                cast_parts = map(partial(context.cast, builder), parts, given, wanted.args)
                arguments = [_unpack(builder, part) for part in cast_parts]
                return _pack(context, builder, signature.return_type, emit(builder, *arguments))

            return wanted.return_type(types.StarArgTuple.from_types(given)), generate

        define.__name__, define.__doc__ = emit.__name__, emit.__doc__
        return cast(Callable[..., Any], numba_intrinsic(define))

    return decorate


def _unpack(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.Aggregate):
        return [_unpack(builder, part) for part in cgutils.unpack_tuple(builder, value)]
    return value


def _pack(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    if isinstance(numba_type, types.BaseTuple):
        parts = [_pack(context, builder, *pair) for pair in zip(numba_type, value, strict=True)]
        return context.make_tuple(builder, numba_type, parts)
    return context.get_dummy_value() if value is None else value


def _chain(builder: Any, steps: Sequence[tuple[Any, ...]]) -> list[Any]:
    """The results of (opcode, *operands) steps that hand a carry from each to the next.

    They form one asm block, since the compiler knows nothing of the carry flag.
    """
    lines: list[str] = []
    inputs: list[Any] = []
    for index, (opcode, *operands) in enumerate(steps):
        names = [f"${len(steps) + len(inputs) + at}" for at in range(len(operands))]
        base, dot, half = opcode.partition(".")
        carry_in, carry_out = "c" * (index > 0), ".cc" * (index < len(steps) - 1)
        lines.append(f"{base}{carry_in}{dot}{half}{carry_out}.u32 ${index}, {', '.join(names)};")
        inputs += operands
    kind = ir.FunctionType(ir.LiteralStructType([_WORD] * len(steps)), [_WORD] * len(inputs))
    constraints = ",".join(["=r"] * len(steps) + ["r"] * len(inputs))
    return list(_unpack(builder, builder.asm(kind, "\n".join(lines), constraints, inputs, False)))


def _products(limbs: Sequence[Any], factor: Any, columns: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Steps that add each limb · factor to two columns, and the last carry to one more, if any."""
    halves = [(half, limb, factor) for limb in limbs for half in ("mad.lo", "mad.hi")]
    return [(*step, word) for step, word in zip([*halves, ("add", _ZERO)], columns, strict=False)]


@_intrinsic(lambda a: types.NamedTuple([_words(len(a) + 1), _words(len(a) + 2)], Columns)(a))
def columns_of(builder: Any, a: Any) -> Any:
    """A running sum that starts at a."""
    return [*a, _ZERO], [_ZERO] * (len(a) + 2)


@_intrinsic(lambda columns, a, factor: columns(columns, a, types.uint32))
def add_first_row(builder: Any, columns: Any, a: Any, factor: Any) -> Any:
    """columns + a · factor, with all of column 0 gathered in even[0].

    For use after `columns_of` or `shift_down`, which leave odd[L] ≤ 1: it cannot overflow.
    """
    even, odd = columns
    lowest, *upper = _chain(
        builder, [("add", even[0], odd[0]), *_products(a[1::2], factor, odd[1:-1])]
    )
    even = _chain(builder, _products(a[0::2], factor, [lowest, *even[1:]]))
    return even, [_ZERO, *upper, _ZERO]


@_intrinsic(lambda columns, a, factor: columns(columns, a, types.uint32))
def add_row(builder: Any, columns: Any, a: Any, factor: Any) -> Any:
    """columns + a · factor."""
    even, odd = columns
    return (
        _chain(builder, _products(a[0::2], factor, even)),
        [odd[0], *_chain(builder, _products(a[1::2], factor, odd[1:]))],
    )


@_intrinsic(lambda columns, word: columns(columns, types.uint32))
def shift_down(builder: Any, columns: Any, word: Any) -> Any:
    """Drop column 0 and add `word` to column L - 1. Odd columns become even, so nothing moves."""
    even, odd = columns
    top = _chain(builder, [("add", even[-1], word), ("add", _ZERO, _ZERO)])
    return odd[1:], [*even[1:-1], *top, _ZERO]


@_intrinsic(lambda columns: _with_carry(_words(len(columns[0]) - 1))(columns))
def total(builder: Any, columns: Any) -> Any:
    """even + odd after `shift_down`, as L limbs and the small excess in column L."""
    *limbs, excess = _chain(builder, [("add", *pair) for pair in zip(*columns, strict=False)])
    return limbs, excess


@_intrinsic(lambda a, b: _with_carry(a)(a, b))
def add_limbs(builder: Any, a: Any, b: Any) -> Any:
    """a + b, and the carry out."""
    pairs = zip([*a, _ZERO], [*b, _ZERO], strict=True)
    *limbs, carry = _chain(builder, [("add", *pair) for pair in pairs])
    return limbs, carry


@_intrinsic(lambda a, b: _with_carry(a)(a, b))
def subtract_limbs(builder: Any, a: Any, b: Any) -> Any:
    """a - b, and a word that is all ones if that borrowed, else zero."""
    pairs = zip([*a, _ZERO], [*b, _ZERO], strict=True)
    *limbs, borrow = _chain(builder, [("sub", *pair) for pair in pairs])
    return limbs, borrow


@_intrinsic(lambda a, word: a(a, types.uint32))
def add_word(builder: Any, a: Any, word: Any) -> Any:
    """a + word, without the carry out."""
    return _chain(builder, [("add", a[0], word), *(("add", limb, _ZERO) for limb in a[1:])])


@_intrinsic(lambda a, word: a(a, types.uint32))
def with_lowest(builder: Any, a: Any, word: Any) -> Any:
    """a with its lowest limb replaced."""
    return [word, *a[1:]]


@_intrinsic(lambda a: a(a))
def complement(builder: Any, a: Any) -> Any:
    """a with every bit flipped."""
    return [builder.not_(limb) for limb in a]


@_intrinsic(lambda a: types.boolean(a))
def all_ones(builder: Any, a: Any) -> Any:
    """Whether every bit of a is set."""
    return builder.icmp_unsigned("==", reduce(builder.and_, a), _WORD(-1))


@_intrinsic(lambda condition, a, b: a(types.boolean, a, b))
def choose(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    """a if condition else b, with no branch."""
    return [builder.select(condition, *pair) for pair in zip(a, b, strict=True)]


@_intrinsic(lambda words, start, step, like: like(words, types.int64, types.int64, like))
def load_limbs(builder: Any, words: Any, start: Any, step: Any, like: Any) -> Any:
    """As many limbs as `like` has: four from words[start], four from words[start + step], ..."""
    quads = [builder.load(at, align=16) for at in _quads(builder, words, start, step, len(like))]
    return [builder.extract_element(quad, _WORD(index)) for quad in quads for index in range(4)]


@_intrinsic(lambda words, start, step, a: types.none(words, types.int64, types.int64, a))
def store_limbs(builder: Any, words: Any, start: Any, step: Any, a: Any) -> None:
    """The reverse of `load_limbs`."""
    for number, at in enumerate(_quads(builder, words, start, step, len(a))):
        quad = ir.Constant(_QUAD, ir.Undefined)
        for index in range(4):
            quad = builder.insert_element(quad, a[4 * number + index], _WORD(index))
        builder.store(quad, at, align=16)


def _quads(builder: Any, words: Any, start: Any, step: Any, limbs: int) -> list[Any]:
    offsets = [builder.add(start, builder.mul(step, step.type(k))) for k in range(limbs // 4)]
    return [builder.bitcast(builder.gep(words, [at]), _QUAD.as_pointer()) for at in offsets]


def _words(count: int) -> Any:
    return types.UniTuple(types.uint32, count)


def _with_carry(limbs: Any) -> Any:
    return types.Tuple([limbs, types.uint32])


def _scan_limbs(typing: Any, step: Any, columns: Any, limbs: Any, fixed: Any) -> Any:
    """The unrolled form of `for j: columns, limbs[j] = step(columns, limbs[j], fixed)`."""
    call = step.get_call_type(typing, (columns, limbs.dtype, fixed), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, state, results = context.get_function(step, call), values[1], []
        for limb in _unpack(builder, values[2]):
            state, result = cgutils.unpack_tuple(
                builder, function(builder, (state, limb, values[3]))
            )
            results.append(result)
        new_limbs = context.make_tuple(builder, limbs, results)
        return context.make_tuple(builder, signature.return_type, [state, new_limbs])

    return types.Tuple([columns, limbs])(step, columns, limbs, fixed), generate


scan_limbs = numba_intrinsic(_scan_limbs)
