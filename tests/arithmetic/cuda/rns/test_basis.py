"""The bounds, and the matrices in plain integer arithmetic, with no kernel involved."""

import math
import random
from itertools import islice

import numpy as np
import pytest

from rsa_kernels.cuda.rns import plan as plans
from rsa_kernels.cuda.rns.plan import PLANS, PRIME_RANGE, ROUNDING, Plan
from rsa_lab.arithmetic.cuda.rns.basis import Basis, primes_coprime_to


@pytest.mark.parametrize("plan", PLANS, ids=str)
def test_each_plan_keeps_its_bounds_and_has_no_slot_to_spare(plan):
    assert plan.broken_bounds() == []
    assert "x · y / M is at most n" in plan._replace(primes=plan.primes - 4).broken_bounds()


def test_longer_moduli_or_larger_primes_would_overflow(monkeypatch):
    assert Plan(2304, 80, 2).broken_bounds() == ["half a column's sum fits a word"]
    monkeypatch.setattr(plans, "PRIME_RANGE", range(2**30 - 2**18, 2**30))
    assert PLANS[0].broken_bounds() == ["redc stays below twice its prime"]


def test_no_modulus_can_use_up_the_primes():
    plan = PLANS[-1]
    n = math.prod(islice(primes_coprime_to(1), plan.bits // 29))
    assert n >> plan.bits
    primes = list(islice(primes_coprime_to(n), 2 * plan.primes))
    assert len(set(primes)) == 2 * plan.primes
    assert all(p in PRIME_RANGE and n % p for p in primes)


def times(words, matrix):
    return (np.array(words, np.uint32).view(np.uint8) @ matrix.astype(np.int64)).tolist()


def divided(values, primes, extra=0):
    """What `redc` may give: each value / 2³², with or without its prime on top."""
    return [t * pow(2, -32, p) % p + extra * p for t, p in zip(values, primes, strict=False)]


@pytest.mark.parametrize("plan", PLANS, ids=str)
@pytest.mark.parametrize("extra", [0, 1])
def test_the_product_of_the_largest_numbers_is_right_and_no_larger(plan, extra):
    n = 2**plan.bits - 1 - extra
    basis = Basis(plan, n, plan.bits // 32)
    first, second, m, k = basis.first, basis.second, int(basis.M), int(basis.K)
    x, y = plan.growth * n - 1, plan.growth * n - random.Random(0).randrange(n)
    u = divided([x * y << 64] * len(first), first, extra)
    square_of_scale = pow(m, -2, k) << 64
    z = divided([x * y * square_of_scale + t for t in times(u, basis.up())], second, extra)
    r = sum(w * m * (k // q) * pow(k // q << 32, -1, q) for w, q in zip(z, second, strict=True)) % k
    assert r < plan.growth * n
    assert (r * m - x * y) % n == 0
    alpha = times([*z, 0], basis.fraction())[-1] + ROUNDING >> 32
    assert divided(times([*z, alpha], basis.down()), first) == [(r << 32) % p for p in first]
