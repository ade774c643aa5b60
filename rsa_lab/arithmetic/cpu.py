"""The `cpu` back end: our tuned SIMD kernels. Numba is loaded when the first ring is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsa_kernels.cpu.unit import Unit, best_unit
from rsa_lab.arithmetic.limbs import check_power_limit
from rsa_lab.arithmetic.ring import Backend, Reduction, Ring


@dataclass(frozen=True)
class CpuBackend(Backend):
    name = "cpu"
    unit: Unit | None = None
    """The SIMD unit to compile for, if not this CPU's best."""

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        from rsa_lab.arithmetic.lane_ring import LaneRing

        check_power_limit(max(moduli).bit_length(), self)
        return LaneRing(self, moduli, reduction, self.unit or best_unit())
