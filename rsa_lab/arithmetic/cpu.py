"""The `cpu` back end: our tuned SIMD kernels. Numba is loaded on first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsa_kernels.cpu.unit import Unit, best_unit
from rsa_lab.arithmetic.huge.backend import TransformBackend
from rsa_lab.arithmetic.huge.transform import Transform
from rsa_lab.arithmetic.ring import Reduction, Ring


@dataclass(frozen=True)
class CpuBackend(TransformBackend):
    name = "cpu"
    prepared_growth = 8
    unit: Unit | None = None
    """The SIMD unit to compile for, if not this CPU's best."""

    def make_small_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        from rsa_lab.arithmetic.lane_ring import LaneRing

        return LaneRing(self, moduli, reduction, self.unit or best_unit())

    def transform_kind(self) -> type[Transform]:
        from rsa_lab.arithmetic.huge.cpu import CpuTransform

        return CpuTransform
