"""What the card's two rings share."""

from collections.abc import Sequence

from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.device import current_device
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.limbs import unpack_ints
from rsa_lab.arithmetic.ring import Backend, Indices, Reduction, Ring


class DeviceRing(Ring[DeviceRows]):
    """Batches are fully reduced rows of limbs on the card. Operations queue kernels and return."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self._device, self._bits = current_device(), max(moduli).bit_length()

    def to_ints(self, batch: DeviceRows) -> list[int]:
        return unpack_ints(rows.download(batch))

    def to_bytes(self, batch: DeviceRows, width: int) -> bytes:
        return rows.to_bytes(batch, width, -(-self._bits // 8))

    def take(self, batch: DeviceRows, indices: Indices) -> DeviceRows:
        return rows.take(batch, indices)

    def concatenate(self, batches: Sequence[DeviceRows]) -> DeviceRows:
        return rows.concatenate(batches)

    def wait(self) -> None:
        self._device.wait()
