"""The most digit products a core can do: the yardstick for the other kernels."""

from rsa_kernels.cpu.compact import kernel
from rsa_kernels.cpu.simd import lanes_of
from rsa_kernels.cpu.strip import PEAK_SUMS, multiply_in_registers
from rsa_kernels.cpu.unit import Unit, Workspace


@kernel
def _multiply(workspace: Workspace, rounds: int) -> None:
    multiply_in_registers(lanes_of(workspace), rounds)


def multiply_at_peak(unit: Unit, rounds: int) -> int:
    """Keep the multipliers busy for that many rounds, and return the digit products done."""
    _multiply(unit.workspace(PEAK_SUMS), rounds)
    return rounds * PEAK_SUMS * unit.lanes
