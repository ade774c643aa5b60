"""What a card can do at best, what it was measured to do, and what a job is likely to take."""

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from rsa_kernels.cuda.build import Kernel, is_cached
from rsa_lab.arithmetic.cuda.card import Card, find_card
from rsa_lab.arithmetic.cuda.device import current_device
from rsa_lab.arithmetic.cuda.huge.costs import product_seconds
from rsa_lab.arithmetic.cuda.huge.selfcheck import checked_devices
from rsa_lab.arithmetic.cuda.huge.transform import FORWARD
from rsa_lab.arithmetic.cuda.shapes import WARP, best_window, power_products, shapes_for
from rsa_lab.arithmetic.ring import MAX_POWER_BITS
from rsa_lab.errors import BackendUnavailable

if TYPE_CHECKING:
    from rsa_lab.arithmetic.choice import Job

MULTIPLIES_PER_CLOCK = 32
"""32 × 32 → 64-bit multiply-adds in one multiprocessor: a warp every fourth clock, four ways."""

PEAK_KERNEL = Kernel("peak", "multiplies", (16,))

# What `estimate_seconds` assumes. Each errs against the GPU; none has been measured on a card.
_COLD_START_SECONDS = 10.0
_WARM_START_SECONDS = 1.5
_CALL_SECONDS = 2e-3
_SHARE_OF_CEILING = 0.4
_HOST_SECONDS_PER_LIMB = 3e-8

checked_widths: set[int] = set()
"""The widths, in limbs, whose kernels this process has already loaded and checked."""


def multiply_ceiling(card: Card) -> float:
    """Wide multiplies a second, calculated from the card's size and clock."""
    return float(MULTIPLIES_PER_CLOCK * card.multiprocessors * card.clock_hz)


def power_ceiling(card: Card, bits: int) -> float:
    """Exponentiations a second with modulus and exponent of `bits` bits, calculated likewise."""
    return multiply_ceiling(card) / _power_multiplies(bits, bits)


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


def startup_seconds() -> float:
    """The least that any job takes on the GPU from here. This does not start the driver."""
    return _CALL_SECONDS if checked_widths or checked_devices else _WARM_START_SECONDS


def estimate_seconds(job: "Job") -> float:
    """A high estimate of a job's time, start-up included; infinite if it cannot run on a GPU."""
    try:
        card = find_card()
    except BackendUnavailable:
        return math.inf
    if card.emulated or (job.bits > MAX_POWER_BITS and job.exponent_bits):
        return math.inf
    if job.bits > MAX_POWER_BITS or not job.moduli:
        start = _CALL_SECONDS if checked_devices else _start_seconds(FORWARD, card)
        return start + product_seconds(job, multiply_ceiling(card))
    shape = shapes_for(job.bits)[0]
    # A batch too small to give every scheduler two warps takes as long as one that does.
    items = max(job.count, card.multiprocessors * 8 * WARP // shape.threads)
    multiplies = items * _power_multiplies(job.bits, job.exponent_bits)
    host = _HOST_SECONDS_PER_LIMB * (shape.width + 16) * (job.count + 4 * job.moduli)
    kernel = Kernel("modular", "power", ("montgomery", shape.limbs))
    start = _CALL_SECONDS if shape.width in checked_widths else _start_seconds(kernel, card)
    return start + host + multiplies / (_SHARE_OF_CEILING * multiply_ceiling(card))


def _start_seconds(kernel: Kernel, card: Card) -> float:
    compiled = is_cached(kernel, card.compute_capability)
    return _WARM_START_SECONDS if compiled else _COLD_START_SECONDS


def _power_multiplies(bits: int, exponent_bits: int) -> int:
    """A Montgomery product takes 2 · limbs² multiplies; two more convert in and out."""
    mask = (1 << exponent_bits) - 1
    return (power_products(mask, best_window(mask)) + 2) * 2 * shapes_for(bits)[0].width ** 2
