"""The exercises on a faster kernel, rung by rung. Python's integers are the oracle.

A tuned kernel checks no index, and a stray one would crash the notebook. So each case first meets a
safe copy of the kernel: one compiled with bounds checks, or for vectors, one in plain Python.
"""

import itertools
import random
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numba import njit
from numba.extending import is_jitted

from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues
from rsa_lab.experiments.teaching.exercises.case import (
    LONG_INTEGERS,
    RUBBISH,
    Array,
    Case,
    Cases,
    Exercise,
    Function,
    Slip,
    as_written,
    into,
    sparing,
    stressing_values,
    uncompiled,
)
from rsa_lab.experiments.teaching.tuning import vectors
from rsa_lab.experiments.teaching.tuning.rungs import SPARE_BITS, Layout

VECTORS = Layout(vectors.DIGIT_BITS, vectors.LANES)
SHARING = {"three arrays": (0, 1, 2), "out is a": (1, 1, 2), "out is a, and a is b": (1, 1, 1)}
"""Which arrays an exponentiation may pass as out, a and b."""


@cache
def _with_bounds_checks(kernel: Function) -> Function:
    return njit(as_written(kernel), boundscheck=True) if is_jitted(kernel) else kernel


def _modelled_first(kernel: Function) -> list[Function]:
    return [uncompiled(kernel), *[kernel] * is_jitted(kernel)]


def _operands(layout: Layout, k: int) -> Iterator[tuple[int, list[int], list[int]]]:
    """Moduli that fill k digits or leave the top one empty, and factors below 2n for each lane."""
    bits, lanes, source = layout.digit_bits * k - SPARE_BITS, layout.lanes or 1, random.Random(k)
    moduli = [*stressing_moduli(bits, 3, source, odd=True), source.getrandbits(bits) | 1]
    for n in (max(11, moduli[-1] >> layout.digit_bits | 1), *moduli) if k < 9 else moduli[::3]:
        values = [source.randrange(2 * n), *stressing_residues(2 * n, 5, source)]
        pairs = list(itertools.product(values, repeat=2))
        largest, all_ones = ((value, value) for value in values[1:3])
        chosen = [(values[0], source.randrange(2 * n)), all_ones, largest, *source.sample(pairs, 4)]
        for pair in chosen if k < 9 else chosen[:2]:
            a, b = zip(pair, *source.choices(pairs, k=lanes - 1), strict=True)
            yield n, list(a), list(b)


def _products(kernels: list[Function], layout: Layout, lengths: tuple[int, ...]) -> Cases:
    def attempt(kernel: Function, sharing: str, k: int, n: int, *factors: list[int]) -> Any:
        arrays = [layout.array(values, k) for values in ([RUBBISH] * len(factors[0]), *factors)]
        inputs = dict(zip(("out", "a", "b"), (arrays[i] for i in SHARING[sharing]), strict=True))
        inputs["n"], inputs["n_prime"] = layout.constants(n, k)
        kept = [name for name, x in inputs.items() if x is not inputs["out"]]
        out = sparing(" ".join(kept), inputs, partial(_filled, kernel))
        if (layout.digits(out) >> layout.digit_bits - 1 > 1).any():
            raise Slip("leaves a digit of β or more in out", "pass on every carry at the end.")
        return layout.numbers(out)

    def right(n: int, wanted: list[int], given: list[int]) -> bool:
        return all(x in (y, y + n) for x, y in zip(given, wanted, strict=True))

    for k in lengths:
        for (n, a, b), sharing in zip(_operands(layout, k), itertools.cycle(SHARING)):
            b, r = a if SHARING[sharing][2] == 1 else b, 1 << layout.digit_bits * k
            wanted = [x * y * pow(r, -1, n) % n for x, y in zip(a, b, strict=True)]
            inputs = {"called with": f"{sharing}; k = {k}", "a": a, "b": b, "n": n}
            for kernel in kernels:
                call = partial(attempt, kernel, sharing, k, n, a, b)
                yield Case(inputs, call, wanted, "#x", rule=partial(right, n, wanted))


def _filled(kernel: Function, out: Array, *arguments: Any) -> Array:
    into(kernel, out, *arguments)
    return out


def interleaved(function: Function) -> Cases:
    return _products([_with_bounds_checks(function)], Layout(32), (1, 2, 3, 5, 33))


def late_carries(function: Function) -> Cases:
    """At 127 digits a column needs all of its 64 bits."""
    return _products([_with_bounds_checks(function)], Layout(28), (1, 2, 3, 5, 127))


def in_lanes(function: Function) -> Cases:
    """On as many lanes as the lesson's BATCH. Plain Python is spared the longest numbers."""
    layout = Layout(28, as_written(function).__globals__.get("BATCH", 32))
    lengths = (1, 2, 3, 5, 127 if is_jitted(function) else 9)
    return _products([_with_bounds_checks(function)], layout, lengths)


def in_vectors(function: Function) -> Cases:
    return _products(_modelled_first(function), VECTORS, (1, 2, 3, 5, 21))


def square_columns(function: Function) -> Cases:
    def attempt(kernel: Function, k: int, a: list[int]) -> list[int]:
        t = np.full((2 * k, vectors.LANES), RUBBISH, np.int64)
        products.clear()
        sparing("a", {"a": VECTORS.array(a, k)}, partial(into, kernel, t))
        if len(products) > (most := k * (k + 1) // 2):
            hint = "find a[i]·a[j] only where i ≤ j, and double it by adding."
            raise Slip(f"takes {len(products)} products, where {most} will do", hint)
        return [sum(x << VECTORS.digit_bits * c for c, x in enumerate(at)) for at in t.T.tolist()]

    def counted(x: Any, y: Any) -> Any:
        products.append(None)
        return vectors.product_halves(x, y)

    products: list[None] = []
    model, *_ = kernels = _modelled_first(function)
    names = model.__globals__
    names |= {name: counted for name, value in names.items() if value is vectors.product_halves}
    for k in (1, 2, 3, 4, 5, 8, 21):
        values = stressing_values(1 << vectors.DIGIT_BITS * k, 2 * vectors.LANES)
        for a, kernel in itertools.product(
            (values[: vectors.LANES], values[-vectors.LANES :]), kernels
        ):
            yield Case({"k": k, "a": a}, partial(attempt, kernel, k, a), [x * x for x in a], "#x")


def _toy_product(out: Array, a: Array, b: Array, n: Array, n_prime: int) -> None:
    """Montgomery's product of single words in each lane, with n' for 1/R. n[1] counts the calls."""
    for lane in range(len(out)):
        out[lane] = a[lane] * b[lane] % n[0] * n_prime % n[0]
    n[1] += 1


_COMPILED_TOY_PRODUCT = njit(_toy_product)


def windowed(function: Function) -> Cases:
    n, r, bases = 1_000_003, 1 << 20, [2, 999_331]
    kernel = _with_bounds_checks(function)
    product = _COMPILED_TOY_PRODUCT if is_jitted(function) else _toy_product

    def attempt(digits: list[int], width: int) -> list[int]:
        table, counter = np.full((1 << width, 2), RUBBISH), np.array([n, 0])
        table[0], table[1] = r % n, [base * r % n for base in bases]
        result, inverse = table[0].copy(), pow(r, -1, n)
        kernel(product, result, table, np.array(digits, np.int64), width, counter, inverse)
        if counter[1] > (most := len(table) + len(digits) * (width + 1)):
            hint = "fill the table once, with one product for each entry."
            raise Slip(f"takes {counter[1]} products, where {most} will do", hint)
        return [int(x) * inverse % n for x in result]

    exponents = sorted({*range(9), *stressing_values(1 << 40, 8)})
    for e, width in itertools.product(exponents, range(1, 7)):
        digits = [e >> at & (1 << width) - 1 for at in reversed(range(0, e.bit_length(), width))]
        inputs = {"bases": bases, "digits": digits, "width": width, "n": n}
        yield Case(inputs, partial(attempt, digits, width), [pow(x, e, n) for x in bases])


_ON_DIGITS = (LONG_INTEGERS, "pow")
EXERCISES = {
    "interleaved": Exercise(
        interleaved,
        "m depends on a[i]·b[0] too. Each row has two carries, and both belong in t[i + k].",
        _ON_DIGITS,
    ),
    "windowed": Exercise(
        windowed,
        "table[d] is table[d - 1] times table[1], and a digit of 0 needs its squarings too.",
        ("pow",),
    ),
    "late_carries": Exercise(
        late_carries,
        "t is uint64, m is cut to 28 bits, and a finished column's carry goes to the next column.",
        _ON_DIGITS,
    ),
    "in_lanes": Exercise(
        in_lanes,
        "each lane needs an m and a carry of its own, but they all share n.",
        _ON_DIGITS,
    ),
    "in_vectors": Exercise(
        in_vectors,
        "high halves go one column up, and the row's last ones to column i + k.",
    ),
    "square_columns": Exercise(
        square_columns,
        "double both halves, but not those of a square. High halves go to the next column.",
    ),
}
