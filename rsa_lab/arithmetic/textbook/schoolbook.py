"""Schoolbook products, Montgomery's or Barrett's reduction, and binary or windowed powers."""

from collections.abc import Callable, Sequence

import numpy as np

from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import LIMB_BITS, Rows, limb_count, pack_ints, uses_montgomery
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Adopt, Knobs, Multiply
from rsa_lab.arithmetic.rates import Rate
from rsa_lab.arithmetic.threads import in_pieces

LIMB_PRODUCT = Rate("the two limb products of a step in a modular product", 2e-9)


class Schoolbook(PowerMethod[HostRing[Rows], Rows], Adopt[Rows], Multiply[Rows]):
    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        return job.items * (3 + 1.5 * job.exponent_bits) * _product_seconds(job.bits)

    def __init__(self, ring: HostRing[Rows]) -> None:
        from rsa_kernels.textbook import batches

        super().__init__(ring)
        moduli, r = ring.moduli, 1 << (LIMB_BITS * ring.limbs)
        if montgomery := uses_montgomery(moduli, ring.reduction):
            reciprocals = [-pow(n, -1, r) % r for n in moduli]
            enter = radix = [r * r % n for n in moduli]
        else:
            reciprocals = [r * r // n for n in moduli]
            enter, radix = [1 % n for n in moduli], [r % n for n in moduli]
        self._kernels = batches
        self.constants = batches.Moduli(
            ring.modulus_rows,
            pack_ints(reciprocals, limb_count(max(reciprocals).bit_length())),
            pack_ints(enter, ring.limbs),
            pack_ints(radix, ring.limbs),
            montgomery,
        )

    def adopt(self, batch: Rows) -> Rows:
        products = 3 + 2 * batch.shape[1] // self.ring.limbs
        return self._run(self._kernels.reduce_rows, products, batch)

    def multiply(self, a: Rows, b: Rows) -> Rows:
        return self._run(self._kernels.multiply_rows, 2, a, b)

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        bits = max(exponents, default=0).bit_length()
        rows, window = pack_ints(exponents, limb_count(bits)), self.ring.backend.window or 1
        return self._run(self._kernels.power_rows, 1 + 2**window + 1.5 * bits, bases, rows, window)

    def _run(self, kernel: Callable[..., None], products: float, a: Rows, *rest: object) -> Rows:
        out = np.empty((len(a), self.ring.limbs), np.uint32)
        in_pieces(
            lambda start, stop: kernel(out, a, *rest, self.constants, start, stop),
            len(out),
            threads=self.ring.backend.threads,
            seconds_each=products * _product_seconds(self.ring.bits),
        )
        return out


def _product_seconds(bits: int) -> float:
    return (50 + limb_count(bits) ** 2) * LIMB_PRODUCT.value
