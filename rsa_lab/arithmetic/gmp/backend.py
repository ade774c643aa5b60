"""The table of the `gmp` back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rsa_lab.arithmetic.gmp.mpz import Mpz, SecretMpz
from rsa_lab.arithmetic.gmp.ring import GmpRing
from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.method import Methods
from rsa_lab.arithmetic.rates import unfamiliar_cpu
from rsa_lab.arithmetic.ring import Backend, Ring


@dataclass(frozen=True)
class GmpBackend(Backend):
    name = "gmp"
    methods: ClassVar[Methods] = (Mpz, SecretMpz)
    unfamiliar_hardware = staticmethod(unfamiliar_cpu)

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring:
        return GmpRing(self, moduli, reduction).opaque()
