"""Whatever NumPy or pandas does with `Residues`, or hands to us, is exact or a TypeError."""

import math
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from gmpy2 import mpz

from rsa_lab import Residues, from_limbs, is_prime, mulmod, multiply, powmod, to_limbs

MODULI = {"small": 101, "int64": 2**61 - 1, "uint64": 2**64 - 2**32 + 1, "long": 2**255 - 19}
HIDDEN = np.ma.array([1, 0, 1], mask=[False, True, False])


@pytest.fixture(params=MODULI.values(), ids=MODULI)
def case(request):
    values = [(n := request.param) - 2, 3, n // 4 | 1]
    return Residues(values, n, "gmp"), values, n


def test_containers_hold_the_items_as_ints(case):
    x, values, _ = case
    frame = pd.DataFrame({"made": x}).assign(assigned=x)
    frame["set"] = x
    for held in [
        *(np.array(x), np.asarray(x), np.array([x, x])[1], np.r_[x], np.unique(x)[[2, 0, 1]]),
        *(pd.Series(x), pd.Index(x), pd.DataFrame(x)[0], *(frame[name] for name in frame)),
    ]:
        assert [(type(v), v) for v in held] == [(int, v) for v in values]
        assert list(held * held) == [v * v for v in values]


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [(np.int8, 7), (np.int64, 63), (np.uint64, 64), (np.float16, 11), (float, 53), ("U3", 9)],
)
def test_a_dtype_is_granted_only_if_it_changes_no_item(case, dtype, bits):
    x, values, n = case
    if n.bit_length() <= bits:
        assert [int(v) for v in np.array(x, dtype)] == values
    else:
        with pytest.raises(TypeError, match="cannot hold these residues exactly"):
            np.array(x, dtype)
        with pytest.raises(TypeError, match="cannot hold these residues exactly"):
            np.zeros(3, dtype)[:] = x


def test_sums_products_and_comparisons_keep_to_the_modulus(case):
    x, values, n = case
    assert np.sum(x) == np.sum(x, axis=0, out=None) == sum(values) % n
    assert np.prod(x) == np.prod(x, -1) == math.prod(values) % n
    assert np.dot(x, x) == np.dot(values, x) == sum(v * v for v in values) % n
    assert np.array_equal([v - n for v in values], x)
    assert not np.array_equal(x, x + 1)
    assert not np.array_equal(x, x[:2])
    assert (-2 in x, n + 3 in x, 4 in x) == (True, True, False)
    assert (np.max(x), np.argmin(x), np.count_nonzero(x - 3), np.shape(x)) == (n - 2, 1, 2, (3,))


def test_rearranged_items_are_still_residues(case):
    x, (a, b, c), n = case
    for got, expected in [
        (np.concatenate([x, x[:0], x[:1]]), [a, b, c, a]),
        (np.where([True, False, True], x, -1), [a, n - 1, c]),
        (np.where([True, False, True], [0, 1, 2], x), [0, b, 2]),
        (np.sort(x), [b, c, a]),
        (np.roll(x, 1), [c, a, b]),
        (np.tile(x[1:], 2), [b, c, b, c]),
        (np.dot(2, x), [n - 4, 6, 2 * c]),
    ]:
        assert (got.tolist(), got.modulus, got.backend) == (expected, n, "gmp")
    assert np.concatenate([Residues(1, [5, 7]), x]).modulus == [5, 7, n, n, n]


@pytest.mark.parametrize(
    "attempt",
    [
        *(bool, np.cumsum, np.cumprod, np.mean, np.diff, np.square, np.linalg.norm),
        lambda x: bool(x[:0]),
        lambda x: bool(x[:1]),
        lambda x: np.isin(x, [-2]),
        lambda x: np.allclose(x, x + 1),
        lambda x: np.convolve(x, x),
        lambda x: np.sum(x, dtype=float),
        lambda x: np.prod(x, axis=1),
        lambda x: np.max(x, out=np.zeros(())),
        lambda x: np.concatenate([x, [0.5]]),
        lambda x: np.array_equal(HIDDEN, x),
        lambda x: np.array(x, bool),
        lambda x: np.arange(3) < x,
        lambda x: np.ma.arange(3) < x,
        lambda x: pd.Series([1, 2, 3]) >= x,
        lambda x: 3.0 in x,
    ],
)
def test_what_would_round_or_lose_the_modulus_is_refused(case, attempt):
    with pytest.raises(TypeError):
        attempt(case[0])


@pytest.mark.parametrize(
    "kind", [list, np.array, np.ma.array, pd.Series, pd.Index, pd.array, pd.Categorical]
)
def test_integers_in_any_container_work_on_either_side(case, kind):
    x, values, n = case
    other = kind(numbers := [-2, 2**62, 5])
    assert list(x == other) == list(other == x) == [True, False, False]
    assert list(x != other) == list(other != x) == [False, True, True]
    assert (other * x).tolist() == [a * b % n for a, b in zip(numbers, values, strict=True)]


NOT_INTEGERS = [
    *(None, 3.0, "3", b"123", Decimal(3), Fraction(3), {1, 2, 3}, pd.NA, np.timedelta64(3, "ns")),
    *(np.ones(3), np.ones((3, 3), int), np.arange(3).astype("m8[ns]"), np.array([1, None, 3])),
    *(pd.Series([1, None, 3], dtype="Int64"), pd.Series([1.0, 2, 3]), pd.DataFrame(np.eye(3) > 0)),
]


@pytest.mark.parametrize("other", NOT_INTEGERS, ids=lambda other: type(other).__name__)
@pytest.mark.parametrize("compare", [operator.eq, operator.ne])
def test_a_comparison_with_anything_else_is_refused_on_either_side(compare, other):
    x = Residues([1, 2, 3], 7)
    for sides in (x, other), (other, x):
        with pytest.raises(TypeError, match="the other operand"):
            compare(*sides)


@pytest.mark.parametrize(
    "given",
    [*NOT_INTEGERS, HIDDEN, np.ma.array(3, mask=True), [1, 2, np.ma.array(3, mask=True)]],
    ids=lambda given: type(given).__name__,
)
def test_no_function_takes_what_is_not_an_integer(given):
    x = Residues([1, 2, 3], 7)
    for attempt in [
        *(is_prime, to_limbs, x.__eq__, x.__pow__, x.multi_power),
        lambda given: powmod(given, 2, 7),
        lambda given: mulmod([1, 2, 3], 2, given),
        lambda given: multiply(2, given),
        lambda given: Residues(given, 7),
    ]:
        with pytest.raises(TypeError):
            attempt(given)


@pytest.mark.parametrize(
    "given", [HIDDEN, [HIDDEN], pd.array([True, None, True]), np.ones(3), np.ones(3, "m8[ns]")]
)
def test_masks_indices_and_limbs_have_no_gaps_or_floats(given):
    x = Residues([1, 2, 3], 7)
    for attempt in [
        *(x.__getitem__, from_limbs),
        lambda given: x.where(given, 0),
        lambda given: Residues.from_limbs(given, 7),
    ]:
        with pytest.raises(TypeError):
            attempt(given)


def test_integers_that_numpy_would_turn_into_floats_stay_exact():
    x = Residues([4, 5, 6], 7)
    assert from_limbs([[1, 2**63 + 1]], limb_bits=64) == [(2**63 + 1 << 64) + 1]
    assert from_limbs([np.uint64(1), np.int64(2), mpz(3)], limb_bits=8) == 0x030201
    assert from_limbs(to_limbs([]).tolist()) == []
    assert x[[np.uint64(1), -1]].tolist() == [5, 6]
    assert x[np.array([True, False, True], object)].tolist() == [4, 6]
    assert x.where([np.uint64(1), np.int64(0), 1], 0).tolist() == [4, 0, 6]
    assert multiply(np.array([2**64 - 1], np.uint64), np.array([-3])) == [3 - 3 * 2**64]
    with pytest.raises(IndexError, match=str(2**63 + 1)):
        x[[-1, 2**63 + 1]]


@pytest.mark.parametrize("limb_bits", [np.int8(52), np.uint8(32), np.int64(64)])
def test_a_numpy_integer_as_an_option_does_not_wrap(limb_bits):
    rows = to_limbs([3**200], limb_bits=limb_bits)
    assert sum(v << i * int(limb_bits) for i, v in enumerate(rows[0].tolist())) == 3**200
    assert from_limbs(rows, limb_bits=limb_bits) == [3**200]


def test_series_are_paired_only_if_their_indexes_agree():
    a = pd.Series([1, 0, 1], index=[*"xyz"])
    b = pd.Series([5, 3, 4], index=[*"xyz"])
    assert mulmod(a, b, 7) == mulmod(a, [5, 3, 4], 7) == [5, 0, 4]
    for attempt in [
        *(multiply, Residues, Residues([1, 2, 3], 7).where),
        lambda a, b: powmod(a, 2, b),
        lambda a, b: Residues.from_limbs(a.to_frame(), b),
    ]:
        with pytest.raises(TypeError, match="different indexes"):
            attempt(a, b.sort_values())
