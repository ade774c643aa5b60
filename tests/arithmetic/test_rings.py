import pytest

from tests.backends import BACKENDS
from tests.ring_contract import RingContract


class TestHostRings(RingContract):
    @pytest.fixture(params=BACKENDS)
    def backend(self, request):
        return BACKENDS[request.param]
