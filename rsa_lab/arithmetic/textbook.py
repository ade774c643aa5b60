"""The `textbook` back end: the papers' algorithms. Numba is loaded when the first ring is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsa_lab.arithmetic.ring import Backend, Reduction, Ring


@dataclass(frozen=True)
class TextbookBackend(Backend):
    name = "textbook"

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        from rsa_lab.arithmetic.textbook_ring import TextbookRing

        return TextbookRing(self, moduli, reduction)
