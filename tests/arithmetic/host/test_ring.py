import random

import pytest
from gmpy2 import mpz

from rsa_lab import mulmod, powmod
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from tests.contracts.ring import LongRingContract, at_every_size

on_kernels = pytest.mark.parametrize("backend", ["cpu", "textbook"])


class TestLongRings(LongRingContract):
    @pytest.fixture(params=[CpuBackend(2), TextbookBackend(2)], ids=["cpu", "textbook"])
    def backend(self, request):
        [ntt] = (method for method in request.param.methods if method.__name__ == "Ntt")
        return at_every_size(request.param, ntt)


def check(a, b, moduli, backend):
    expected = [mpz(x) * y % n for x, y, n in zip(a, b, moduli, strict=True)]
    products = mulmod(a, b, moduli, backend=backend)
    assert [i for i, product in enumerate(products) if product != expected[i]] == []


@on_kernels
@pytest.mark.parametrize("bits", [16_385, 16_768, 16_769, 32_640, 32_641, 100_001])
@pytest.mark.parametrize("odd", [True, False])
def test_huge_modular_products_match_gmp(backend, bits, odd):
    source = random.Random(bits)
    for n in stressing_moduli(bits, 4, source, odd=odd):
        a = stressing_residues(n, 12, source)
        check(a + a, a + source.sample(a, len(a)), [n] * 24, backend)


@on_kernels
def test_a_quotient_that_is_one_short_is_corrected(backend):
    """The estimate falls short only if the remainder is tiny, which random operands never give."""
    p, q = 3**7_000, 5**5_000
    n, a = p * q, 7**8_000
    b = [q * 11, q * (p - 1), *(r * pow(a, -1, n) % n for r in (1, 2, -1))]
    check([p, p * (q - 1), a, a, a], b, [n] * 5, backend)


@on_kernels
def test_operands_and_moduli_of_any_sign_and_size_are_taken(backend):
    source = random.Random(1)
    moduli = [source.getrandbits(20_000 + 40 * i) * (-1) ** i for i in range(6)]
    a = [source.getrandbits(30_000 * i) * (-1) ** (i // 2) for i in range(6)]
    check(a, [*a[:0:-1], -3 * moduli[-1]], moduli, backend)


@on_kernels
def test_one_factor_serves_a_batch_at_the_size_of_dimension_2048(backend):
    source = random.Random(2)
    n = source.getrandbits(790_000)
    a, b = [n - 1, source.randrange(n), source.randrange(n)], n - 2
    exact = mulmod(a, b, n, backend=backend) == [mpz(x) * b % n for x in a]
    assert exact


@on_kernels
def test_exponentiation_past_the_limit_is_refused(backend):
    with pytest.raises(ValueError, match="at most 16,384 bits, not 16,385"):
        powmod(2, 3, 2**16_384 + 1, backend=backend)
