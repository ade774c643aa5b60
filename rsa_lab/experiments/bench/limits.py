"""The hardware's peak multiply rate, and the multiplies that an exponentiation needs."""

import time

from rsa_kernels.cpu.unit import best_unit
from rsa_lab.arithmetic.lane_costs import sliding_window
from rsa_lab.experiments.bench.suites import Suite
from rsa_lab.experiments.columns import ColumnLike
from rsa_lab.experiments.sweeps import Sweep

_ROUNDS = 2_000_000


def cpu_peak_rate() -> float:
    """Digit products a second on one core, from registers alone: the best of seven tries."""
    from rsa_kernels.cpu.peak import multiply_at_peak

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


def shares_of_peak(name: str, suite: Suite, sweep: Sweep) -> dict[str, ColumnLike]:
    """For the suites of full exponentiations: the multiplies a second, against the peak rate."""
    if name != "sizes":
        return {}
    peak = cpu_peak_rate() / 1e9
    needed = {bits: job.count * cpu_products(bits) / 1e9 for bits, job in suite.jobs.items()}
    return {
        "peak_gigaproducts_per_s": dict.fromkeys(needed, peak),
        "percent_of_peak": needed / sweep["cpu"] * (100 / peak),
    }
