"""The table of the `cpu` back end."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from rsa_kernels.cpu.machine.unit import cpu_features, has_fused_multiply_add
from rsa_kernels.loading import sheltered
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.fixed_base import FixedBase
from rsa_lab.arithmetic.cpu.knobs import CpuKnobs
from rsa_lab.arithmetic.cpu.lanes import Lanes, SecretLanes
from rsa_lab.arithmetic.cpu.ntt import Ntt
from rsa_lab.arithmetic.cpu.resident import Resident
from rsa_lab.arithmetic.cpu.ring import CpuRing
from rsa_lab.arithmetic.cpu.spread import Spread
from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.method import Methods
from rsa_lab.arithmetic.rates import unfamiliar_cpu
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.errors import require_compiler


@dataclass(frozen=True)
class CpuBackend(CpuKnobs, Backend):
    name = "cpu"
    methods: ClassVar[Methods] = (Lanes, SecretLanes, Spread, FixedBase, Resident, Ntt)
    prepared_growth = 8
    unfamiliar_hardware = staticmethod(unfamiliar_cpu)

    def table(self) -> Methods:
        _load()
        return self.methods

    def suits_auto(self) -> bool:
        _load()
        return has_fused_multiply_add()

    def asking_seconds(self) -> float:
        return 0.0 if "numba" in sys.modules else costs.LOAD.value

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring:
        _load()
        return CpuRing(self, moduli, reduction).opaque()


@cache
def _load() -> None:
    """All that the methods import, and Numba's view of the CPU. Nothing is compiled yet."""
    require_compiler("rsa_kernels.cpu", "rsa_kernels.textbook", "rsa_lab.arithmetic.cpu")
    sheltered(cpu_features)()
