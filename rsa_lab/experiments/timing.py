"""Checked, interleaved timing of a sweep's cells."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from rsa_lab.arithmetic.threads import usable_cpus
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.implementations import Implementation
from rsa_lab.experiments.samples import NOTE_SEPARATOR, TOTAL, Label, Sample, SampleLog, format_row

ONCE_OVER_SECONDS = 20.0
LOOP_UNDER_SECONDS = 0.004
MOST_CALLS = 100
EMULATED = "emulated: checked, not timed"
CROWDED = "more workers than cores"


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
    """How many cores the workers have, if they run beyond this machine."""
    note: str = ""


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

    def __init__(self, log: SampleLog, blank: Sample, repeats: int) -> None:
        self._log, self._blank, self._repeats = log, blank, repeats
        self._notes = [blank.note]
        self._calls = 0
        self._trial: Trial | None = None

    @property
    def finished(self) -> bool:
        taken = self._log.totals(self._blank)
        return len(taken) >= self._repeats or any(
            s.seconds is None or (s.seconds > ONCE_OVER_SECONDS and s.repeat == 0) for s in taken
        )

    def prepare(
        self, way: Implementation | Workload, workload: Workload | None, held: ExitStack, row: Any
    ) -> None:
        """Build the trial and load its kernels."""
        try:
            if isinstance(way, Implementation):
                chosen = way.workload or workload
                if chosen is None:
                    raise TypeError(f"{self._name} needs a workload")
                backend = way.backend()
                made, workers = chosen(backend, **row, **way.options), backend.threads
            else:
                made, workers = way(**row), 1
            trial = self._trial = made if isinstance(made, Trial) else held.enter_context(made)
            if isinstance(way, Implementation) and way.emulated:
                self._time(trial, 1)
                raise EmptyCell(EMULATED)
            if trial.warm_up:
                trial.warm_up()
            else:
                self._time(trial, 1)
        except _LEAVES_EMPTY as error:
            self._leave_empty(error)
            return
        self._notes.append(trial.note)
        if (trial.workers or workers) > (trial.cores or usable_cpus()):
            self._notes.append(CROWDED)

    def take_sample(self) -> None:
        assert self._trial is not None
        try:
            times = self._time(self._trial, 1)
            if not self._calls:
                wanted = math.ceil(LOOP_UNDER_SECONDS / max(times[TOTAL], 1e-9))
                self._calls = min(wanted, MOST_CALLS)
            if self._calls > 1:  # Too short to time alone; that call has warmed the caches.
                times = self._time(self._trial, self._calls)
        except _LEAVES_EMPTY as error:
            self._leave_empty(error)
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

    def _leave_empty(self, error: BaseException) -> None:
        reason = str(error)
        if isinstance(error, BackendUnavailable):
            reason = reason.partition("; ")[0]  # The cause; `rsa-lab doctor` gives the cure.
        elif isinstance(error, MemoryError):
            reason = f"out of memory: {reason}".removesuffix(": ")
        repeat = len(self._log.totals(self._blank))
        self._log.add([self._blank._replace(repeat=repeat, note=_one_line(reason))])

    @property
    def _name(self) -> str:
        return f"{self._blank.implementation} in sweep {self._blank.sweep!r} at {self._blank.row}"


def measure_rows(
    log: SampleLog,
    blank: Sample,
    rows: Sequence[Mapping[str, Label]],
    implementations: Mapping[str, Implementation | Workload],
    workload: Workload | None,
    repeats: int,
) -> None:
    """Time what the log lacks of some rows. Their cells take turns, so drift touches all alike."""
    cells = []
    with ExitStack() as held:
        for row, name in product(rows, implementations):
            cell = Cell(log, blank._replace(row=format_row(row), implementation=name), repeats)
            cells.append(cell)
            if not cell.finished:
                cell.prepare(implementations[name], workload, held, row)
        while waiting := [cell for cell in cells if not cell.finished]:
            for cell in waiting:
                cell.take_sample()


def _one_line(text: str) -> str:
    return " ".join(text.split())
