"""Conversion by kernel and by Python's own means, held to `to_bytes` alike."""

import random
import sys

import numpy as np
import pytest
from gmpy2 import mpz

from rsa_kernels.cpython import ints
from rsa_lab.arithmetic import limbs


@pytest.fixture(autouse=True, params=["kernels", "python"])
def means(request, monkeypatch):
    limbs.load_converters()
    chosen = limbs._kernels(True) if request.param == "kernels" else None
    monkeypatch.setattr(limbs, "_kernels", lambda worth_it: chosen)
    return chosen


def numbers(bits):
    source = random.Random(bits)
    return [x for b in range(bits + 1) for x in (2**b - 1, 2**b >> 1, source.getrandbits(b))]


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="its ints have not been looked at")
def test_the_kernels_prove_themselves_and_step_aside_for_another_layout(monkeypatch):
    assert ints.works(mpz)
    assert not ints.works(complex)
    monkeypatch.setattr(ints, "unpack", lambda *_: True)
    assert not ints.works(mpz)


@pytest.mark.parametrize("kind", [int, mpz])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 15, 16, 19, 30, 64])
def test_every_length_goes_there_and_back(kind, width):
    values = numbers(32 * width)
    rows = limbs.pack_ints(tuple(map(kind, values)), width)
    assert rows.tobytes() == b"".join(x.to_bytes(4 * width, "little") for x in values)
    back = limbs.unpack_ints(rows)
    assert back == values
    assert list(map(str, back)) == list(map(str, values))
    assert limbs.unpack_ints(rows[::-2]) == values[::-2]


def test_new_ints_are_owned_by_their_list_alone():
    made = limbs.unpack_ints(np.ones((3, 8), np.uint32))
    usual = [x + 1 for x in made]
    assert list(map(sys.getrefcount, made)) == list(map(sys.getrefcount, usual))


@pytest.mark.parametrize("kind", [int, mpz])
@pytest.mark.parametrize("value", [-1, -(2**100), 2**256, 2**9999])
def test_a_number_that_does_not_fit_is_refused(kind, value):
    with pytest.raises(OverflowError):
        limbs.pack_ints([1, kind(value)], 8)


@pytest.mark.parametrize("width", [2, 8])
def test_a_given_array_is_filled_if_it_has_the_right_shape(width):
    out = np.full((2, width), 9, np.uint32)
    assert limbs.pack_ints([1, 2**40], width, out) is out
    assert limbs.unpack_ints(out) == [1, 2**40]
    assert limbs.pack_ints([], width).shape == (0, width)
    with pytest.raises(ValueError, match="contiguous"):
        limbs.pack_ints([1, 2], width, out[::-1])
    with pytest.raises(TypeError):
        limbs.pack_ints([1, 2.0], width)


def test_other_kinds_of_integer_are_left_to_python():
    assert limbs.unpack_ints(limbs.pack_ints([True, np.int64(7), 2**70], 4)) == [1, 7, 2**70]


@pytest.mark.parametrize("kind", [int, mpz])
def test_range_is_checked_to_the_last_digit(kind):
    for n in filter(None, numbers(130)):
        for x in (-1, 0, n - 1, n, n + 1, n ^ 1 << 64, n << 30, -n):
            assert limbs.all_below([kind(0), kind(n), kind(x)], [n, n + 1]) == (0 <= x < n)
    assert limbs.reduced([kind(-1), 9, kind(7)], [7]) == [6, 2, 0]


def test_mpz_become_ints_in_a_list_of_their_own(means):
    values = numbers(200)
    given = list(map(mpz, values))
    assert limbs.plain_ints(given) == (means and (values, 200))
    assert {type(x) for x in given} == {mpz}
    if means:
        assert {type(x) for x in limbs.plain_ints(given)[0]} == {int}
        assert limbs.plain_ints([3, -(2**90)]) == ([3, -(2**90)], 91)
    for odd in ([1, "2"], [1, 2.0], [1, mpz(2)], [mpz(-1)]):
        assert limbs.plain_ints(odd) is None
