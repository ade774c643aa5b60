"""What a card can do at best, what it was measured to do, and what a job is likely to take."""

import time

import numpy as np

from rsa_kernels.cuda.build import Kernel, is_cached
from rsa_lab.arithmetic.cuda.runtime.card import Card, find_card
from rsa_lab.arithmetic.cuda.runtime.device import current_device
from rsa_lab.arithmetic.cuda.shapes import best_window, power_products, shapes_for
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Multiply, Power, Product
from rsa_lab.arithmetic.rates import Rate

MULTIPLIES_PER_CLOCK = 32
"""32 × 32 → 64-bit multiply-adds in one multiprocessor: a warp every fourth clock, four ways."""

PEAK_KERNEL = Kernel("peak", "multiplies", (16,))

# Each default errs against the GPU. None was measured on a card, so every card is probed.
LAUNCH = Rate("a launch, with its allocation", 6e-5, Job(Multiply, 256, 1))
HOST_LIMB = Rate("a limb's way to the card and back", 1e-8, Job(Power, 2048, 20_000, 2))
SLOWDOWN = Rate("the ceiling over the kernels' rate", 2.5, Job(Power, 2048, 10_000, 2048))
HOST_BIT = Rate("a bit of a long factor, likewise", 1e-9, Job(Product, 1 << 20, 16, moduli=0))
BUTTERFLY = Rate("instructions for a point in a level of the transform", 50)
START = Rate("starting the driver, or loading compiled kernels", 1.5)
COMPILE = Rate("compiling a family of kernels", 15.0)


def multiply_ceiling(card: Card) -> float:
    """Wide multiplies a second, calculated from the card's size and clock."""
    return float(MULTIPLIES_PER_CLOCK * card.multiprocessors * card.clock_hz)


def power_ceiling(card: Card, bits: int) -> float:
    """Exponentiations a second with modulus and exponent of `bits` bits, calculated likewise."""
    return multiply_ceiling(card) / power_multiplies(bits, bits)


def measure_multiply_rate(repeats: int = 20_000) -> float:
    """Wide multiplies a second in a kernel that does little else; meaningless on the emulator."""
    device, block, (limbs,) = current_device(), 256, map(int, PEAK_KERNEL.options)
    threads = device.resident_threads(PEAK_KERNEL, block)
    words = device.upload(
        np.random.default_rng(0).integers(2**32, size=threads * limbs, dtype="u4")
    )
    repeats = 1 if device.card.emulated else repeats

    def seconds() -> float:
        start = time.perf_counter()
        device.launch(PEAK_KERNEL, threads, block, words, words.address, repeats)
        device.download(words, 4)
        return time.perf_counter() - start

    return threads * repeats * limbs**2 / min(seconds() for _ in range(4))


def load_seconds(kernel: Kernel) -> float:
    """For a family of kernels that is not loaded yet, of which this is one."""
    return (START if is_cached(kernel, find_card().compute_capability) else COMPILE).value


def power_multiplies(bits: int, exponent_bits: int) -> int:
    """A Montgomery product takes 2 · limbs² multiplies; two more convert in and out."""
    mask = (1 << exponent_bits) - 1
    return (power_products(mask, best_window(mask)) + 2) * 2 * shapes_for(bits)[0].width ** 2
