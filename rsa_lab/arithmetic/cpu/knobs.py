"""The `cpu` back end's knob."""

from dataclasses import dataclass

from rsa_kernels.cpu.machine.unit import Unit, best_unit
from rsa_lab.arithmetic.primitives import Knobs


@dataclass(frozen=True)
class CpuKnobs(Knobs):
    unit: Unit | None = None
    """The SIMD unit to compile for, if not this CPU's best."""


def unit_of(backend: Knobs) -> Unit:
    return CpuKnobs.of(backend).unit or best_unit()
