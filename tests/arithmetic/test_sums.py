from dataclasses import dataclass

import pytest

from rsa_lab.arithmetic.gmp import GmpBackend, GmpRing
from rsa_lab.arithmetic.ring import Backend, Ring
from tests.sums_contract import SumsContract


class TestGmp(SumsContract):
    bits = 40_000

    @pytest.fixture
    def backend(self):
        return GmpBackend(threads=2)


class PlainRing(GmpRing):
    subset_sums, sums_of_products = Ring.subset_sums, Ring.sums_of_products


@dataclass(frozen=True)
class PlainBackend(Backend):
    name = "plain"

    def make_ring(self, moduli, reduction):
        return PlainRing(self, moduli, reduction)


class TestDefaults(SumsContract):
    bits = 300

    @pytest.fixture
    def backend(self):
        return PlainBackend()
