"""A batch in device memory, and the operations on it that need no modulus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda.device import Buffer, Device
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Indices

_BLOCK = 256
_MOST_THREADS = 2**32 - _BLOCK
_GATHER = Kernel("rows", "gather")


@dataclass(frozen=True)
class DeviceRows:
    """`count` rows of `limbs` limbs, or a view that starts `offset` limbs into the buffer."""

    buffer: Buffer
    count: int
    limbs: int
    offset: int = 0

    def __len__(self) -> int:
        return self.count

    @property
    def arguments(self) -> tuple[int, int, int]:
        """The fields of a kernel's Rows parameter."""
        return self.buffer.address + 4 * self.offset, self.count, self.limbs


def empty(device: Device, count: int, limbs: int) -> DeviceRows:
    _check_size(4 * count * limbs)
    return DeviceRows(device.allocate(4 * count * limbs), count, limbs)


def upload(device: Device, rows: Rows) -> DeviceRows:
    _check_size(rows.nbytes)
    return DeviceRows(device.upload(rows), *rows.shape)


def download(rows: DeviceRows) -> Rows:
    data = rows.buffer.device.download(rows.buffer, 4 * rows.count * rows.limbs)
    return data.view(np.uint32).reshape(rows.count, rows.limbs)


def from_bytes(device: Device, data: bytes, width: int, limbs: int) -> DeviceRows:
    """Big-endian numbers of `width` bytes as rows, converted on the card."""
    numbers = np.frombuffer(data, np.uint8).reshape(-1, width)
    source, out = device.upload(numbers), empty(device, len(numbers), limbs)
    return _fill(out, Kernel("rows", "from_bytes"), source.address, width)


def to_bytes(rows: DeviceRows, width: int, needed: int) -> bytes:
    """Rows of at most `needed` bytes as big-endian numbers of `width`, or OverflowError."""
    device, full = rows.buffer.device, max(width, needed)
    size = _check_size(rows.count * full)
    out = device.allocate(size)
    device.launch(Kernel("rows", "to_bytes"), size, _BLOCK, out, out.address, full, *rows.arguments)
    octets = device.download(out, size).reshape(rows.count, full)
    if octets[:, :-width].any():
        raise OverflowError(f"a residue does not fit in {width} bytes")
    return octets[:, -width:].tobytes()


def resized(rows: DeviceRows, limbs: int) -> DeviceRows:
    """The rows with zero limbs added at the top, or with their top limbs cut off."""
    if limbs == rows.limbs:
        return rows
    return _fill(empty(rows.buffer.device, rows.count, limbs), _GATHER, *rows.arguments, 0, False)


def take(rows: DeviceRows, indices: Indices) -> DeviceRows:
    if len(indices) and not -rows.count <= indices.min() <= indices.max() < rows.count:
        raise IndexError(f"an index is outside a batch of {rows.count}")
    device = rows.buffer.device
    places = device.upload(np.where(indices < 0, indices + rows.count, indices).astype(np.uint32))
    out = empty(device, len(indices), rows.limbs)
    return _fill(out, _GATHER, *rows.arguments, places.address, True)


def concatenate(batches: Sequence[DeviceRows]) -> DeviceRows:
    first, offset = batches[0], 0
    out = empty(first.buffer.device, sum(map(len, batches)), first.limbs)
    for batch in batches:
        _fill(replace(out, count=batch.count, offset=offset), _GATHER, *batch.arguments, 0, False)
        offset += batch.count * out.limbs
    return out


def shifted_right(rows: DeviceRows, shifts: DeviceRows) -> DeviceRows:
    """Each row shifted by the number of bits in the first limb of its row of `shifts`."""
    out = empty(rows.buffer.device, rows.count, rows.limbs)
    return _fill(out, Kernel("rows", "shift_right"), *rows.arguments, *shifts.arguments)


def _fill(out: DeviceRows, kernel: Kernel, *arguments: int) -> DeviceRows:
    """Run a kernel that has a thread for each limb of `out`."""
    threads = out.count * out.limbs
    out.buffer.device.launch(kernel, threads, _BLOCK, out.buffer, *out.arguments, *arguments)
    return out


def _check_size(size: int) -> int:
    """Kernels number their threads in 32 bits."""
    if size > _MOST_THREADS:
        raise ValueError("one batch on the GPU holds under 4 GiB; work through it in chunks")
    return size
