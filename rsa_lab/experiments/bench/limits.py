"""The hardware's peak multiply rate, and the multiplies that an exponentiation needs."""

import time
from collections.abc import Callable
from typing import NamedTuple

from rsa_kernels.cpu.machine.unit import best_unit
from rsa_lab.arithmetic import cuda
from rsa_lab.arithmetic.cpu.exponents import sliding_window

_ROUNDS = 2_000_000


def cpu_peak_rate() -> float:
    """Digit products a second on one core, from registers alone: the best of seven tries."""
    from rsa_kernels.cpu.machine.peak import multiply_at_peak

    rates = []
    for _ in range(7):
        start = time.perf_counter()
        rates.append(multiply_at_peak(best_unit(), _ROUNDS) / (time.perf_counter() - start))
    return max(rates)


def cpu_products(bits: int) -> float:
    """The digit products in a schoolbook Montgomery exponentiation with a full-length exponent."""
    digits, window = best_unit().digits(bits), sliding_window(bits, bits // 2)
    squaring, multiplication = digits * (3 * digits + 1) / 2, 2 * digits**2
    return bits * squaring + (bits / (window + 2) + (1 << window)) * multiplication


def describe_unit() -> str:
    unit = best_unit()
    kind = "AVX-512 IFMA" if unit.ifma else "double-precision FMA"
    return f"{unit.lanes} lanes of {unit.digit_bits}-bit digits, {kind}"


def gpu_products(bits: int) -> float:
    """The same for the GPU kernels, which have 32-bit limbs and no dedicated squaring."""
    return cuda.multiply_ceiling(cuda.find_card()) / gpu_ceiling(bits)


def gpu_ceiling(bits: int) -> float:
    """Exponentiations a second, calculated from the card's size and clock."""
    return cuda.power_ceiling(cuda.find_card(), bits)


class Yardstick(NamedTuple):
    """What one kind of hardware is held against."""

    peak_rate: Callable[[], float]
    products: Callable[[int], float]
    ceiling: Callable[[int], float] | None = None


CPU = Yardstick(cpu_peak_rate, cpu_products)
GPU = Yardstick(cuda.measure_multiply_rate, gpu_products, gpu_ceiling)
