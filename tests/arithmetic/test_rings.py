import pytest

from rsa_lab.arithmetic.gmp import GmpBackend
from tests.ring_contract import RingContract


class TestGmp(RingContract):
    @pytest.fixture
    def backend(self):
        return GmpBackend(threads=2)
