"""`auto`'s short cut to gmpy2, for batches so cheap that checking them would add a tenth or more.

A sample stands for the whole job, and gmpy2 gets the snapshots of the lists unchecked. It refuses
what is not an integer, a zero modulus and a missing inverse. On that or any other doubt the answer
here is None, and the usual path computes the job or names the cause.
"""

import operator
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any

import gmpy2

from rsa_lab.arithmetic.choice import fastest, thread_count
from rsa_lab.arithmetic.cpu.costs import CALL
from rsa_lab.arithmetic.gmp import costs
from rsa_lab.arithmetic.gmp.mpz import by_shares
from rsa_lab.arithmetic.job import MAX_PRODUCT_BITS, Job
from rsa_lab.arithmetic.primitives import Multiply, Power, PowersOf

CHEAP_ITEM_SECONDS = 1e-5
"""Checking an item takes at most a twentieth of this."""
SHORT_JOB_SECONDS = 3e-3
"""Likewise for what the usual path adds to a whole job."""

_PLACES = sorted(map(random.Random(0).uniform, [0] * 24, [1] * 24))
"""Where the sample is taken: unevenly, so that it cannot fall in step with a pattern."""
_ITEMS_AT_A_TIME = 1 << 12
"""Python looks for Ctrl-C only in between."""
_BATCHES = (list, tuple, range)
_REFUSALS = (TypeError, ValueError, ArithmeticError)


def powmod(base: Any, exponent: Any, modulus: Any, threads: int | None) -> list[int] | None:
    if not (count := _count(base, exponent, modulus)):
        return None
    shared = isinstance(modulus, int)
    one_base = shared and isinstance(base, int)
    primitive = PowersOf if one_base else Power
    job = Job(primitive, _bits(modulus), count, _bits(exponent), 1 if shared else count)
    if not _suits(job, threads := thread_count(threads)):
        return None

    def listed(powers: Callable[[Sequence[Any]], list[Any]], items: Sequence[Any]) -> list[int]:
        seconds = costs.seconds(job, 1) / count
        return by_shares(lambda share: list(map(int, powers(share))), items, threads, seconds)

    try:
        # gmpy2's list functions abort the process on a negative exponent with no inverse.
        if shared and modulus > 0 and isinstance(exponent, int) and exponent >= 0:
            return listed(lambda share: gmpy2.powmod_base_list(share, exponent, modulus), base)
        if one_base and modulus > 0 and min(exponent) >= 0:
            return listed(lambda share: gmpy2.powmod_exp_list(base, share, modulus), exponent)
    except _REFUSALS:
        return None
    return _as_ints(map(gmpy2.powmod, _each(base), _each(exponent), _each(modulus)), count)


def mulmod(a: Any, b: Any, modulus: Any, threads: int | None) -> list[int] | None:
    if not (count := _count(a, b, modulus)):
        return None
    job = Job(Multiply, _bits(modulus), count, moduli=1 if isinstance(modulus, int) else count)
    if not _suits(job, thread_count(threads)):
        return None
    return _as_ints(map(gmpy2.f_mod, map(gmpy2.mul, _each(a), _each(b)), _each(modulus)), count)


def multiply(a: Any, b: Any, threads: int | None) -> list[int] | None:
    if not (count := _count(a, b)):
        return None
    a_bits, b_bits = _bits(a), _bits(b)
    if a_bits >= MAX_PRODUCT_BITS or b_bits >= MAX_PRODUCT_BITS:
        return None
    if not _suits(Job.of_products(a_bits, b_bits, count), thread_count(threads)):
        return None
    return _as_ints(map(gmpy2.mul, _each(a), _each(b)), count)


def _count(*operands: Any) -> int:
    """The length of the job, if its operands are ints and equally long batches, or else 0."""
    count = 0
    for x in operands:
        if not isinstance(x, int):
            if type(x) not in _BATCHES or not x or count not in (0, len(x)):
                return 0
            count = len(x)
    return count


def _bits(operand: int | Sequence[Any]) -> int:
    """The length of the longest in the sample. Anything but an integer looks too long."""
    if isinstance(operand, int):
        return operand.bit_length()
    if (count := len(operand)) > len(_PLACES):
        operand = [operand[int(place * count)] for place in _PLACES]
    try:
        return int(max([item.bit_length() for item in operand]))
    except AttributeError:
        return MAX_PRODUCT_BITS


def _suits(job: Job, threads: int) -> bool:
    """A short job of dear items is left to the usual path if that can share it among threads."""
    seconds = costs.seconds(job, 1)
    short = seconds < SHORT_JOB_SECONDS and min(threads, job.items) == 1
    cheap = short or seconds < CHEAP_ITEM_SECONDS * job.items
    return cheap and (seconds < CALL.value or fastest(job, threads).backend.name == "gmp")


def _each(operand: Any) -> Iterable[Any]:
    return repeat(gmpy2.mpz(operand)) if isinstance(operand, int) else operand


def _as_ints(results: Iterator[Any], count: int) -> list[int] | None:
    """Unlike `int`, `index` refuses the result of an operand that was a float or a fraction."""
    ints: list[int] = []
    try:
        for _ in range(0, count, _ITEMS_AT_A_TIME):
            ints += map(operator.index, islice(results, _ITEMS_AT_A_TIME))
    except _REFUSALS:
        return None
    return ints
