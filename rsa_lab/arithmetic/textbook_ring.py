"""The ring of the `textbook` back end."""

from collections.abc import Callable, Sequence

import numpy as np

from rsa_kernels.textbook import batches
from rsa_lab.arithmetic.limbs import (
    LIMB_BITS,
    LimbRing,
    Rows,
    check_power_limit,
    limb_count,
    pack_ints,
    uses_montgomery,
)
from rsa_lab.arithmetic.ring import Backend, Reduction
from rsa_lab.arithmetic.threads import in_pieces


class TextbookRing(LimbRing):
    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        montgomery, r = uses_montgomery(moduli, reduction), 1 << (LIMB_BITS * self.limbs)
        if montgomery:
            reciprocals = [-pow(n, -1, r) % r for n in moduli]
            enter = radix = [r * r % n for n in moduli]
        else:
            reciprocals = [r * r // n for n in moduli]
            enter, radix = [1 % n for n in moduli], [r % n for n in moduli]
        self.constants = batches.Moduli(
            self.modulus_rows,
            pack_ints(reciprocals, limb_count(max(reciprocals).bit_length())),
            pack_ints(enter, self.limbs),
            pack_ints(radix, self.limbs),
            montgomery,
        )

    def adopt(self, batch: Rows) -> Rows:
        return self._run(batches.reduce_rows, 3 + 2 * batch.shape[1] // self.limbs, batch)

    def multiply(self, a: Rows, b: Rows) -> Rows:
        return self._run(batches.multiply_rows, 2, a, b)

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        check_power_limit(self.bits, self.backend)
        bits = max(exponents, default=0).bit_length()
        return self._run(
            batches.power_rows, 3 + 1.5 * bits, bases, pack_ints(exponents, limb_count(bits))
        )

    def _run(self, kernel: Callable[..., None], products: float, *operands: Rows) -> Rows:
        out = np.empty((len(operands[0]), self.limbs), np.uint32)
        in_pieces(
            lambda start, stop: kernel(out, *operands, self.constants, start, stop),
            len(out),
            threads=self.backend.threads,
            seconds_each=products * (1e-7 + 2e-9 * self.limbs**2),
        )
        return out
