"""Plain products on the card."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from rsa_kernels.cuda.ntt.plan import shortest_plan
from rsa_lab.arithmetic.chunks import one_ahead
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.ntt.carries import Numbers, carried
from rsa_lab.arithmetic.cuda.ntt.transform import product
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.device import Device
from rsa_lab.arithmetic.limbs import limb_count

_CHUNK_POINTS = 1 << 24
_CHUNKS_IN_MEMORY = 8
"""A chunk holds two batches of transforms and its limbs, and the next is already under way."""


def multiply(device: Device, a: Sequence[int], b: Sequence[int]) -> list[int]:
    """Item by item; b cycles. The card works on one chunk while the host converts another."""

    def started() -> Iterator[tuple[list[int], DeviceRows]]:
        for chunk in _chunks(device, a, b):
            lefts = [a[i] for i in chunk]
            rights = b if len(b) == 1 else [b[i % len(b)] for i in chunk]
            yield chunk, _staged(device, lefts, rights)()

    products = [0] * len(a)
    for chunk, batch in one_ahead(started()):
        for index, value in zip(chunk, rows.to_ints(batch), strict=True):
            products[index] = value
    return products


def staged_product(device: Device, a: int, b: int) -> Callable[[], "_Product"]:
    """Upload the factors, and return a call that multiplies them and waits."""
    start = _staged(device, [a], [b])

    def finished() -> _Product:
        batch = start()
        device.wait()
        return _Product(batch)

    return finished


@dataclass(frozen=True)
class _Product:
    batch: DeviceRows

    def __int__(self) -> int:
        return rows.to_ints(self.batch)[0]


def _staged(device: Device, a: Sequence[int], b: Sequence[int]) -> Callable[[], DeviceRows]:
    def uploaded(values: Sequence[int], bits: int) -> Numbers:
        return Numbers.of(rows.from_ints(device, values, limb_count(bits)))

    a_bits, b_bits = (max(1, *map(int.bit_length, side)) for side in (a, b))
    plan, x = shortest_plan(a_bits, b_bits), uploaded(a, a_bits)
    y = x if a == b else uploaded(b, b_bits)
    return lambda: carried(product(x, y, plan), limb_count(a_bits + b_bits))


def _chunks(device: Device, a: Sequence[int], b: Sequence[int]) -> Iterator[list[int]]:
    """The items' indices, those with factors of like sizes together."""
    groups = defaultdict(list)
    for index, (x, y) in enumerate(zip(a, cycle(b))):
        groups[_size_class(x), _size_class(y)].append(index)
    room = min(_CHUNK_POINTS, device.card.memory_bytes // (8 * _CHUNKS_IN_MEMORY))
    for bits, group in groups.items():
        step = max(1, room // shortest_plan(*bits).points)
        for start in range(0, len(group), step):
            yield group[start : start + step]


def _size_class(factor: int) -> int:
    """Its length, rounded up to a power of two. All that fit the shortest transform are alike."""
    return 1 << (max(factor.bit_length(), 1 << 14) - 1).bit_length()
