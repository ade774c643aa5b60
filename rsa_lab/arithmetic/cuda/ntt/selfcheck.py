"""Before the transform is first used on a card, it must agree with gmpy2."""

import random

import numpy as np

from rsa_lab.arithmetic.base_ring import B
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.ntt.products import multiply
from rsa_lab.arithmetic.cuda.ring import CudaKnobs, CudaRing
from rsa_lab.arithmetic.cuda.runtime.device import Device
from rsa_lab.arithmetic.cuda.selfcheck import require_agreement
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.method import MethodClass
from rsa_lab.arithmetic.ring import RingOf
from rsa_lab.arithmetic.stress import runs_of_bits

_MODULUS_BITS = 20_000
_FACTOR_BITS = (40_000, 140_000)
"""With the modulus, these give top rounds of one, two and three levels."""


def check_transform(backend: CudaKnobs, method: MethodClass, device: Device) -> None:
    """Run every kernel, on operands that make carries ripple through many spans."""
    source, oracle = random.Random(0), GmpBackend()
    modulus = runs_of_bits(_MODULUS_BITS, source) | 1 << _MODULUS_BITS
    a, b = [-1, source.getrandbits(_MODULUS_BITS)], [-1, runs_of_bits(_MODULUS_BITS, source)]
    ones = [(1 << bits) - 1 for bits in _FACTOR_BITS]
    width = _MODULUS_BITS // 8 + 1
    chosen = np.array([[[True, True], [False, True]]])

    def results(of: RingOf[B], products: list[int]) -> dict[str, object]:
        x, y = of.from_ints(a), of.from_ints(b)
        batches = {
            "add": of.add(x, of.concatenate([y])),
            "subtract": of.subtract(x, y),
            "multiply": of.multiply(x, y),
            "byte conversion": of.from_bytes(of.to_bytes(y, width), width),
            "sums": of.subset_sums(x, chosen[:, 0]),
            "sums of products": of.sums_of_products(of.prepare(x), of.prepare(y), chosen),
        }
        return {**{name: of.to_ints(x) for name, x in batches.items()}, "products": products}

    (ring := CudaRing(backend, [modulus], "auto")).pin(method)
    found = results(ring, multiply(device, ones, ones))
    expected = results(oracle.make_ring([modulus], "auto"), oracle.multiply(ones, ones))
    found["comparison"] = rows.are_zero(ring.from_ints([0, modulus - 1])).tolist()
    expected["comparison"] = [True, False]
    require_agreement(found, expected, f"the transform's kernels on {device.card.name}")
