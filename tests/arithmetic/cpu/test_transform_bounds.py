"""The bounds of the CPU transform, checked by running its butterflies on bounds, not on values."""

import random
from dataclasses import dataclass

import gmpy2
import numpy as np
import pytest

from rsa_kernels.cpu.ntt import butterflies, plan
from rsa_kernels.cpu.ntt.blocks import convolve
from rsa_kernels.cpu.ntt.field import EXACT, LOOSE, REDUCED, product_bound
from rsa_kernels.cpu.ntt.sums import LONGEST_RUN
from rsa_lab.arithmetic.job import MAX_PRODUCT_BITS


@dataclass
class Within:
    """Any integer up to `bound` times the prime in magnitude."""

    bound: float

    def __add__(self, other):
        assert self.bound + other.bound <= EXACT
        return Within(self.bound + other.bound)

    __sub__ = __add__


@pytest.fixture
def on_bounds(monkeypatch):
    monkeypatch.setattr(butterflies, "times", lambda x, y: Within(product_bound(x.bound, y.bound)))
    monkeypatch.setattr(butterflies, "reduced", lambda x: Within(REDUCED))
    monkeypatch.setattr(butterflies, "doubles", lambda lanes: Within(REDUCED))


@pytest.mark.usefixtures("on_bounds")
@pytest.mark.parametrize("block", [0, 1])
@pytest.mark.parametrize(
    "name", ["split_in_2", "split_in_3", "split_in_4", "merge_2", "merge_3", "merge_4"]
)
def test_every_butterfly_is_exact_and_keeps_values_loose(name, block):
    radix = int(name[-1])
    values, span = [Within(LOOSE)] * radix, (0, 1, 1) if radix == 4 else (0, 1)
    getattr(butterflies, name).py_func(values, *span, [Within(REDUCED)] * 4, block)
    assert max(value.bound for value in values) < LOOSE


def test_pointwise_products_and_their_sums_stay_in_bounds():
    assert product_bound(LOOSE, LOOSE) <= LOOSE
    assert REDUCED + product_bound(LONGEST_RUN * REDUCED, REDUCED) <= EXACT


def test_the_product_bound_holds_for_the_largest_values():
    source, primes, count = random.Random(1), plan.PRIMES * 2, 4096
    x, y = plan.empty_vectors(count), plan.empty_vectors(count)
    for values, bound in ((x, LONGEST_RUN * REDUCED), (y, REDUCED)):
        values[:] = [
            [source.choice((1, -1)) * int(bound * p - source.getrandbits(44)) for p in primes]
            for _ in range(count)
        ]
    exact = x.astype(np.int64).astype(object) * y.astype(np.int64).astype(object)
    convolve(x, y, (plan.empty_vectors(count), y), False, False, 0, 0, 1)
    assert not ((exact - x.astype(np.int64).astype(object)) % np.array(primes, object)).any()
    assert (abs(x) / primes).max() <= product_bound(LONGEST_RUN * REDUCED, REDUCED)


def test_the_primes_have_the_roots_and_the_room_for_the_longest_operands():
    order = 27 * 2 << plan.shape_for(2 * MAX_PRODUCT_BITS + 256).levels + 2
    for p, root in zip(plan.PRIMES, plan.roots_of_unity(order), strict=True):
        assert gmpy2.is_prime(p)
        assert pow(root, order // 2, p) == p - 1
        assert pow(root, order // 3, p) != 1
    assert plan.most_terms(MAX_PRODUCT_BITS + 256) >= 1
