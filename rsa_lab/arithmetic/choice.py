"""From the `backend=` and `threads=` arguments to a back end, and a method, for a job.

GMP is always ready, whereas our kernels must be loaded, and the first time compiled. So jobs go to
GMP until together they have cost that wait. Whatever the caller does next, waiting has then cost
at most twice what foresight would have.
"""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import TypeVar

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.costs import call_seconds
from rsa_lab.arithmetic.cuda import CudaBackend, SelfCheckFailed
from rsa_lab.arithmetic.cuda.runtime.driver import CudaError
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.job import MAX_WINDOW_BITS, Job
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.probe import settle_rates
from rsa_lab.arithmetic.ring import Backend, Choice
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from rsa_lab.errors import BackendUnavailable, without_compiler
from rsa_lab.resources import default_threads

T = TypeVar("T")

_BACKENDS: dict[str, Callable[[int], Backend]] = {
    kind.name: kind for kind in (CpuBackend, CudaBackend, GmpBackend, TextbookBackend)
}
BACKEND_NAMES = ("auto", *_BACKENDS)
RETRY_SECONDS = 60.0
"""How long `auto` leaves a back end alone after it was unavailable."""

_FAULTS = SelfCheckFailed, CudaError
FAILURES = BackendUnavailable, ImportError, MemoryError, *_FAULTS

_seconds_waited: defaultdict[object, float] = defaultdict(float)
"""For each back end or method, the time that jobs have spent elsewhere while it was not loaded."""
_resting_until: dict[str, float] = {}


def choose_backend(backend: str | Backend, threads: int | None, job: Job) -> Backend:
    """The back end of that name, or for "auto" the fastest for `job`.

    An experiment may pass a Backend with its knobs set; that is returned as it is.
    """
    if isinstance(backend, Backend):
        return backend
    check_name(backend)
    threads = thread_count(threads)
    return fastest(job, threads).backend if backend == "auto" else named(backend, threads)


def check_name(backend: object) -> None:
    if backend not in BACKEND_NAMES:
        raise ValueError(f"unknown backend {backend!r}: choose from {', '.join(BACKEND_NAMES)}")


def with_window(backend: str | Backend, threads: int | None, window: int) -> Backend:
    """That back end, held to a window. "auto" is always `cpu`, so that windows can be compared."""
    wanted = f"window must be None or an integer from 1 to {MAX_WINDOW_BITS}, not {window!r}"
    if isinstance(window, bool) or not isinstance(window, Integral):
        raise TypeError(wanted)
    if not 1 <= window <= MAX_WINDOW_BITS:
        raise ValueError(wanted)
    if not isinstance(backend, Backend):
        check_name(backend)
        backend = named("cpu" if backend == "auto" else backend, thread_count(threads))
    if isinstance(backend, GmpBackend):
        raise ValueError("GMP chooses its own window; use backend='cpu', 'cuda' or 'textbook'")
    return replace(backend, window=int(window))


def as_chosen(
    backend: str | Backend, threads: int | None, job: Job, work: Callable[[Choice], T]
) -> T:
    """work(the choice of a back end and a method), for work that is exactly this job.

    If `auto`'s choice is unavailable, the next best begins anew.
    """
    while backend == "auto":
        chosen = fastest(job, thread_count(threads))
        try:
            return work(chosen)
        except FAILURES as error:
            rest_or_raise(chosen.backend, error)
    try:
        return work(choose_backend(backend, threads, job).cheapest(job))
    except ImportError as error:
        raise without_compiler(error) from error


def on_backend(
    backend: str | Backend, threads: int | None, job: Job, work: Callable[[Backend], T]
) -> T:
    """work(the chosen back end), for work of many steps, of which the job is only a forecast."""
    if backend == "auto":
        return as_chosen(backend, threads, job, lambda chosen: work(chosen.backend))
    try:
        return work(choose_backend(backend, threads, job))
    except ImportError as error:
        raise without_compiler(error) from error


def thread_count(threads: int | None) -> int:
    threads = default_threads() if threads is None else as_integer(threads, "threads")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return threads


@lru_cache
def named(name: str, threads: int) -> Backend:
    return _BACKENDS[name](threads)


def fastest(job: Job, threads: int) -> Choice:
    """The cheapest method of all the back ends, among those whose loading has been repaid."""
    best = named("gmp", threads).cheapest(job)
    if best.seconds < call_seconds(job):
        return best
    for rival in named("cpu", threads), named("cuda", threads):
        if rival.name in _resting_until and time.monotonic() < _resting_until[rival.name]:
            continue
        try:
            asking = rival.asking_seconds()
            if not (_repaid(rival.name, asking, best.seconds) and rival.suits_auto()):
                continue
            if (offer := rival.cheapest(job)).method is None:
                continue
            load = offer.method.load_seconds(job, rival)
            if settle_rates(offer, best.seconds - load) | settle_rates(best, best.seconds):
                best, offer = best.backend.cheapest(job), rival.cheapest(job)
            if (gain := best.seconds - offer.seconds) > 0 and _repaid(offer.method, load, gain):
                best = offer
        except FAILURES as error:
            rest_or_raise(rival, error)
    return best


def _repaid(waiting_for: object, wait: float, seconds: float) -> bool:
    if wait:
        _seconds_waited[waiting_for] += seconds
    return not wait or _seconds_waited[waiting_for] >= wait


def rest_or_raise(backend: Backend, error: Exception) -> None:
    """Have `auto` leave alone, for a while, a back end that raised one of FAILURES.

    GMP is the last resort, so its error stands.
    """
    if backend.name == "gmp":
        raise error
    if isinstance(error, _FAULTS):
        warnings.warn(f"auto goes on without {backend.name}: {error}", RuntimeWarning, stacklevel=2)
    _resting_until[backend.name] = time.monotonic() + RETRY_SECONDS
