"""The table of the `textbook` back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.loading import load
from rsa_lab.arithmetic.host.ntt import HostNtt
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.host.transform import Transform
from rsa_lab.arithmetic.job import Job, Reduction
from rsa_lab.arithmetic.method import Methods
from rsa_lab.arithmetic.primitives import Knobs
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.arithmetic.textbook.schoolbook import Schoolbook
from rsa_lab.errors import require_compiler

_Points = NDArray[np.uint64]


class Ntt(HostNtt[_Points, list[_Points]]):
    @staticmethod
    def kind() -> type[Transform[_Points, list[_Points]]]:
        load("rsa_lab.arithmetic.textbook.transform")
        from rsa_lab.arithmetic.textbook.transform import TextbookTransform

        return TextbookTransform

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        return job.items * 2 * job.bits * cls.kind().seconds_per_bit


@dataclass(frozen=True)
class TextbookBackend(Backend):
    name = "textbook"
    methods: ClassVar[Methods] = (Schoolbook, Ntt)
    prepared_growth = 16

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring:
        require_compiler("rsa_kernels.textbook")
        return HostRing(self, moduli, reduction).opaque()
