"""From the `backend=` and `threads=` arguments to a back end."""

from collections.abc import Callable
from functools import lru_cache

from rsa_lab.arithmetic.auto import fastest
from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.arithmetic.textbook import TextbookBackend
from rsa_lab.arithmetic.threads import usable_cpus

__all__ = ["BACKEND_NAMES", "Job", "choose_backend", "thread_count"]

_BACKENDS: dict[str, Callable[[int], Backend]] = {
    kind.name: kind for kind in (CpuBackend, CudaBackend, GmpBackend, TextbookBackend)
}
BACKEND_NAMES = ("auto", *_BACKENDS)


def choose_backend(backend: str | Backend, threads: int | None, job: Job) -> Backend:
    """The back end of that name, or for "auto" the fastest for `job`.

    An experiment may pass a Backend with its knobs set; that is returned as it is.
    """
    if isinstance(backend, Backend):
        return backend
    if backend not in BACKEND_NAMES:
        raise ValueError(f"unknown backend {backend!r}: choose from {', '.join(BACKEND_NAMES)}")
    threads = thread_count(threads)
    return _named(fastest(job, threads) if backend == "auto" else backend, threads)


def thread_count(threads: int | None) -> int:
    threads = usable_cpus() if threads is None else as_integer(threads, "threads")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return threads


@lru_cache
def _named(name: str, threads: int) -> Backend:
    return _BACKENDS[name](threads)
