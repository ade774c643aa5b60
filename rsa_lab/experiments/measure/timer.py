"""Taking samples: a timer for each cell of a sweep, and the rig on which timers take turns."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from rsa_lab.arithmetic.cuda.rns.method import TensorCoresUnfit
from rsa_lab.arithmetic.gmp.tuning import gmp_is_generic, tune_gmp
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.measure.implementations import Implementation, on_function
from rsa_lab.experiments.measure.machine import naming_a_missing_card
from rsa_lab.experiments.measure.own_function import OwnBackend
from rsa_lab.experiments.measure.timing import (
    CROWDED,
    EMULATED,
    GENERIC_GMP,
    TIMED_ONCE,
    EmptyCell,
    Host,
    Trial,
    Workload,
)
from rsa_lab.experiments.store.anonymous import without_names
from rsa_lab.experiments.store.samples import NOTE_SEPARATOR, TOTAL, Sample, SampleLog

ONCE_OVER_SECONDS = 20.0
LOOP_UNDER_SECONDS = 0.004
MOST_CALLS = 100
_DRIFT_EVERY_SECONDS = 1.0
_CONTROL_LASTS_SECONDS = 0.1
_LEAVES_EMPTY = (EmptyCell, BackendUnavailable, MemoryError)


@dataclass
class Rig:
    """What all the timings of a run share."""

    host: Host = field(default_factory=Host)
    note: str = ""
    needs_gpu: bool = False
    """Whether a cell that the GPU fails raises, in place of staying empty."""
    drift: list[float] | None = None
    """The control job's times, about one a second. Without this list no control is run."""
    rounds: int = 0
    """How many have been numbered so far."""
    _drift_due: float = -math.inf

    def take_round(self, timers: Sequence["Timer"], turn: int, log: SampleLog) -> None:
        """Turns go abc, cba, bca, bac, ..., so that no cell always leads, or follows one other."""
        ordered, first = [*timers][:: -1 if turn % 2 else 1], turn // 2 % len(timers)
        number, self.rounds = self.rounds, self.rounds + 1
        given: dict[int, tuple[float, float]] = {}
        for timer in ordered[first:] + ordered[:first]:
            cores = self._control(timer, given) if timer.has_its_cores else None
            log.add(timer.sample(len(log.totals(timer.blank)), number, cores))

    def _control(self, timer: "Timer", given: dict[int, tuple[float, float]]) -> float | None:
        """The cores that the timer's workers would get now. `given` has this round's findings."""
        host = self.host
        if self.drift is None:
            return None
        if host.now() >= self._drift_due:
            self.drift.append(float(f"{host.control_seconds():.4g}"))
            self._drift_due = host.now() + _DRIFT_EVERY_SECONDS
        if not 1 < timer.workers <= host.physical_cores:
            return None
        cores, until = given.get(timer.workers, (0, -math.inf))
        if host.now() > until:
            cores = round(host.cores_given(timer.workers), 2)
            given[timer.workers] = cores, host.now() + _CONTROL_LASTS_SECONDS
        return cores


class Timer:
    """Times one implementation at one row of a sweep. `blank` names that cell."""

    def __init__(self, rig: Rig, blank: Sample, repeats: int) -> None:
        self._rig, self.blank, self._repeats = rig, blank, repeats
        self._notes, self._on_gpu = [rig.note], False
        self._calls, self.workers, self.why_empty = 0, 1, ""
        self._trial: Trial | None = None

    def has_finished(self, log: SampleLog) -> bool:
        taken = log.totals(self.blank)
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
        tune_gmp()
        if not isinstance(way, Implementation) and _is_power_function(way, row):
            way = on_function(way)
        try:
            with naming_a_missing_card():
                self._prepare(way, workload, held, row)
        except _LEAVES_EMPTY as error:  # Logged at its turn, so that the rows stay in order.
            self._leave_empty(error)

    def _prepare(
        self, way: Implementation | Workload, workload: Workload | None, held: ExitStack, row: Any
    ) -> None:
        backend, host = None, self._rig.host
        if isinstance(way, Implementation):
            chosen = way.workload or workload
            if chosen is None:
                raise TypeError(f"{self.blank.name} needs a workload")
            self._on_gpu = way.name == "cuda"
            backend = host.backend(way)
            made, workers = chosen(backend, **row, **way.options), backend.threads
        else:
            made, workers = way(**row), 1
        trial = self._trial = made if isinstance(made, Trial) else held.enter_context(made)
        if isinstance(way, Implementation) and host.emulates(way):
            host.time(self.blank, trial, 1)
            raise EmptyCell(EMULATED)
        if isinstance(backend, OwnBackend):
            _try_own_function(trial, backend)
        elif trial.warm_up:
            trial.warm_up()
        else:
            host.time(self.blank, trial, 1)
        self.workers = trial.workers or workers
        self._notes.append(trial.note)
        if self.workers > (trial.cores or host.physical_cores):
            self._notes.append(CROWDED)
        on_gmp = isinstance(way, Implementation) and way.name == "gmp"
        if (on_gmp or trial.uses_gmp) and gmp_is_generic():
            self._notes.append(GENERIC_GMP)

    def sample(self, repeat: int, round: int, cores: float | None) -> list[Sample]:
        """One timing, as a sample for each of its parts; or one sample that says why not."""
        sample = self.blank._replace(repeat=repeat, round=round, workers=self.workers, cores=cores)
        try:
            with naming_a_missing_card():
                times = self._time(self._trial) if self._trial else {}
        except _LEAVES_EMPTY as error:
            self._leave_empty(error)
        if not self._trial:
            return [sample._replace(note=self.why_empty)]
        once = repeat == 0 and (self._repeats == 1 or times[TOTAL] > ONCE_OVER_SECONDS)
        note = NOTE_SEPARATOR.join(filter(None, [*self._notes, TIMED_ONCE * once]))
        sample = sample._replace(calls=self._calls, note=" ".join(note.split()))
        return [sample._replace(part=p, seconds=float(f"{s:.6g}")) for p, s in times.items()]

    def _time(self, trial: Trial) -> dict[str, float]:
        times = self._rig.host.time(self.blank, trial, 1)
        if not self._calls:
            wanted = math.ceil(LOOP_UNDER_SECONDS / max(times[TOTAL], 1e-9))
            self._calls = min(wanted, MOST_CALLS)
        if self._calls > 1:  # Too short to time alone; that call has warmed the caches.
            return self._rig.host.time(self.blank, trial, self._calls)
        return times

    def _leave_empty(self, error: BaseException) -> None:
        """Note why; but a failure of a required GPU is raised."""
        reason = str(error)
        if isinstance(error, BackendUnavailable):
            reason = reason.partition("; ")[0]  # The cause; `rsa-lab doctor` gives the cure.
        elif isinstance(error, MemoryError):
            reason = f"out of memory: {reason}".removesuffix(": ")
        failures = (BackendUnavailable, MemoryError) if self._on_gpu else BackendUnavailable
        if (
            self._rig.needs_gpu
            and isinstance(error, failures)
            and not isinstance(error, TensorCoresUnfit)
        ):
            cause = str(error) or reason
            raise BackendUnavailable(f"cuda is required, but {self.blank.name} failed: {cause}")
        self._trial, self.why_empty = None, " ".join(without_names(reason).split()) or "left empty"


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
