"""Huge moduli on the GPU, against Python and gmpy2."""

import random
from itertools import cycle
from operator import add, mul, sub

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpz

from rsa_kernels.cuda.ntt.plan import SPAN
from rsa_lab import mulmod, powmod
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.ntt.method import Ntt
from rsa_lab.arithmetic.stress import runs_of_bits, stressing_moduli, stressing_residues
from rsa_lab.schemes.fhe.parameters import determinant_bits
from tests.arithmetic.cuda.conftest import ON_A_CARD
from tests.contracts.ring import LongRingContract, at_every_size
from tests.contracts.sums import SumsContract

pytestmark = pytest.mark.usefixtures("gpu")

SPAN_BITS = 32 * SPAN


def assert_equal(found, expected):
    """pytest cannot print such ints, so name the items."""
    assert [i for i, (x, y) in enumerate(zip(found, expected, strict=True)) if x != y] == []


def check(a, b, moduli):
    expected = [mpz(x) * y % n for x, y, n in zip(a, b, moduli, strict=True)]
    assert_equal(mulmod(a, b, moduli, backend="cuda"), expected)


class TestRing(LongRingContract):
    @pytest.fixture
    def backend(self):
        return at_every_size(CudaBackend(), Ntt)


class TestSums(SumsContract):
    @pytest.fixture
    def backend(self):
        return CudaBackend()


@pytest.mark.parametrize("bits", [16_385, 5 * SPAN_BITS - 32, 5 * SPAN_BITS, 26_496, 26_497])
def test_modular_products_match_gmp(bits):
    source = random.Random(bits)
    for n in stressing_moduli(bits, 3, source, odd=bits % 2):
        a = stressing_residues(n, 9, source)
        check([*a[:3], *a[-3:]], [a[0], *source.sample(a, 5)], [n] * 6)


def test_a_quotient_that_is_one_short_is_corrected():
    """The estimate falls short only if the remainder is tiny, which random operands never give."""
    p, q = 3**7_000, 5**5_000
    n, a = p * q, 7**8_000
    b = [q * 11, q * (p - 1), *(r * pow(a, -1, n) % n for r in (1, 2, -1))]
    check([p, p * (q - 1), a, a, a], b, [n] * 5)


def test_operands_and_moduli_of_any_sign_and_size_are_taken():
    source = random.Random(1)
    moduli = [source.getrandbits(20_000 + 40 * i) * (-1) ** i for i in range(4)]
    a = [source.getrandbits(30_000 * i) * (-1) ** (i // 2) for i in range(4)]
    check(a, [*a[:0:-1], -3 * moduli[-1]], moduli)


@pytest.mark.parametrize("bits", [5 * SPAN_BITS - 32, 5 * SPAN_BITS, 70 * SPAN_BITS + 1])
def test_carries_and_borrows_ripple_through_any_number_of_spans(bits):
    source = random.Random(bits)
    for n in stressing_moduli(bits, 3, source, odd=True):
        ring, middle = CudaBackend().ring([n]), 1 << bits // 2
        a = [*stressing_residues(n, 12, source), middle - 1, middle]
        for b in ([1], [n - 1], a, [n - x for x in a], a[::-1]):
            x, y, pairs = ring.from_ints(a), ring.from_ints(b), list(zip(a, cycle(b)))
            assert_equal(ring.to_ints(ring.add(x, y)), [(u + v) % n for u, v in pairs])
            assert_equal(ring.to_ints(ring.subtract(x, y)), [(u - v) % n for u, v in pairs])


def test_items_take_turns_with_moduli_of_very_different_sizes():
    source = random.Random(2)
    moduli = [2**17_000 + 1, 1, 1009]
    ring, a = CudaBackend().ring(moduli), [source.getrandbits(17_000) for _ in range(7)]
    x, y = ring.from_ints(a), ring.from_ints(a[3:6])
    for name, oracle in [("add", add), ("subtract", sub), ("multiply", mul)]:
        expected = [oracle(u, v) % n for u, v, n in zip(a, cycle(a[3:6]), cycle(moduli))]
        assert_equal(ring.to_ints(getattr(ring, name)(x, y)), expected)


@pytest.mark.parametrize("width", [1, 2_125, 4_300, 9_001])
def test_bytes_of_any_width_are_reduced(width):
    source = random.Random(width)
    n = runs_of_bits(17_000, source) | 1 << 16_999
    ring, values = CudaBackend().ring([n]), [256**width - 1, source.getrandbits(8 * width)]
    batch = ring.from_bytes(b"".join(x.to_bytes(width) for x in values), width)
    assert ring.to_bytes(batch, 2_125) == b"".join((x % n).to_bytes(2_125) for x in values)


def test_residues_are_inverted_and_left_alone():
    n, values = 2**19_937 - 1, [2, 3**9_000, 2**19_937 - 2]
    ring = CudaBackend().ring([n])
    batch = ring.from_ints(values)
    assert_equal(ring.to_ints(ring.invert(batch)), [gmpy2.invert(x, n) for x in values])
    assert_equal(ring.to_ints(batch), values)


def test_a_result_is_as_long_as_its_first_operand():
    ring = CudaBackend().ring([2**17_000 + 1])
    empty, one, two = (ring.from_ints([5, 7][:count]) for count in range(3))
    for operation, expected in [(ring.add, 10), (ring.subtract, 0), (ring.multiply, 25)]:
        assert ring.to_ints(operation(empty, two)) == []
        assert ring.to_ints(operation(one, two)) == [expected]
    assert ring.to_ints(ring.from_bytes(b"", 8)) == []


def test_more_terms_than_the_digits_allow_are_added_in_parts():
    n = 2**20_480 - 1
    ring = CudaBackend().ring([n])
    prepared = ring.prepare(ring.from_ints([-1] * 130))
    assert prepared.plan.most_terms(20_480, 20_480) < 130**2
    total = ring.sums_of_products(prepared, prepared, np.ones((1, 130, 130), bool))
    assert ring.to_ints(total) == [130**2]


def test_512_products_of_all_ones_add_up_at_the_size_of_dimension_2048():
    bits = determinant_bits(2048)
    n, ones = 2**bits + 12_345, 2**bits - 1
    ring = CudaBackend().ring([n])
    left, right = (ring.prepare(ring.from_ints([ones] * count)) for count in (16, 32))
    total = ring.sums_of_products(left, right, np.ones((1, 16, 32), bool))
    assert_equal(ring.to_ints(total), [512 * mpz(ones) ** 2 % n])


def test_choices_that_do_not_fit_the_batch_are_refused():
    ring = CudaBackend().ring([2**17_000 + 1])
    with pytest.raises(IndexError, match="do not fit"):
        ring.subset_sums(ring.from_ints([1, 2]), np.ones((1, 3), bool))


def test_exponentiation_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="at most 16,384 bits, not 16,385"):
        powmod(2, 3, 2**16_384 + 1, backend="cuda")


@pytest.mark.skipif(not ON_A_CARD, reason="too slow for the emulator")
def test_a_modulus_at_the_limit_is_taken():
    source = random.Random(3)
    n = source.getrandbits(2**27) | 1 << 2**27 - 1
    check([n - 1], [source.randrange(n)], [n])
