"""`powmod(..., window=)`: the results are pow's, and the kernels get the window."""

import random
from typing import NamedTuple

import numpy as np
import pytest

from rsa_kernels.cpu.lanes import power
from rsa_kernels.cpu.machine.unit import best_unit
from rsa_kernels.cpu.spread import power as spread
from rsa_kernels.textbook import batches
from rsa_kernels.textbook import power as textbook
from rsa_lab import powmod
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.spread import Spread
from rsa_lab.arithmetic.stress import runs_of_bits

SOURCE = random.Random(0)
N, PRIME, MANY = SOURCE.getrandbits(1100) | 1, 2**127 - 1, 3 * best_unit().lanes + 1
BASES = [SOURCE.getrandbits(1100) for _ in range(MANY)]
EXPONENTS = [SOURCE.getrandbits(130) | 1 << 130 for _ in BASES]
E = EXPONENTS[0]
SHARED = {
    "a batch": (BASES, E, N),
    "one item": (BASES[:1], E, N),
    "a modulus each": (BASES, E, [N + 2 * i for i in range(MANY)]),
    "an even modulus": (BASES, E, N + 1),
    "a short modulus": (BASES, runs_of_bits(200, SOURCE), 251),
    "a negative exponent": (BASES, -E, PRIME),
    "65537": (BASES, 65537, PRIME),
}
SEVERAL = {
    "an exponent each": (BASES, EXPONENTS, N),
    "two short items": (BASES[:2], [0, 5], 251),
    "one base": (3, EXPONENTS * 40, PRIME),
    "exponents below the window": (BASES[:4], [2, 1, 0, -3], PRIME),
}


class FreeSpread(Spread):
    seconds = classmethod(lambda *_: 0.0)


class Spreading(CpuBackend):
    """Spreads every batch that is small enough, whatever this CPU's costs."""

    methods = (FreeSpread, *CpuBackend.methods)


def assert_right(operands, **options):
    columns = np.broadcast_arrays(*(np.array(x, object) for x in operands))
    assert powmod(*operands, threads=1, **options) == list(map(pow, *columns))


class Call(NamedTuple):
    kernel: object
    window: int
    planned: int
    """The products in the plan that a CPU kernel wrote, if its windows slid."""


@pytest.fixture
def calls(monkeypatch):
    """Each call to a kernel that exponentiates."""
    seen = []

    def watch(module, name, place):
        kernel = getattr(module, name)

        def watched(*arguments):
            steps = np.empty((0, 3)) if module is batches else arguments[-2]
            steps[:] = -1
            kernel(*arguments)
            planned = np.count_nonzero(steps[:, 0] >= 0)
            seen.append(Call(module, arguments[place] + (planned > 0), planned))

        monkeypatch.setattr(module, name, watched)

    watch(power, "power_rows", 4)
    watch(spread, "power_spread", 5)
    watch(batches, "power_rows", 3)
    return seen


@pytest.mark.parametrize(
    "backend", ["auto", Spreading(), "textbook"], ids=["auto", "spread", "textbook"]
)
@pytest.mark.parametrize("shape", SHARED | SEVERAL)
def test_every_shape_of_batch_is_right_and_takes_the_window(calls, backend, shape):
    for window in 1, 2, 5, 8:
        for reduction in "auto", "barrett":
            calls.clear()
            operands = (SHARED | SEVERAL)[shape]
            assert_right(operands, backend=backend, window=window, reduction=reduction)
            assert {call.window for call in calls} == {window}


@pytest.mark.parametrize(("count", "kernel"), [(1, spread), (MANY, power)])
@pytest.mark.parametrize(
    ("window", "products"), [(1, 119 + 119), (4, 8 + 116 + 29), (8, 128 + 112 + 14)]
)
def test_the_plan_has_the_products_of_its_window(calls, count, kernel, window, products):
    """For 120 ones: the odd powers, a squaring for each bit below the top window, and the rest."""
    powmod(BASES[:count], 2**120 - 1, N, backend=Spreading(), window=window, threads=1)
    assert calls == [(kernel, window, products)]


@pytest.mark.parametrize(("window", "products"), [(2, 2 + 120 + 60), (5, 30 + 120 + 24)])
def test_the_textbook_makes_one_product_for_each_window(monkeypatch, window, products):
    made = []
    monkeypatch.setattr(textbook, "modular_multiply", lambda *_: made.append(1))
    monkeypatch.setattr(textbook, "bit", lambda *_: 1)
    monkeypatch.setattr(textbook, "bit_length", lambda _: 120)
    x = np.zeros(1, np.uint32)
    textbook.window_power.py_func(x, x, x, window, textbook.Modulus(x, x, x, True))
    assert len(made) == products + 3  # Two enter the working form, and one leaves it.


def test_a_window_is_not_kept_for_later_calls(calls):
    for backend in "cpu", "textbook":
        powmod(BASES, 65537, N, backend=backend, window=np.int64(6), threads=1)
        powmod(BASES, 65537, N, backend=backend, threads=1)
        assert calls[-1].window == 1


@pytest.mark.parametrize("window", [True, np.True_, 2.0, "4", [4], 0, -1, 9, 2**70])
@pytest.mark.parametrize("bases", [2, []])
def test_a_bad_window_is_refused_with_the_range(bases, window):
    with pytest.raises(ValueError if type(window) is int else TypeError, match="from 1 to 8"):
        powmod(bases, 3, 5, window=window)


@pytest.mark.parametrize(
    ("modulus", "backend", "cause"),
    [
        (5, "gmp", "GMP chooses its own window"),
        (5, "gpu", "unknown backend"),
        (2**16_384 + 1, "auto", "at most 16,384 bits.*with no window"),
    ],
    ids=["gmp", "unknown", "too long"],
)
def test_a_window_that_cannot_be_used_is_refused_with_the_cause(modulus, backend, cause):
    with pytest.raises(ValueError, match=cause):
        powmod(2, 3, modulus, backend=backend, window=4)
