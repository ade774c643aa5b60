"""The columns of a sweep: a back end with its knobs, and options for the workload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rsa_lab.arithmetic.choice import named, thread_count
from rsa_lab.arithmetic.cuda import CudaBackend, find_card
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments.measure.own_function import OwnBackend, OwnPower
from rsa_lab.resources import usable_cpus

_OWN = "own function"


@dataclass(frozen=True)
class Implementation:
    """A back end that is made only when a cell needs it, so that its absence empties the cell."""

    name: str
    threads: int | None
    knobs: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    workload: Callable[..., Any] | None = None

    def using(self, workload: Callable[..., Any] | None = None, **options: Any) -> "Implementation":
        """The same back end with further arguments for the workload, or with its own workload."""
        return replace(
            self, workload=workload or self.workload, options={**self.options, **options}
        )

    def backend(self) -> Backend:
        """The back end itself, or BackendUnavailable."""
        if self.name == CudaBackend.name:
            find_card()
            return CudaBackend(**self.knobs)
        if self.name == _OWN:
            return OwnBackend(power=OwnPower(self.knobs["function"]))
        threads = usable_cpus() if self.threads is None else self.threads  # Whatever OMP's limit.
        return replace(named(self.name, thread_count(threads)), **self.knobs)

    @property
    def emulated(self) -> bool:
        return self.name == CudaBackend.name and find_card().emulated


def on_cpu(threads: int | None = None, **knobs: Any) -> Implementation:
    """Our tuned CPU kernels, by default on every CPU that this process may use."""
    return Implementation("cpu", threads, knobs)


def on_gpu(**knobs: Any) -> Implementation:
    """Our CUDA kernels. The knobs are fields of the CUDA back end."""
    return Implementation("cuda", 1, knobs)


def on_gmp(threads: int | None = 1) -> Implementation:
    """gmpy2, by default on one thread."""
    return Implementation("gmp", threads, {})


def on_textbook(threads: int | None = 1, **knobs: Any) -> Implementation:
    """The papers' own algorithms, by default on one thread."""
    return Implementation("textbook", threads, knobs)


def on_function(function: Callable[..., Any]) -> Implementation:
    """Your own (bases, exponent, modulus) function, as `rsa_lab.compare` takes it.

    It does every exponentiation of a workload, and GMP does the rest.
    """
    return Implementation(_OWN, 1, {"function": function})
