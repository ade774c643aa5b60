"""Look for secrets in running times, as dudect does (Reparaz, Balasch and Verbauwhede, 2017).

A call is timed on two classes of secret input, in pairs whose order is tossed. If its time does not
depend on the class, a pair's difference is as likely to be positive as negative.
"""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple

import gmpy2
import numpy as np

from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.schemes.rsa import PrivateKey

Call = Callable[[], object]

LIMIT = 4.5
"""Without a leak, t passes this about once in 50,000 comparisons."""
CONTROL = "decrypt_raw"
"""It is not protected, so a test that misses its leak shows nothing."""
_SIZES = {"smoke": (1024, 100), "quick": (2048, 1500), "paper": (2048, 10_000)}
"""The key's bits, and the pairs of timings in each comparison."""
_KEPT_SHARES = 0.5, 0.75, 0.9
"""A few interrupted calls would hide a small leak, so the widest differences are left out."""
_E = 65537
_INPUTS = 32
"""A class has this many inputs, each with a key object of its own. They are made and first used in
a shuffled order, so that no region of memory stands for a class."""

KEYS = "sparse or dense key"
FIRST_BYTE = "invalid block: first byte zero or not"
SHORT = "invalid block: short or full"
MESSAGES = "message of zeros or random"


class Case(NamedTuple):
    call: str
    backend: str
    items: int
    secrets: str


class Result(NamedTuple):
    seconds: float
    gap: float
    """The median of the second class's time less the first's."""
    t: float
    """The sum of the differences, in standard deviations of a sum with tossed signs."""

    @property
    def seen(self) -> bool:
        return self.t > LIMIT


def title(profile: str) -> str:
    bits, pairs = _SIZES[profile]
    return f"Two classes of secrets under {bits}-bit keys, in {pairs:,} pairs of calls"


def survey(profile: str) -> dict[Case, Result]:
    bits, pairs = _SIZES[profile]
    protected = [("decrypt_oaep", secrets) for secrets in (KEYS, FIRST_BYTE, SHORT, MESSAGES)]
    cases = [
        Case(call, backend, items, secrets)
        for call, secrets in [(CONTROL, KEYS), ("sign", KEYS), *protected]
        for backend, items in [("auto", 1), ("gmp", 1), ("cpu", 1), ("cpu", 8)]
    ]
    source = random.Random(0)
    found = {}
    for case in cases:
        sides: tuple[list[Call], list[Call]] = [], []
        for side in source.sample([0, 1] * _INPUTS, 2 * _INPUTS):
            sides[side].append(_call(case, bits, side, source))
        found[case] = compare(*sides, pairs, source)
    return found


def conclusion(found: dict[Case, Result]) -> str:
    if leaky := {case.call for case, r in found.items() if r.seen and case.call != CONTROL}:
        return f"A leak was seen in {' and '.join(sorted(leaky))}: t is above {LIMIT}."
    if not all(result.seen for case, result in found.items() if case.call == CONTROL):
        return f"Inconclusive: the known leak of {CONTROL} was missed. Use a quieter machine."
    return f"The known leak of {CONTROL} was seen, and no other. A smaller one could go unseen."


def compare(
    first: Sequence[Call],
    second: Sequence[Call],
    pairs: int,
    source: random.Random,
    clock: Callable[[], float] = time.perf_counter,
) -> Result:
    """Time pairs of calls, one from each class. A call may raise ValueError."""
    sides, seconds = (first, second), np.empty((pairs, 2))
    warm_up = [(0, side, call) for side in (0, 1) for call in sides[side]]
    turns = [
        (pair, side, source.choice(sides[side]))
        for pair in range(pairs)
        for side in source.sample(range(2), 2)
    ]
    source.shuffle(warm_up)
    for pair, side, call in warm_up + turns:
        start = clock()
        with suppress(ValueError):
            call()
        seconds[pair, side] = clock() - start
    gaps = seconds[:, 1] - seconds[:, 0]
    kept = (gaps[abs(gaps) <= np.quantile(abs(gaps), share)] for share in _KEPT_SHARES)
    t = max(abs(some.sum()) / (np.linalg.norm(some) or 1) for some in kept)
    return Result(float(np.median(seconds)), float(np.median(gaps)), float(t))


def _call(case: Case, bits: int, side: int, source: random.Random) -> Call:
    key = extreme_key(bits, dense=bool(side)) if case.secrets == KEYS else seeded_key(bits, 1)
    public, width = key.public_key, bits // 8

    def one_input() -> bytes | int:
        if case.call == CONTROL:
            return source.randrange(key.n)
        if case.secrets in (FIRST_BYTE, SHORT):
            low = source.getrandbits(64 if case.secrets == SHORT and not side else bits - 8)
            top = side * source.randrange(1, 128) << bits - 8
            return int(gmpy2.powmod(top | low, key.e, key.n)).to_bytes(width)
        message = bytes(32) if case.secrets == MESSAGES and not side else source.randbytes(32)
        return message if case.call == "sign" else public.encrypt_oaep([message])[0]

    batch = [one_input() for _ in range(case.items)]
    return partial(getattr(replace(key), case.call), batch, backend=case.backend, threads=1)


@cache
def extreme_key(bits: int, *, dense: bool) -> PrivateKey:
    """A key with e = 65537 whose two private exponents have nearly all their bits 0, or 1.

    If an exponent k is 1 modulo e - 1, it inverts e modulo p - 1 = (e·k - 1) / (e - 1).
    """
    primes = []
    for top in 0b1100, 0b1110:
        start = (top + dense << bits // 2 - 4) - (dense << 40) + 1
        candidates = ((_E * k - 1) // (_E - 1) + 1 for k in count(start, _E - 1))
        primes.append(next(p for p in candidates if gmpy2.is_prime(p)))
    p, q = primes
    return PrivateKey(p * q, _E, pow(_E, -1, (p - 1) * (q - 1)), (p, q))
