"""All that the RNS kernels need from PTX, LLVM and numba-cuda's insides."""

from collections import defaultdict
from functools import reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic as numba_intrinsic

from rsa_kernels.cuda.intrinsics import _intrinsic
from rsa_kernels.cuda.rns.plan import STEP_WORDS

_WORD, _LONG = ir.IntType(32), ir.IntType(64)
_SHARED_SPACE = 3
_CHAINS = 4
"""Independent sums that `dot` keeps going. With fewer, each mma would wait for the one before."""


def _mma(builder: Any, a: list[Any], b: list[Any], c: list[Any]) -> list[Any]:
    """The warp's A · B + C, where A is 16 × 32 bytes and B is 32 × 8, or both are half as deep.

    With g = lane / 4 and t = lane mod 4, the registers of one lane are:

        a   word t of row g, and of row g + 8; then word t + 4 of the same two rows
        b   word t of column g; then word t + 4
        c   columns 2t and 2t + 1 of row g; then of row g + 8
    """
    numbers = iter(range(14))
    lists = ("{" + ", ".join(f"${next(numbers)}" for _ in part) + "}" for part in (c, a, b, c))
    text = f"mma.sync.aligned.m16n8k{8 * len(a)}.row.col.s32.u8.u8.s32 {', '.join(lists)};"
    inputs = [*a, *b, *c]
    kind = ir.FunctionType(ir.LiteralStructType([_WORD] * 4), [_WORD] * len(inputs))
    result = builder.asm(kind, text, ",".join(["=r"] * 4 + ["r"] * len(inputs)), inputs, True)
    result.attributes.add("convergent")
    return list(cgutils.unpack_tuple(builder, result))


@_intrinsic(lambda words, strip: types.UniTuple(types.uint64, len(words[0]))(words, strip))
def dot(builder: Any, words: Any, strip: Any) -> Any:
    """For each row, the sum of its message's bytes, each times its entry in this thread's column.

    words[slot][row] are this thread's part of the messages, and `strip` points to its part of a
    matrix. The entries have 32 bits, so each is four columns of bytes. A thread receives two
    columns from an mma: one mma takes the entries' low halves, and another their high halves.
    """
    rows = range(len(words[0]))
    turns = _CHAINS // len(rows)
    sums: dict[tuple[int, int, int], Any] = defaultdict(lambda: [_WORD(0), _WORD(0)])
    for step, slots in enumerate(words[at : at + 2] for at in range(0, len(words), 2)):
        entries = _load(builder, builder.gep(strip, [_WORD(step * STEP_WORDS)]), 4)
        for row, half in product(rows[::2], (0, 1)):
            upper, lower = (row, half, step % turns), (row + 1, half, step % turns)
            a = [word for slot in slots for word in slot[row : row + 2]]
            b = entries[half * len(slots) :][: len(slots)]
            d = _mma(builder, a, b, sums[upper] + sums[lower])
            sums[upper], sums[lower] = d[:2], d[2:]

    def weigh(low: Any, high: Any, *, bits: int) -> Any:
        return builder.add(low, builder.shl(high, high.type(bits)))

    def half_sum(row: int, half: int) -> Any:
        parts = (weigh(*sums[row, half, turn], bits=8) for turn in range(turns))
        return builder.zext(reduce(builder.add, parts), _LONG)

    return [weigh(half_sum(row, 0), half_sum(row, 1), bits=16) for row in rows]


@_intrinsic(lambda words: types.UniTuple(types.uint32, 2)(words))
def load_pair(builder: Any, words: Any) -> Any:
    """words[0] and words[1], in one load."""
    return _load(builder, words, 2)


def _load(builder: Any, words: Any, count: int) -> list[Any]:
    pointer = builder.bitcast(words, ir.VectorType(_WORD, count).as_pointer())
    vector = builder.load(pointer, align=4 * count)
    return [builder.extract_element(vector, _WORD(index)) for index in range(count)]


@_intrinsic(lambda words, count: words(words, types.int64))
def advance(builder: Any, words: Any, count: Any) -> Any:
    """A pointer to words[count]."""
    return builder.gep(words, [count])


@_intrinsic(lambda like: like(like))
def shared_memory(builder: Any, like: Any) -> Any:
    """The block's dynamic shared memory, as the same kind of pointer as `like`."""
    memory = ir.GlobalVariable(builder.module, ir.ArrayType(_WORD, 0), "constants", _SHARED_SPACE)
    memory.align = 16
    return builder.addrspacecast(builder.gep(memory, [_WORD(0), _WORD(0)]), like.type)


@_intrinsic(lambda items, last: items(items, items.dtype))
def with_last(builder: Any, items: Any, last: Any) -> Any:
    """A tuple with its last item replaced."""
    return [*items[:-1], last]


def _each(typing: Any, function: Any, *given: Any) -> Any:
    """each(f, (a, b), c) is (f(a[0], b[0], c), f(a[1], b[1], c), ...), written out in full."""
    zipped, *fixed = given
    call = function.get_call_type(typing, (*(items.dtype for items in zipped), *fixed), {})
    results = types.UniTuple(call.return_type, len(zipped[0]))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tuples, *same = cgutils.unpack_tuple(builder, values[1])
        columns = [cgutils.unpack_tuple(builder, t) for t in cgutils.unpack_tuple(builder, tuples)]
        emit = context.get_function(function, call)
        items = [emit(builder, (*own, *same)) for own in zip(*columns, strict=True)]
        return context.make_tuple(builder, results, items)

    return results(function, types.StarArgTuple.from_types(given)), generate


each = numba_intrinsic(_each)
