"""The `cuda` back end and its knobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsa_lab.arithmetic.cuda.card import find_card
from rsa_lab.arithmetic.ring import Backend, Reduction, Ring
from rsa_lab.errors import BackendUnavailable


@dataclass(frozen=True)
class CudaBackend(Backend):
    """Our GPU kernels. Making one needs no card; making a ring does."""

    name = "cuda"
    block_size: int = 128
    """Threads in a block: a multiple of 32."""
    thread_per_message: bool = False
    """Exponentiate as the papers do, with one thread for each number."""

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        raise BackendUnavailable(f"there are no kernels for {find_card().name}")
