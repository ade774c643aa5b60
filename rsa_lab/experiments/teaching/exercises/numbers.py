"""The exercises on limbs, reduction and windows. Python's integers are the oracle."""

import itertools
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rsa_lab.arithmetic.stress import stressing_moduli
from rsa_lab.experiments.teaching.exercises.case import (
    BASE,
    HEX,
    LENGTHS,
    LIMB_BITS,
    LONG_INTEGERS,
    RUBBISH,
    Array,
    Case,
    Cases,
    Exercise,
    Function,
    into,
    keeping,
    limbs,
    sparing,
    stressing_pairs,
    stressing_values,
)

WHOLE_NUMBERS = (LONG_INTEGERS, "from_limbs", "from_bytes")
"""Ways to leave the work on limbs to Python."""


def _operands(a_length: int, b_length: int) -> Iterator[tuple[int, int, dict[str, Array]]]:
    """Equal numbers come a second time as one array, which is how a square is asked for."""
    for a, b in stressing_pairs(a_length, b_length):
        left, right = limbs(a, a_length), limbs(b, b_length)
        yield a, b, {"a": left, "b": right}
        if np.array_equal(left, right):
            yield a, b, {"a": left, "b": left}


def add(function: Function) -> Cases:
    def attempt(a: Array, b: Array) -> dict[str, Any]:
        out = np.full(len(a), RUBBISH, np.int64)
        return {"out": out, "carry": into(function, out, a, b)}

    for length in LENGTHS:
        for a, b, inputs in _operands(length, length):
            *out, carry = limbs(a + b, length + 1)
            expected = {"out": out, "carry": carry}
            yield Case(inputs, partial(sparing, "a b", inputs, attempt), expected, HEX)


def multiply(function: Function) -> Cases:
    shapes = {*itertools.product(range(1, 5), repeat=2), (2, 9), (9, 2), *((k, k) for k in LENGTHS)}
    for a_length, b_length in sorted(shapes, key=lambda shape: (sum(shape), shape)):
        length = a_length + b_length
        for a, b, inputs in _operands(a_length, b_length):
            attempt = partial(keeping, "a b", function, length, inputs)
            yield Case(inputs, attempt, limbs(a * b, length), HEX)


def montgomery_reduce(function: Function) -> Cases:
    for length in LENGTHS:
        r, source = BASE**length, random.Random(length)
        moduli = sorted(set(stressing_moduli(LIMB_BITS * length, 5, source, odd=True)))
        # The last three leave the top bits of their limbs empty.
        for n in (*moduli, source.randrange(r) | 1, source.randrange(r >> 7) | 1, r // BASE | 3, 3):
            n_prime = -pow(n, -1, BASE) % BASE
            for t in sorted({n, *stressing_values(n * r, 24 if length <= 8 else 3)}):
                inputs = {"t": limbs(t, 2 * length + 1), "n": limbs(n, length), "n_prime": n_prime}
                attempt = partial(keeping, "n", function, length, inputs)
                yield Case(inputs, attempt, limbs(t * pow(r, -1, n) % n, length), HEX)


def barrett_reduce(function: Function) -> Cases:
    """With the usual q, twice the length of n, and with others. t·μ always fits an int64."""
    for n in (3, 4, 7, 10, 97, 256, 1000, 32_749, 65_535, 1_000_003):
        bits = n.bit_length()
        for q in (2 * bits, bits + 1, 2 * bits + 1):
            mu = (1 << q) // n
            values = {n, n * (n - 1), *stressing_values(n * n, 30), *stressing_values(1 << q, 20)}
            for t in sorted(t for t in values if t < 1 << q):
                inputs = {"t": t, "n": n, "mu": mu, "q": q}
                yield Case(inputs, partial(function, t, n, mu, q), (t * mu >> q, t % n))


def window_power(function: Function) -> Cases:
    exponents = sorted({*range(9), *stressing_values(1 << 40, 12), *stressing_values(1 << 100, 2)})
    for n, e, width in itertools.product((11, 1024, 2**31 - 1), exponents, range(1, 7)):
        places = reversed(range(0, max(1, e.bit_length()), width))
        digits = [e >> place & (1 << width) - 1 for place in places]
        for x, zeros in ((2, []), (n - 2, []), (0, []), (3, [0])):
            inputs = {"x": x, "digits": np.array(zeros + digits), "width": width, "n": n}
            attempt = partial(sparing, "digits", inputs, function)
            yield Case(inputs, attempt, pow(x, e, n))


EXERCISES = {
    "add": Exercise(
        add,
        "limbs are listed lowest first. The carry that comes in can cause the carry that goes out.",
        forbids=WHOLE_NUMBERS,
    ),
    "multiply": Exercise(
        multiply,
        "clear out first (it held 0xdead), and keep each row's last carry. Lengths may differ.",
        forbids=WHOLE_NUMBERS,
    ),
    "montgomery_reduce": Exercise(
        montgomery_reduce,
        "a row's carry may ripple to the very top of t, and the upper half may still be n or more.",
        forbids=WHOLE_NUMBERS,
    ),
    "barrett_reduce": Exercise(
        barrett_reduce,
        "multiply before you shift. What is left may be n or more, and n itself is not reduced.",
        forbids=("%", "//", "/", "pow"),
    ),
    "window_power": Exercise(
        window_power,
        "a digit of 0 needs its squarings too, and every product must be reduced before the next.",
        forbids=("pow",),
    ),
}
