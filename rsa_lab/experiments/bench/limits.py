"""The hardware's peak multiply rate, and the multiplies that an exponentiation needs."""

import time
from collections.abc import Callable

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
    card = cuda.find_card()
    return cuda.multiply_ceiling(card) / cuda.power_ceiling(card, bits)


YARDSTICKS: dict[str, tuple[Callable[[], float], Callable[[int], float]]] = {
    "cpu": (cpu_peak_rate, cpu_products),
    "gpu_resident": (cuda.measure_multiply_rate, gpu_products),
}
