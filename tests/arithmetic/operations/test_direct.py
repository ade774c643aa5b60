"""`auto`'s short cut to gmpy2 gives what the checked path gives, errors included."""

from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import mulmod, multiply, powmod
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.operations import direct

COUNT = 1000
UNSAMPLED = min(set(range(COUNT)) - {int(place * COUNT) for place in direct._PLACES})
small = st.integers(-9, 9)
operands = st.one_of(small, st.booleans(), st.lists(small, min_size=3, max_size=3))


@pytest.fixture(autouse=True, scope="module")
def gmp_is_fastest():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(direct, "fastest", lambda job, threads: GmpBackend().cheapest(job))
        yield


def outcome(function, *arguments, **options):
    try:
        return repr(function(*arguments, **options))
    except (TypeError, ValueError) as error:
        return type(error), str(error)


def hiding(item, among=5):
    items = [among] * COUNT
    items[UNSAMPLED] = item
    return items


@given(operands, operands, operands)
def test_small_signed_operands_give_what_the_checked_path_gives(a, b, n):
    for function, arguments in (powmod, (a, b, n)), (mulmod, (a, b, n)), (multiply, (a, b)):
        assert outcome(function, *arguments) == outcome(function, *arguments, backend="gmp")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", [list, tuple, lambda items: items], ids=["list", "tuple", "range"])
def test_long_batches_take_the_short_cut(kind, threads):
    items, n = kind(range(1, 10_000)), 2**61 - 1
    assert direct.powmod(items, 99, n, threads) == [pow(x, 99, n) for x in items]
    assert direct.powmod(-3, items, n, threads) == [pow(-3, x, n) for x in items]
    assert direct.powmod(items, -1, n, threads) == [pow(x, -1, n) for x in items]
    assert direct.powmod(7, items, items, threads) == [pow(7, x, x) for x in items]
    assert direct.mulmod(items, items, -97, threads) == [x * x % -97 for x in items]
    assert direct.multiply(-n, items, threads) == [-n * x for x in items]


@pytest.mark.parametrize(
    "item", [0, -1, 2.0, Fraction(2), mpq(2), "2", None, True, mpz(3), np.int64(3)], ids=repr
)
def test_an_item_that_the_sample_misses_is_treated_as_on_the_checked_path(item):
    items = hiding(item)
    calls = [(multiply, (items, 3)), (multiply, (3, items))]
    for function in powmod, mulmod:
        calls += [(function, x) for x in [(items, 3, 10), (4, items, 10), (4, 3, items)]]
    for function, arguments in calls:
        assert outcome(function, *arguments) == outcome(function, *arguments, backend="gmp")


def test_a_missing_inverse_is_named_and_does_not_abort_the_process():
    with pytest.raises(ValueError, match=f"item {UNSAMPLED} has no inverse"):
        powmod(4, hiding(-1), 10)
    with pytest.raises(ValueError, match=f"item {UNSAMPLED} has no inverse"):
        powmod(hiding(4, among=3), -1, 10)


def test_dear_work_is_left_to_the_usual_path():
    n = 2**1024 - 105
    assert direct.powmod([2, 3], n - 1, n, 1) == [1, 1]
    assert direct.powmod([2, 3], n - 1, n, 2) is None
    assert direct.powmod([2, 3] * 100, n - 1, n, 1) is None
