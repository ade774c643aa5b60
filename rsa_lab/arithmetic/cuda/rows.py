"""A batch in device memory, and the operations on it that need no modulus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda.runtime.device import STAGE_BYTES, Buffer, Device
from rsa_lab.arithmetic.cuda.shapes import WARP
from rsa_lab.arithmetic.limbs import Rows, pack_ints, unpack_ints
from rsa_lab.arithmetic.ring import Choices, Indices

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

    def part(self, start: int, stop: int) -> "DeviceRows":
        """A view of some of the rows, for a kernel to read."""
        return DeviceRows(self.buffer, stop - start, self.limbs, self.offset + start * self.limbs)


def fields(*batches: DeviceRows) -> list[int]:
    """The arguments for that many Rows parameters."""
    return [field for batch in batches for field in batch.arguments]


def block_for(threads: int, block: int) -> int:
    """`block`, or fewer warps if that many threads need fewer."""
    return min(block, -(-threads // WARP) * WARP)


def empty(device: Device, count: int, limbs: int) -> DeviceRows:
    _check_size(4 * count * limbs)
    return DeviceRows(device.allocate(4 * count * limbs), count, limbs)


def upload(device: Device, rows: Rows) -> DeviceRows:
    _check_size(rows.nbytes)
    return DeviceRows(device.upload(rows), *rows.shape)


def from_ints(device: Device, values: Sequence[int], limbs: int) -> DeviceRows:
    """Non-negative ints, packed straight into pinned memory; OverflowError if one does not fit."""
    if 4 * limbs > STAGE_BYTES:
        return upload(device, pack_ints(values, limbs))

    def fill(part: slice, stage: NDArray[np.uint8]) -> None:
        pack_ints(values[part], limbs, stage.view(np.uint32).reshape(-1, limbs))

    _check_size(4 * len(values) * limbs)
    return DeviceRows(device.write(len(values), 4 * limbs, fill), len(values), limbs)


def to_ints(rows: DeviceRows) -> list[int]:
    device, size = rows.buffer.device, 4 * rows.limbs
    values: list[int] = []

    def use(_: object, data: NDArray[np.uint8]) -> None:
        values.extend(unpack_ints(data.view(np.uint32).reshape(-1, rows.limbs)))

    if size > STAGE_BYTES:
        use(None, device.download(rows.buffer, rows.count * size))
    else:
        device.read(rows.buffer, rows.count, size, use)
    return values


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


def are_zero(rows: DeviceRows) -> Choices:
    """Only a byte for each row comes back."""
    device, kernel = rows.buffer.device, Kernel("rows", "mark_nonzero")
    marks = device.upload(np.zeros(rows.count, np.uint8))
    device.launch(kernel, rows.count * rows.limbs, _BLOCK, marks, marks.address, *rows.arguments)
    return np.logical_not(device.download(marks, rows.count))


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
