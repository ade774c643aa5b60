"""A call answers for an operand as it was before another thread changed it, or as it was after."""

import random
import sys
from itertools import count

import numpy as np
import pytest

from rsa_lab import Residues, from_limbs, is_prime, mulmod, multiply, powmod, to_limbs

N, COUNT = 2**255 - 19, 40
SOURCE = random.Random(1)
VALUES = [SOURCE.getrandbits(250) for _ in range(COUNT)]
BEFORE = [SOURCE.getrandbits(20) | 1 for _ in range(COUNT)]
CHANGES = {
    "emptied": [],
    "shortened": BEFORE[1:2],
    "grown": [3] * 9 + BEFORE,
    "replaced": [SOURCE.getrandbits(300) | 1 for _ in range(COUNT)],
}


def outcome(call, given):
    try:
        return call(given)
    except (TypeError, ValueError, IndexError) as error:
        return repr(error)


def check_every_moment(call, before, after):
    """Change the operand at one function call after another, as a switch of threads could."""
    allowed = [outcome(call, before.copy()), outcome(call, after.copy())]
    assert not isinstance(allowed[0], str)
    moment = 0
    while True:
        given, events = before.copy(), count()

        def switch(*_, given=given, events=events, moment=moment):
            if next(events) == moment:
                given[:] = after

        sys.setprofile(switch)
        try:
            got = outcome(call, given)
        finally:
            sys.setprofile(None)
        assert got in allowed, moment
        if next(events) <= moment:
            return
        moment += 1 + moment // 12


CALLS = {
    "bases": lambda given, on: powmod(given, 5, N, backend=on),
    "exponents": lambda given, on: powmod(VALUES, given, N, backend=on),
    "factors": lambda given, on: mulmod(VALUES, given, N, backend=on),
    "moduli": lambda given, on: mulmod(VALUES, 7, given, backend=on),
    "multiply": lambda given, on: multiply(VALUES, given, backend="gmp" if on == "cpu" else on),
    "is_prime": lambda given, on: is_prime(given, backend=on),
    "to_limbs": lambda given, _: to_limbs(given).tolist(),
    "Residues": lambda given, on: Residues(given, N, on).tolist(),
    "their moduli": lambda given, on: Residues(VALUES, given, on).tolist(),
    "x * list": lambda given, on: (Residues(VALUES, N, on) * given).tolist(),
    "x ** list": lambda given, on: (Residues(VALUES, N, on) ** given).tolist(),
    "multi_power": lambda given, on: Residues(VALUES, N, on).multi_power(given),
}


@pytest.mark.parametrize("backend", ["auto", "cpu"])
@pytest.mark.parametrize("name", CALLS)
def test_a_list_of_integers_may_change(name, backend):
    for after in CHANGES.values():
        check_every_moment(lambda given: CALLS[name](given, backend), BEFORE, after)


def test_masks_indices_limbs_and_bytes_may_change():
    x, places = Residues(VALUES, N, "gmp"), np.arange(COUNT)
    limbs = places.reshape(-1, 2)
    for call, before, after in [
        (lambda given: x[given].tolist(), places, places + COUNT + 1),
        (lambda given: x[given].tolist(), [*range(COUNT)], [COUNT]),
        (lambda given: x.where(given, 0).tolist(), places % 2, places),
        (lambda given: (x * given).tolist(), places, -places),
        (from_limbs, limbs, -limbs),
        (lambda given: from_limbs(given, limb_bits=8), limbs, limbs + 256),
        (lambda given: Residues.from_limbs(given, N).tolist(), limbs.astype(np.uint32), limbs + 1),
        (lambda given: Residues.from_bytes(given, 2, N).tolist(), bytearray(b"abcd"), bytearray(3)),
    ]:
        check_every_moment(call, before, after)


def test_an_array_keeps_nothing_of_the_callers():
    values, moduli = list(VALUES), list(BEFORE)
    x = Residues(values, moduli, "gmp")
    values.clear()
    moduli.clear()
    assert (x * x).tolist() == [v * v % n for v, n in zip(VALUES, BEFORE, strict=True)]
