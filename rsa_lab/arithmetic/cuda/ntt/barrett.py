"""Arithmetic on the card modulo one huge number."""

from rsa_kernels.cuda.ntt.plan import shortest_plan
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.ntt import carries
from rsa_lab.arithmetic.cuda.ntt.carries import Coefficients, Numbers, carried
from rsa_lab.arithmetic.cuda.ntt.transform import backward, forward, product
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.device import Device
from rsa_lab.arithmetic.host.barrett import BarrettLayout
from rsa_lab.arithmetic.limbs import LIMB_BITS


class Reducer:
    """d, with the transforms of d and of its reciprocal. Residues are rows of `width` limbs."""

    def __init__(self, device: Device, layout: BarrettLayout, width: int) -> None:
        self._layout, self._width, limbs = layout, width, layout.limbs
        self._plan = shortest_plan(LIMB_BITS * (limbs + 3), LIMB_BITS * (limbs + 4))
        self._modulus = Numbers.of(rows.from_ints(device, [layout.modulus], limbs))
        reciprocal = rows.from_ints(device, [layout.reciprocal()], limbs + 4)
        self._kept_modulus = forward(self._modulus, self._plan)
        self._kept_reciprocal = forward(Numbers.of(reciprocal), self._plan)

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._corrected(carries.add(Numbers.of(a), Numbers.of(b), self._layout.limbs + 1))

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self.add(a, carries.subtract(self._modulus, Numbers.of(b), self._width))

    def multiply(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self.residues(product(Numbers.of(a), Numbers.of(b), self._plan))

    def residues(self, coefficients: Coefficients) -> DeviceRows:
        """Numbers below β^(2L+1), modulo d."""
        return self._reduced(carried(coefficients, self._layout.longest))

    def adopt(self, batch: DeviceRows) -> DeviceRows:
        """Numbers of any length, modulo d."""
        layout = self._layout
        top, *lower = layout.pieces(batch.limbs)
        remainder = self._reduced(batch, top.start)
        for piece in lower:
            above = Numbers.of(remainder, place=piece.stop - piece.start)
            remainder = self._reduced(carries.add(Numbers.of(batch, piece), above, layout.longest))
        return remainder

    def _reduced(self, numbers: DeviceRows, start: int = 0) -> DeviceRows:
        """t mod d, where t is each row from limb `start` up."""
        layout, plan = self._layout, self._plan
        leading = forward(Numbers.of(numbers, slice(start + layout.leading.start, None)), plan)
        estimate = carried(backward(leading, self._kept_reciprocal), layout.quotient.stop)
        del leading
        multiple = backward(
            forward(Numbers.of(estimate, layout.quotient), plan), self._kept_modulus
        )
        whole = Numbers.of(numbers, slice(start, None))
        return self._corrected(carries.subtract(whole, multiple, layout.limbs + 1))

    def _corrected(self, numbers: DeviceRows) -> DeviceRows:
        """Numbers below 2d, modulo d."""
        return carries.subtract_if_possible(Numbers.of(numbers), self._modulus, self._width)
