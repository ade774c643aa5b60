"""The columns of a sweep: a back end with its knobs, and options for the workload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.cuda import CudaBackend, find_card
from rsa_lab.arithmetic.ring import Backend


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
        any_job = Job(bits=1, count=1)
        return replace(choose_backend(self.name, self.threads, any_job), **self.knobs)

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
