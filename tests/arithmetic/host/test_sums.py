import numpy as np
import pytest
from gmpy2 import mpz

from rsa_kernels.cpu.ntt.plan import most_terms
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.transform import CpuTransform
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.host.transform import as_limbs
from rsa_lab.arithmetic.limbs import unpack_ints
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from tests.contracts.sums import SumsContract


class TestGmp(SumsContract):
    bits = 40_000

    @pytest.fixture
    def backend(self):
        return GmpBackend(threads=2)


class TestDefaults(SumsContract):
    bits = 300

    @pytest.fixture
    def backend(self):
        return TextbookBackend()


@pytest.mark.parametrize("backend", [CpuBackend(2), TextbookBackend(2)], ids=["cpu", "textbook"])
class TestTransforms(SumsContract):
    pass


def largest_digits(bits):
    """The number whose balanced 88-bit digits are all -2^87 or next to it, but for the top one."""
    return int.from_bytes((bytes(10) + b"\x80") * (bits // 88), "little")


@pytest.mark.parametrize("backend", [CpuBackend(2), TextbookBackend(2)], ids=["cpu", "textbook"])
@pytest.mark.parametrize("terms", [512, most_terms(790_000), 1024])
@pytest.mark.parametrize(
    "value", [2**790_000 - 1, largest_digits(790_000)], ids=["all ones", "largest digits"]
)
def test_the_largest_sums_are_exact_at_the_size_of_dimension_2048(backend, terms, value):
    modulus = 2**790_000 + 3**20_000
    ring = backend.ring([modulus])
    prepared = ring.prepare(ring.from_ints([value] * 32))
    chosen = (np.arange(32 * 32) < terms).reshape(1, 32, 32)
    (total,) = ring.to_ints(ring.sums_of_products(prepared, prepared, chosen))
    assert bool(total == terms * mpz(value) ** 2 % modulus)


def test_those_largest_digits_do_overflow_just_past_the_stated_bound():
    value, most = largest_digits(790_000), most_terms(790_000)
    transform = CpuTransform.of_at_least(2 * 790_000 + 32)
    prepared = transform.prepare(np.tile(as_limbs(value), (32, 1)), 1)
    counts = [most, most + most // 100]
    chosen = (np.arange(32 * 32) < np.array(counts)[:, None]).reshape(2, 32, 32)
    sums = unpack_ints(np.array(transform.sums_of_products(prepared, prepared, chosen, 1)))
    assert most >= 512
    assert [x == n * mpz(value) ** 2 for x, n in zip(sums, counts, strict=True)] == [True, False]
