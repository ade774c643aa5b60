"""The `cuda` back end and its knobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import SupportsInt

from rsa_lab.arithmetic.cuda.card import Card, find_card
from rsa_lab.arithmetic.cuda.device import current_device
from rsa_lab.arithmetic.cuda.huge import products
from rsa_lab.arithmetic.cuda.huge.ring import CudaHugeRing
from rsa_lab.arithmetic.cuda.huge.selfcheck import checked_device
from rsa_lab.arithmetic.cuda.ring import CudaRing
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.selfcheck import check_moduli, check_ring
from rsa_lab.arithmetic.cuda.shapes import WARP, Shape, best_shape
from rsa_lab.arithmetic.cuda.speed import checked_widths
from rsa_lab.arithmetic.limbs import LIMB_BITS, uses_montgomery
from rsa_lab.arithmetic.ring import MAX_POWER_BITS, Backend, Reduction, Ring

_CHUNK_BYTES = 1 << 25
_CHUNKS_IN_MEMORY = 64
"""A CRT power holds about a dozen batches at once, and the next chunk is already under way."""


@dataclass(frozen=True)
class CudaBackend(Backend):
    """Our GPU kernels. Making one needs no card; making a ring does."""

    name = "cuda"
    prepared_growth = 16
    block_size: int = 128
    """Threads in a block: a multiple of 32."""
    thread_per_message: bool = False
    """Exponentiate as the papers do, with one thread for each number."""

    def __post_init__(self) -> None:
        if self.block_size not in range(WARP, 1025, WARP):
            raise ValueError(f"block_size must be a multiple of 32 to 1024, not {self.block_size}")

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[DeviceRows]:
        card, bits = find_card(), max(moduli).bit_length()
        if bits > MAX_POWER_BITS:
            checked_device()
            return CudaHugeRing(self, moduli, reduction)
        method: Reduction = "montgomery" if uses_montgomery(moduli, reduction) else "barrett"

        def checked_shape(count: int) -> Shape:
            shape = best_shape(bits, count, method, card.multiprocessors)
            _check_once(card, self.thread_per_message, method, shape)
            return shape

        return CudaRing(self, moduli, reduction, checked_shape)

    def multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        return products.multiply(checked_device(), a, b)

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        return products.staged_product(checked_device(), a, b)

    def free_bytes(self) -> int:
        return current_device().free_bytes()

    def chunk_items(self, bits: int) -> int:
        size = min(_CHUNK_BYTES, find_card().memory_bytes // _CHUNKS_IN_MEMORY)
        return max(1, 8 * size // max(bits, 1024))


@cache
def _check_once(card: Card, thread_per_message: bool, method: Reduction, shape: Shape) -> None:
    moduli = check_moduli(LIMB_BITS * shape.width, odd=method == "montgomery")
    backend = CudaBackend(thread_per_message=thread_per_message)
    ring = CudaRing(backend, moduli, method, lambda _: shape)
    check_ring(ring, f"the {method} kernels of shape {shape} on {card.name}")
    checked_widths.add(shape.width)
