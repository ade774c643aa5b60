"""The constants that turn a kernel's product ⊗ into arithmetic modulo n.

With B = 2^(32 · limbs), Montgomery's a ⊗ b is a · b / B mod n. Barrett's is a · b mod n · 2^s,
where s shifts n up to the top bit. Either way a ring computes in three steps: ⊗ by `entry` gives
the working form, ⊗ by `exit` leaves it, and `finish` gives the plain residue.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar

from gmpy2 import mpz

from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.device import Device
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.limbs import LIMB_BITS, pack_ints


class Constants(ABC):
    """Each constant has a row for each modulus, or one for all. None is made until it is needed."""

    name: ClassVar[str]

    def __init__(self, device: Device, moduli: Sequence[int], limbs: int) -> None:
        self._device, self._moduli, self._limbs = device, moduli, limbs
        self._radix = mpz(1) << LIMB_BITS * limbs

    def _upload(self, values: Iterable[int], limbs: int | None = None) -> DeviceRows:
        return rows.upload(self._device, pack_ints(list(map(int, values)), limbs or self._limbs))

    @cached_property
    def moduli(self) -> DeviceRows:
        return self._upload(self._moduli)

    @cached_property
    def one(self) -> DeviceRows:
        return self._upload([1])

    @property
    @abstractmethod
    def kernel_moduli(self) -> DeviceRows:
        """What the kernel's `load_modulus` reads."""

    @property
    @abstractmethod
    def entry(self) -> DeviceRows: ...

    @property
    @abstractmethod
    def exit(self) -> DeviceRows: ...

    @property
    @abstractmethod
    def unit(self) -> DeviceRows:
        """1 in the working form."""

    @property
    @abstractmethod
    def restore(self) -> DeviceRows:
        """finish(a ⊗ b ⊗ restore) is a · b mod n."""

    @abstractmethod
    def finish(self, batch: DeviceRows) -> DeviceRows: ...

    @abstractmethod
    def weight(self, place: int) -> DeviceRows:
        """finish(x ⊗ weight) is x · B^place mod n, for any x below B."""

    def _radix_powers(self, exponent: int) -> list[int]:
        power = self._radix**exponent
        return [power % n for n in self._moduli]


class Montgomery(Constants):
    name = "montgomery"

    @property
    def kernel_moduli(self) -> DeviceRows:
        return self.moduli

    @cached_property
    def entry(self) -> DeviceRows:
        return self._upload(self._radix_powers(2))

    @property
    def exit(self) -> DeviceRows:
        return self.one

    @cached_property
    def unit(self) -> DeviceRows:
        return self._upload(self._radix_powers(1))

    @property
    def restore(self) -> DeviceRows:
        return self.entry

    def finish(self, batch: DeviceRows) -> DeviceRows:
        return batch

    def weight(self, place: int) -> DeviceRows:
        if place < 2:
            return self.entry if place else self.unit
        return self._upload(self._radix_powers(place + 1))


class Barrett(Constants):
    """x · 2^s mod n · 2^s is (x mod n) · 2^s, so the way out is a product and a shift."""

    name = "barrett"

    @cached_property
    def _shifts(self) -> list[int]:
        return [LIMB_BITS * self._limbs - n.bit_length() for n in self._moduli]

    @cached_property
    def _shift_rows(self) -> DeviceRows:
        return self._upload(self._shifts, 1)

    @cached_property
    def kernel_moduli(self) -> DeviceRows:
        radix, top = self._radix, self._radix**2 - 1
        shifted = (n << shift for n, shift in zip(self._moduli, self._shifts, strict=True))
        return self._upload((n + (top // n - radix) * radix for n in shifted), 2 * self._limbs)

    @property
    def entry(self) -> DeviceRows:
        return self.one

    @cached_property
    def exit(self) -> DeviceRows:
        return self._scaled_powers(0)

    @property
    def unit(self) -> DeviceRows:
        return self.one

    @property
    def restore(self) -> DeviceRows:
        return self.exit

    def finish(self, batch: DeviceRows) -> DeviceRows:
        return rows.shifted_right(batch, self._shift_rows)

    def weight(self, place: int) -> DeviceRows:
        return self._scaled_powers(place) if place else self.exit

    def _scaled_powers(self, exponent: int) -> DeviceRows:
        pairs = zip(self._radix_powers(exponent), self._shifts, strict=True)
        return self._upload(power << shift for power, shift in pairs)
