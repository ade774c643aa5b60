"""Before the transform is first used on a card, it must agree with gmpy2."""

import random
from typing import Any

import numpy as np

from rsa_lab.arithmetic.cuda.device import Device, current_device
from rsa_lab.arithmetic.cuda.huge.products import multiply
from rsa_lab.arithmetic.cuda.huge.ring import CudaHugeRing
from rsa_lab.arithmetic.cuda.selfcheck import require_agreement
from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.arithmetic.ring import Ring
from rsa_lab.arithmetic.stress import runs_of_bits

_MODULUS_BITS = 20_000
_FACTOR_BITS = (40_000, 140_000)
"""With the modulus, these give top rounds of one, two and three levels."""

checked_devices: set[Device] = set()


def checked_device() -> Device:
    """The device in use, or SelfCheckFailed."""
    if (device := current_device()) not in checked_devices:
        _check(device)
        checked_devices.add(device)
    return device


def _check(device: Device) -> None:
    """Run every kernel, on operands that make carries ripple through many spans."""
    source, oracle = random.Random(0), GmpBackend()
    modulus = runs_of_bits(_MODULUS_BITS, source) | 1 << _MODULUS_BITS
    a, b = [-1, source.getrandbits(_MODULUS_BITS)], [-1, runs_of_bits(_MODULUS_BITS, source)]
    ones = [(1 << bits) - 1 for bits in _FACTOR_BITS]
    chosen = np.array([[[True, True], [False, True]]])

    def results(of: Ring[Any], products: list[int]) -> dict[str, Any]:
        x, y = of.from_ints(a), of.from_ints(b)
        batches = {
            "add": of.add(x, y),
            "subtract": of.subtract(x, y),
            "multiply": of.multiply(x, y),
            "sums": of.subset_sums(x, chosen[:, 0]),
            "sums of products": of.sums_of_products(of.prepare(x), of.prepare(y), chosen),
        }
        return {name: of.to_ints(batch) for name, batch in batches.items()} | {"products": products}

    found = results(CudaHugeRing(oracle, [modulus], "auto"), multiply(device, ones, ones))
    expected = results(oracle.make_ring([modulus], "auto"), oracle.multiply(ones, ones))
    require_agreement(found, expected, f"the transform's kernels on {device.card.name}")
