"""The exercises on limbs, reduction and windows. Python's integers are the oracle."""

import itertools
import random
from functools import partial
from typing import Any

import numpy as np

from rsa_lab.arithmetic.stress import stressing_moduli
from rsa_lab.experiments.teaching.exercises.case import (
    BASE,
    HEX,
    LENGTHS,
    LIMB_BITS,
    Array,
    Case,
    Cases,
    Function,
    limbs,
    output,
    stressing_pairs,
    stressing_values,
    written,
)


def add(function: Function) -> Cases:
    def attempt(a: Array, b: Array) -> dict[str, Any]:
        return dict(zip(("out", "carry"), written(function, len(a), a, b), strict=True))

    for length, a, b in stressing_pairs():
        inputs = {"a": limbs(a, length), "b": limbs(b, length)}
        *out, carry = limbs(a + b, length + 1)
        yield Case(inputs, partial(attempt, **inputs), {"out": out, "carry": carry}, HEX)


def multiply(function: Function) -> Cases:
    for length, a, b in stressing_pairs():
        inputs = {"a": limbs(a, length), "b": limbs(b, length)}
        attempt = partial(output, function, 2 * length, *inputs.values())
        yield Case(inputs, attempt, limbs(a * b, 2 * length), HEX)


def montgomery_reduce(function: Function) -> Cases:
    for length in LENGTHS:
        r = BASE**length
        moduli = stressing_moduli(LIMB_BITS * length, 5, random.Random(length), odd=True)
        for n in sorted(set(moduli)):
            n_prime = -pow(n, -1, BASE) % BASE
            for t in sorted({n, *stressing_values(n * r, 24)}):
                inputs = {"t": limbs(t, 2 * length + 1), "n": limbs(n, length), "n_prime": n_prime}
                attempt = partial(output, function, length, *inputs.values())
                yield Case(inputs, attempt, limbs(t * pow(r, -1, n) % n, length), HEX)


def barrett_reduce(function: Function) -> Cases:
    for n in (3, 4, 7, 10, 97, 256, 1000, 32_749, 65_535):
        q = 2 * n.bit_length()
        mu = (1 << q) // n
        for t in sorted({n, n * (n - 1), *stressing_values(n * n, 40)}):
            inputs = {"t": t, "n": n, "mu": mu, "q": q}
            yield Case(inputs, partial(function, t, n, mu, q), (t * mu >> q, t % n))


def window_power(function: Function) -> Cases:
    exponents = sorted({*range(9), *stressing_values(1 << 40, 16)})
    for n, e, width, x in itertools.product((11, 2**31 - 1), exponents, (1, 2, 4), (2, -2)):
        places = reversed(range(0, max(1, e.bit_length()), width))
        digits = np.array([e >> place & (1 << width) - 1 for place in places])
        inputs = {"x": x % n, "digits": digits, "width": width, "n": n}
        yield Case(inputs, partial(function, *inputs.values()), pow(x, e, n))
