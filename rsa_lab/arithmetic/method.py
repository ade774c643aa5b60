"""A method is one family of kernels: what it can do, what that would cost, and the doing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job
from rsa_lab.arithmetic.rates import Rate
from rsa_lab.arithmetic.ring import Batch, Crt, Ring

R = TypeVar("R", bound=Ring)


class Method(ABC, Generic[R]):
    """The class estimates, and loads no kernel. An instance computes for one ring.

    It offers an operation by defining it, under the name that it has in `Ring`. Plain products
    have no ring, so `product` and `staged_product` are class methods that take the back end.
    """

    rates: ClassVar[tuple[Rate, ...]] = ()
    """Those in its estimate that a probe can measure, in the order in which to do so."""

    def __init__(self, ring: R) -> None:
        self.ring = ring

    @classmethod
    def can(cls, job: Job, backend: Any) -> bool:
        """Whether it takes a job of this shape, given that it has the operation."""
        return True

    @classmethod
    @abstractmethod
    def seconds(cls, job: Job, backend: Any) -> float:
        """The job's time, from ints to ints, once the kernels are loaded."""

    @classmethod
    def load_seconds(cls, job: Job, backend: Any) -> float:
        """What loading or compiling the kernels would still cost."""
        return 0.0


class PowerMethod(Method[R]):
    """A method that exponentiates, and so can do what is built on that."""

    @classmethod
    def can(cls, job: Job, backend: Any) -> bool:
        return job.bits <= MAX_POWER_BITS

    @abstractmethod
    def power(self, bases: Batch, exponents: Sequence[int]) -> Batch: ...

    def powers_of(self, base: Batch, exponents: Sequence[int]) -> Batch:
        return self.power(self.ring.take(base, np.zeros(len(exponents), np.intp)), exponents)

    def power_crt(self, bases: Batch, exponents: Sequence[int], crt: Crt) -> Batch:
        """This method's ring is `crt.parts`; the bases and the result belong to `crt.whole`."""
        whole, parts, weights = crt
        count, ways = len(bases), len(weights)
        copies = whole.take(bases, np.arange(count).repeat(ways))
        powers = self.power(parts.adopt(copies), exponents)
        shares = (parts.take(powers, np.arange(way, count * ways, ways)) for way in range(ways))
        return reduce(whole.add, map(whole.multiply, map(whole.adopt, shares), weights))
