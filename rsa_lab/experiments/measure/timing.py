"""Checked timing of one cell of a sweep."""

import inspect
import math
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any

from rsa_lab.arithmetic.cuda.rns.method import TensorCoresUnfit
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.measure.gmp_build import describe_gmp
from rsa_lab.experiments.measure.implementations import Implementation, on_function
from rsa_lab.experiments.measure.own_function import OwnBackend
from rsa_lab.experiments.store.samples import (
    NOTE_SEPARATOR,
    TOTAL,
    Sample,
    SampleLog,
)
from rsa_lab.resources import physical_cores

ONCE_OVER_SECONDS = 20.0
LOOP_UNDER_SECONDS = 0.004
MOST_CALLS = 100
EMULATED = "emulated: checked, not timed"
CROWDED = "more workers than cores"
GENERIC_GMP = "GMP ran its generic routines, not ones tuned for this CPU"


@dataclass(frozen=True)
class Trial:
    """What a workload returns: the call to time, with its inputs ready, and how to check it."""

    call: Callable[[], Any]
    check: Callable[[Any], bool]
    """Given each result, outside the timer. Anything but true stops the notebook."""
    warm_up: Callable[[], object] | None = None
    """A cheap call that loads the same kernels. Without one, the first call is not timed."""
    workers: int | None = None
    """Threads times ranks, if that is not the back end's thread count."""
    cores: int | None = None
    """How many physical cores the workers have, if they run beyond this machine."""
    note: str = ""
    uses_gmp: bool = False
    """For work on gmpy2 in a column that is neither on `on_gmp` nor named after GMP."""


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
_LEAVES_EMPTY = (EmptyCell, BackendUnavailable, MemoryError)


class Cell:
    """One implementation at one row of a sweep."""

    def __init__(self, log: SampleLog, blank: Sample, repeats: int, *, needs_gpu: bool) -> None:
        self._needs_gpu, self._on_gpu = needs_gpu, False
        self._log, self._blank, self._repeats = log, blank, repeats
        self._notes = [blank.note]
        self._calls, self._why_empty = 0, ""
        self._trial: Trial | None = None

    @property
    def finished(self) -> bool:
        taken = self._log.totals(self._blank)
        return len(taken) >= self._repeats or any(
            s.seconds is None or (s.seconds > ONCE_OVER_SECONDS and s.repeat == 0) for s in taken
        )

    @property
    def has_its_cores(self) -> bool:
        """Whether there is a call to time, with a core for each worker."""
        return self._trial is not None and CROWDED not in self._notes

    def prepare(
        self, way: Implementation | Workload, workload: Workload | None, held: ExitStack, row: Any
    ) -> None:
        """Build the trial and load its kernels."""
        backend = None
        if not isinstance(way, Implementation) and _is_power_function(way, row):
            way = on_function(way)
        try:
            if isinstance(way, Implementation):
                chosen = way.workload or workload
                if chosen is None:
                    raise TypeError(f"{self._name} needs a workload")
                self._on_gpu = way.name == "cuda"
                backend = way.backend()
                made, workers = chosen(backend, **row, **way.options), backend.threads
            else:
                made, workers = way(**row), 1
            trial = self._trial = made if isinstance(made, Trial) else held.enter_context(made)
            if isinstance(way, Implementation) and way.emulated:
                self._time(trial, 1)
                raise EmptyCell(EMULATED)
            if isinstance(backend, OwnBackend):
                _try_own_function(trial, backend)
            elif trial.warm_up:
                trial.warm_up()
            else:
                self._time(trial, 1)
        except _LEAVES_EMPTY as error:  # Logged at its turn, so that the rows stay in order.
            self._trial, self._why_empty = None, self._reason(error)
            return
        self._notes.append(trial.note)
        if (trial.workers or workers) > (trial.cores or physical_cores()):
            self._notes.append(CROWDED)
        on_gmp = isinstance(way, Implementation) and way.name == "gmp"
        uses_gmp = on_gmp or trial.uses_gmp or "gmp" in self._blank.implementation.lower()
        if uses_gmp and "generic" in describe_gmp():
            self._notes.append(GENERIC_GMP)

    def take_sample(self) -> None:
        if self._trial is None:
            self._leave_empty(self._why_empty)
            return
        try:
            times = self._time(self._trial, 1)
            if not self._calls:
                wanted = math.ceil(LOOP_UNDER_SECONDS / max(times[TOTAL], 1e-9))
                self._calls = min(wanted, MOST_CALLS)
            if self._calls > 1:  # Too short to time alone; that call has warmed the caches.
                times = self._time(self._trial, self._calls)
        except _LEAVES_EMPTY as error:
            self._leave_empty(self._reason(error))
            return
        repeat = len(self._log.totals(self._blank))
        once = repeat == 0 and (self._repeats == 1 or times[TOTAL] > ONCE_OVER_SECONDS)
        note = NOTE_SEPARATOR.join(filter(None, [*self._notes, "timed once" if once else ""]))
        sample = self._blank._replace(repeat=repeat, calls=self._calls, note=_one_line(note))
        self._log.add(
            [sample._replace(part=p, seconds=float(f"{s:.6g}")) for p, s in times.items()]
        )

    def _time(self, trial: Trial, calls: int) -> dict[str, float]:
        """Seconds per call for each part, and last for the whole. Every result is checked."""
        start = time.perf_counter()
        results = [trial.call() for _ in range(calls)]
        each = (time.perf_counter() - start) / calls
        times: dict[str, float] = {}
        for result in results:
            timed = result if isinstance(result, Timed) else Timed(result)
            if not trial.check(timed.result):
                raise WrongResult(f"{self._name} gave a wrong result")
            total = each if timed.seconds is None else timed.seconds
            for part, seconds in {**timed.parts, TOTAL: total}.items():
                times[part] = times.get(part, 0) + seconds / calls
        return times

    def _reason(self, error: BaseException) -> str:
        """Why the cell is empty; but a failure of a required GPU is raised."""
        reason = str(error)
        if isinstance(error, BackendUnavailable):
            reason = reason.partition("; ")[0]  # The cause; `rsa-lab doctor` gives the cure.
        elif isinstance(error, MemoryError):
            reason = f"out of memory: {reason}".removesuffix(": ")
        failures = (BackendUnavailable, MemoryError) if self._on_gpu else BackendUnavailable
        if (
            self._needs_gpu
            and isinstance(error, failures)
            and not isinstance(error, TensorCoresUnfit)
        ):
            cause = str(error) or reason
            raise BackendUnavailable(f"cuda is required, but {self._name} failed: {cause}")
        return reason

    def _leave_empty(self, reason: str) -> None:
        repeat = len(self._log.totals(self._blank))
        self._log.add([self._blank._replace(repeat=repeat, note=_one_line(reason))])

    @property
    def _name(self) -> str:
        return f"{self._blank.implementation} in sweep {self._blank.sweep!r} at {self._blank.row}"


def _is_power_function(function: Callable[..., Any], row: Mapping[str, Any]) -> bool:
    """Whether it takes (bases, exponent, modulus), where a maker of trials takes the row."""
    try:
        takes = inspect.signature(function)
    except ValueError:  # Compiled, as gmpy2.powmod is.
        return True

    def accepts(*arguments: Any, **keywords: Any) -> bool:
        try:
            takes.bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    return accepts(2, 3, 5) and not accepts(**row)


def _try_own_function(trial: Trial, backend: OwnBackend) -> None:
    """Without this, a workload that never calls the function would show GMP's time as its own."""
    trial.call()
    if not backend.power.used:
        raise EmptyCell("this work has no exponentiation for your function")


def _one_line(text: str) -> str:
    return " ".join(text.split())
