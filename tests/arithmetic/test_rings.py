from itertools import cycle

import gmpy2
import pytest

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from tests.backends import BACKENDS
from tests.contracts.ring import RingContract


class TestHostRings(RingContract):
    @pytest.fixture(params=BACKENDS)
    def backend(self, request):
        return BACKENDS[request.param]


@pytest.mark.parametrize("threads", [1, 2])
def test_gmp_raises_many_rounds_of_a_few_moduli_a_list_at_a_time(threads, monkeypatch):
    monkeypatch.delattr(gmpy2, "powmod")  # Item by item, threads would mostly wait for the GIL.
    moduli, exponents = [2**1279 - 1, 2**607 - 1], [3, 2**200 + 1, 0]
    values = list(range(2, 6 * 30 + 6))
    ring = GmpBackend(threads).ring(moduli)
    expected = list(map(pow, values, cycle(exponents), cycle(moduli)))
    assert ring.to_ints(ring.power(ring.from_ints(values), exponents)) == expected
