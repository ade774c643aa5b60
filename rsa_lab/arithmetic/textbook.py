"""The `textbook` back end: the papers' algorithms. Numba is loaded on first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsa_lab.arithmetic.huge.backend import TransformBackend
from rsa_lab.arithmetic.huge.transform import Transform
from rsa_lab.arithmetic.ring import Reduction, Ring


@dataclass(frozen=True)
class TextbookBackend(TransformBackend):
    name = "textbook"
    prepared_growth = 16

    def make_small_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        from rsa_lab.arithmetic.textbook_ring import TextbookRing

        return TextbookRing(self, moduli, reduction)

    def transform_kind(self) -> type[Transform]:
        from rsa_lab.arithmetic.huge.textbook import TextbookTransform

        return TextbookTransform
