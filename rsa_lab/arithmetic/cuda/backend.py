"""The table of the `cuda` back end."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rsa_lab.arithmetic.cuda import costs
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.groups.per_message import PerMessage
from rsa_lab.arithmetic.cuda.ntt.method import Ntt
from rsa_lab.arithmetic.cuda.ring import CudaKnobs
from rsa_lab.arithmetic.cuda.rns.method import Rns
from rsa_lab.arithmetic.cuda.runtime.card import find_card
from rsa_lab.arithmetic.cuda.runtime.device import current_device
from rsa_lab.arithmetic.method import Methods
from rsa_lab.resources import cpu_model

_CHUNK_BYTES = 1 << 25
_CHUNKS_IN_MEMORY = 64
"""A CRT power holds about a dozen batches at once, and the next chunk is already under way."""


@dataclass(frozen=True)
class CudaBackend(CudaKnobs):
    """Our GPU kernels. Making one needs no card; making a ring does."""

    name = "cuda"
    methods: ClassVar[Methods] = (Groups, Rns, PerMessage, Ntt)
    prepared_growth = 16

    def table(self) -> Methods:
        if self.thread_per_message:
            return PerMessage, Ntt
        return tuple(method for method in self.methods if method is not PerMessage)

    def asking_seconds(self) -> float:
        return 0.0 if "cuda.bindings.driver" in sys.modules else costs.START.value

    def suits_auto(self) -> bool:
        return not find_card().emulated

    def unfamiliar_hardware(self) -> str:
        card = find_card()
        return f"{card.name} {card.multiprocessors} {cpu_model()}"

    def staged_power(
        self, bases: Sequence[int], exponent: int, modulus: int
    ) -> Callable[[], Callable[[], list[int]]]:
        """A batch of powers in three steps, so that the card's part can be timed alone.

        This call uploads the bases. Calling its result exponentiates and waits, and calling the
        result of that fetches the powers.
        """
        ring = self.ring([modulus])
        batch = ring.from_ints(bases)

        def powers() -> Callable[[], list[int]]:
            result = ring.power(batch, [exponent])
            ring.wait()
            return lambda: ring.to_ints(result)

        return powers

    def free_bytes(self) -> int:
        return current_device().free_bytes()

    def chunk_items(self, bits: int) -> int:
        size = min(_CHUNK_BYTES, find_card().memory_bytes // _CHUNKS_IN_MEMORY)
        return max(1, 8 * size // max(bits, 1024))
