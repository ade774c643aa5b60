"""A sweep: timing implementations along some axes, and the columns drawn from the timings."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count, product

import numpy as np
import pandas as pd
from tqdm import tqdm

from rsa_lab.experiments.measure.columns import IMPLEMENTATION, Column, Source, from_samples
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.timer import Rig, Timer
from rsa_lab.experiments.measure.timing import Workload
from rsa_lab.experiments.store.samples import TOTAL, Label, Sample, SampleLog, format_row

UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True, repr=False)
class Sweep:
    """`sweep["gpu"]` is a column of median seconds. The other methods narrow what it holds."""

    name: str
    implementations: tuple[str, ...]
    source: Source = field(compare=False)
    _part: str = TOTAL
    _statistic: str | int = "median"
    _labels: dict[str, Label] = field(default_factory=dict)

    def at(self, **labels: Label) -> "Sweep":
        """Only the rows with these labels."""
        return replace(self, _labels={**self._labels, **labels})

    def part(self, name: str) -> "Sweep":
        """One of the parts that the calls reported, in place of the whole."""
        return replace(self, _part=name)

    def mean(self) -> "Sweep":
        """The mean of the repeats, in place of their median."""
        return replace(self, _statistic="mean")

    def repeat(self, number: int) -> "Sweep":
        """A single repeat, counted from 0."""
        return replace(self, _statistic=number)

    @property
    def samples(self) -> list[Sample]:
        self.source.read = True
        return self.source.samples

    @property
    def seconds(self) -> Column:
        """All the cells as one column, whose last axis is "implementation"."""
        column = from_samples(self.source.samples, self.name, self._part, self._statistic)
        column = replace(column, sources=frozenset([self.source]))
        return column.at(**self._labels) if self._labels else column

    def __getitem__(self, implementation: str) -> Column:
        if implementation not in self.implementations:
            raise KeyError(f"{implementation!r} is none of {', '.join(self.implementations)}")
        return self.seconds.at(**{IMPLEMENTATION: implementation})

    def columns(self, unit: str = "s") -> dict[str, Column]:
        """A column for each implementation, in "s", "ms", "us" or "ns"."""
        seconds = self.seconds
        return {n: seconds.at(**{IMPLEMENTATION: n}) * UNITS[unit] for n in self.implementations}

    @property
    def frame(self) -> pd.DataFrame:
        """Seconds, with a column for each implementation and NaN where a cell is empty."""
        return pd.DataFrame({name: self[name].series for name in self.implementations})

    def __repr__(self) -> str:
        shown = replace(self, source=replace(self.source))  # Looking reads nothing out of it.
        return f"{self.name}, in seconds\n{shown.frame!r}"


@dataclass(frozen=True)
class Plan:
    """What a sweep times: each implementation at each row, which is a label on every axis.

    The cells of a row take turns, which pairs their timings; with `across_rows`, all cells do.
    """

    name: str
    implementations: Mapping[str, Implementation | Workload]
    rows: Mapping[str, Mapping[str, Label]]
    """By their text in samples.csv."""
    repeats: int
    workload: Workload | None = None
    across_rows: bool = False

    def __post_init__(self) -> None:
        if self.repeats < 1:
            raise ValueError(f"repeats must be at least 1, not {self.repeats}")
        if not self.rows:
            raise ValueError(f"sweep {self.name!r} has an axis with no labels")

    def prepare(self, timer: Timer, held: ExitStack) -> None:
        way, row = self.implementations[timer.blank.implementation], self.rows[timer.blank.row]
        timer.prepare(way, self.workload, held, row)

    def measure(
        self,
        rig: Rig,
        log: SampleLog,
        *,
        progress: bool = False,
        before_round: Callable[[], None] = lambda: None,
    ) -> None:
        """Time what `log` lacks."""
        groups = [[*self.rows]] if self.across_rows else [[row] for row in self.rows]
        bar = tqdm(groups, self.name, leave=False, file=sys.stdout, disable=not progress, delay=1)
        for rows in bar:
            blanks = (Sample(self.name, *cell) for cell in product(rows, self.implementations))
            timers = [Timer(rig, blank, self.repeats) for blank in blanks]
            with ExitStack() as held:
                for timer in timers:
                    if not timer.has_finished(log):
                        self.prepare(timer, held)
                for turn in count():
                    if not (timers := [each for each in timers if not each.has_finished(log)]):
                        break
                    before_round()
                    rig.take_round(timers, turn, log)


def rows_of(axes: Mapping[str, Iterable[Label] | Label]) -> dict[str, dict[str, Label]]:
    """Every combination of the axes' labels, the first slowest. An axis may be a single label."""
    labels = (
        dict.fromkeys(x.item() if isinstance(x, np.generic) else x for x in one_or_several(values))
        for values in axes.values()
    )
    rows = (dict(zip(axes, row, strict=True)) for row in product(*labels))
    return {format_row(row): row for row in rows}


def one_or_several(labels: Iterable[Label] | Label) -> Iterable[Label]:
    return labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]


def measure_sweep(
    name: str,
    implementations: Mapping[str, Implementation | Workload],
    axes: Mapping[str, Iterable[Label]],
    *,
    repeats: int,
    workload: Workload | None = None,
    across_rows: bool = False,
) -> Sweep:
    """A sweep that belongs to no run, and is stored nowhere."""
    log = SampleLog()
    Plan(name, implementations, rows_of(axes), repeats, workload, across_rows).measure(Rig(), log)
    return Sweep(name, tuple(implementations), Source(name, log.samples))
