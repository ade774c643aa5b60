"""The host back ends that tests run on: every lane count, and both kinds of multiplier."""

from rsa_kernels.cpu.machine.unit import Unit, best_unit
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.textbook.backend import TextbookBackend

UNITS = list(dict.fromkeys([best_unit(), Unit(2), Unit(4), Unit(8), Unit(8, ifma=True)]))
CPU_BACKENDS = {
    f"cpu-{unit.lanes}-{'ifma' if unit.ifma else 'fma'}": CpuBackend(2, unit=unit) for unit in UNITS
}
BACKENDS = {"gmp": GmpBackend(2), "textbook": TextbookBackend(2), **CPU_BACKENDS}
FEW_BACKENDS = [name for name in BACKENDS if name not in CPU_BACKENDS] + [
    name for name, backend in CPU_BACKENDS.items() if backend.unit in (Unit(4), Unit(8, ifma=True))
]
"""For kernels that are slow to compile, and in which only the lane count and the digits differ."""
