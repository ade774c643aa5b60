"""A trial, and the host on whose clock it is timed and checked."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rsa_lab.arithmetic.cuda.runtime.device import Device
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments.measure.control import control_seconds, cores_given
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.machine import has_card
from rsa_lab.experiments.store.samples import TOTAL, Sample
from rsa_lab.resources import physical_cores, usable_cpus

EMULATED = "emulated: checked, not timed"
SIMULATED = "ran on Numba's CUDA simulator: checked, not timed"
_SIMULATORS = re.compile(r"(cuda|teaching\.gpu)\.simulator")
CROWDED = "more workers than cores"
TIMED_ONCE = "timed once"
GENERIC_GMP = "GMP ran its generic routines, not ones tuned for this CPU"


@dataclass(frozen=True)
class Trial:
    """What a workload returns: the call to time, with its inputs ready, and how to check it."""

    call: Callable[[], Any]
    check: Callable[[Any], bool]
    """Given each result, outside the timer. Anything but true, or all true, stops the notebook."""
    warm_up: Callable[[], object] | None = None
    """A cheap call that loads the same kernels. Without one, the first call is not timed."""
    workers: int | None = None
    """Threads times ranks, if that is not the back end's thread count."""
    cores: int | None = None
    """How many physical cores the workers have, if they run beyond this machine."""
    note: str = ""
    uses_gmp: bool = False
    """For work on gmpy2 in a column that is not on `on_gmp`."""


@dataclass(frozen=True)
class Timed:
    """What a call returns to report parts of its time, or all of it, by its own clock."""

    result: Any
    seconds: float | None = None
    parts: Mapping[str, float] = field(default_factory=dict)


class EmptyCell(Exception):
    """Raised by a workload or its call to leave the cell empty. The message is the reason."""


class WrongResult(RuntimeError):
    """A call returned something that its check refused."""


Workload = Callable[..., Trial | AbstractContextManager[Trial]]


@dataclass
class Host:
    """The machine as a run meets it. Tests pass an invented one, with a clock of their own."""

    cores: int = field(default_factory=usable_cpus)
    physical_cores: int = field(default_factory=physical_cores)

    def has_gpu(self) -> bool:
        return has_card()

    def backend(self, way: Implementation) -> Backend:
        return way.backend()

    def emulates(self, way: Implementation) -> bool:
        return way.emulated

    def now(self) -> float:
        return time.perf_counter()

    def control_seconds(self) -> float:
        return control_seconds()

    def cores_given(self, threads: int) -> float:
        return cores_given(threads)

    def time(self, cell: Sample, trial: Trial, calls: int) -> dict[str, float]:
        """Seconds per call for each part, and last for the whole. Every result is checked.

        A simulator's time says nothing of a card's, so a call that used one raises EmptyCell.
        """
        with simulations() as simulated:
            start = self.now()
            results = [trial.call() for _ in range(calls)]
            each = (self.now() - start) / calls
        times: dict[str, float] = {}
        for result in results:
            timed = result if isinstance(result, Timed) else Timed(result)
            if not _passes(trial.check, timed.result):
                kind = type(timed.result).__name__
                raise WrongResult(f"{cell.name} gave a wrong result, of type {kind}")
            total = each if timed.seconds is None else timed.seconds
            for part, seconds in {**timed.parts, TOTAL: total}.items():
                times[part] = times.get(part, 0) + seconds / calls
        if simulated:
            raise EmptyCell(simulated.pop())
        return times


@contextmanager
def simulations() -> Iterator[set[str]]:
    """Afterwards the set holds SIMULATED or EMULATED if a kernel was launched on no real card.

    Numba's simulator and the lessons' run each CUDA thread as a Python thread of their own class.
    So it is enough to look at each new thread once, which costs other work nothing.
    """
    found: set[str] = set()
    profiler, launches = threading.getprofile(), Device.emulated_launches

    def on_new_thread(*event: Any) -> None:
        if _SIMULATORS.search(type(threading.current_thread()).__module__):
            found.add(SIMULATED)
        sys.setprofile(profiler)
        if profiler:
            profiler(*event)

    threading.setprofile(on_new_thread)
    try:
        yield found
    finally:
        threading.setprofile(profiler)
    if Device.emulated_launches > launches:
        found.add(EMULATED)


def _passes(check: Callable[[Any], Any], result: Any) -> bool:
    """Python would take NotImplemented for true, and likewise a list of False."""
    if (verdict := check(result)) is NotImplemented:  # From `expected.__eq__`, for another type.
        verdict = getattr(check, "__self__", verdict) == result
    verdict = [*verdict] if isinstance(verdict, Iterator) else verdict
    return bool(np.size(verdict) and np.all(verdict))
