"""Arithmetic modulo the primes, on integers held exactly in doubles.

Residues are signed and only loosely reduced. Bounds are in units of the prime p < 2^49.5, so that
sums are exact up to 2^53 > 11.3p. Between butterflies every value is within LOOSE.
"""

from rsa_kernels.cpu.machine.mode import float_kernel
from rsa_kernels.cpu.ntt.plan import PRIMES, RECIPROCALS, Vectors
from rsa_kernels.cpu.ntt.vector import Doubles, doubles, fma, nearest, run_of
from rsa_kernels.jit import inlined

_PRIMES = tuple(float(p) for p in PRIMES * 2)
_RECIPROCALS = RECIPROCALS * 2

EXACT = 2.0**53 / max(PRIMES)
LOOSE = 2.25
REDUCED = 0.501


def product_bound(x: float, y: float) -> float:
    """How large `times` may come out, for factors within x·p and y·p.

    Three roundings, each by a factor within 1 ± 2^-53, lie between xy/p and the number that is
    rounded to q. So |xy - qp| ≤ p/2 + |xy|·3·2^-53, and a trace more that REDUCED covers.
    """
    if max(x, y) > EXACT or x * y > EXACT:
        raise OverflowError("a value may have outgrown the 53 bits of a double")
    return REDUCED + 3 * x * y / EXACT


@inlined
def reduced(x: Doubles) -> Doubles:
    """x mod p, within REDUCED, for |x| < 2^89."""
    return fma(-nearest(x * doubles(_RECIPROCALS)), _PRIMES, x)


@inlined
def times(x: Doubles, y: Doubles) -> Doubles:
    """x·y mod p, within `product_bound`.

    xy = high + low exactly, with |low| ≤ |xy|·2^-53. Then high - qp differs from the result by
    low, so it too is an integer below 2^53, and no step after the choice of q rounds.
    """
    high = x * y
    low = fma(x, y, -high)
    return fma(-nearest(high * doubles(_RECIPROCALS)), _PRIMES, high) + low


@float_kernel
def scale(out: Vectors, values: Vectors, factor: tuple[float, ...]) -> None:
    """out = values · factor, within REDUCED."""
    target, source = run_of(out), run_of(values)
    for i in range(len(values)):
        target[i] = reduced(times(source[i], doubles(factor)))
