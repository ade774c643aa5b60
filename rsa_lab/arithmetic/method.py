"""A method is one family of kernels: what it can do, what that would cost, and the doing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeAlias, TypeVar, cast

from rsa_lab.arithmetic.base_ring import B, BaseRing
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job
from rsa_lab.arithmetic.primitives import Knobs, Power, PowersOf
from rsa_lab.arithmetic.rates import Rate

R_co = TypeVar("R_co", covariant=True)


class Method(ABC, Generic[R_co]):
    """The class estimates, and loads no kernel. An instance computes for one ring."""

    rates: ClassVar[tuple[Rate, ...]] = ()
    """Those in its estimate that a probe can measure, in the order in which to do so."""
    constant_time: ClassVar[bool] = False
    """Whether no branch or address depends on an exponent's bits, given its length.

    A back end that has such a method gives it every secret job, and no other.
    """

    def __init__(self, ring: R_co) -> None:
        self.ring = ring

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        """Whether it takes a job of this shape, given that it offers the primitive."""
        return True

    @classmethod
    @abstractmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        """The job's time, from ints to ints, once the kernels are loaded."""

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        """What loading or compiling the kernels would still cost."""
        return 0.0


MethodClass: TypeAlias = type[Method[object]]
Methods: TypeAlias = tuple[MethodClass, ...]


class PowerMethod(Method[R_co], Power[B], PowersOf[B]):
    """A method that exponentiates, and so can also raise one base to many exponents."""

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        return job.bits <= MAX_POWER_BITS

    def powers_of(self, base: B, exponents: Sequence[int]) -> B:
        return self.power(cast("BaseRing[B]", self.ring).repeated(base, len(exponents)), exponents)
