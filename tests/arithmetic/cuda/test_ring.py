import pytest

from rsa_lab.arithmetic.cuda import CudaBackend
from tests.contracts.ring import RingContract


class TestCuda(RingContract):
    @pytest.fixture
    def backend(self, gpu):
        return CudaBackend()
