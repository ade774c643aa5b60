"""A sweep: timing implementations along some axes, and the columns drawn from the timings."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, product

import pandas as pd
from tqdm import tqdm

from rsa_lab.experiments.measure.columns import IMPLEMENTATION, Column, from_samples
from rsa_lab.experiments.measure.control import Control
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.timing import Cell, Workload
from rsa_lab.experiments.store.samples import TOTAL, Label, Sample, SampleLog, format_row

UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True, repr=False)
class Sweep:
    """`sweep["gpu"]` is a column of median seconds. The other methods narrow what it holds."""

    name: str
    implementations: tuple[str, ...]
    samples: Sequence[Sample]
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

    @cached_property
    def seconds(self) -> Column:
        """All the cells as one column, whose last axis is "implementation"."""
        column = from_samples(self.samples, self.name, self._part, self._statistic)
        return column.at(**self._labels) if self._labels else column

    def __getitem__(self, implementation: str) -> Column:
        if implementation not in self.implementations:
            raise KeyError(f"{implementation!r} is none of {', '.join(self.implementations)}")
        return self.seconds.at(**{IMPLEMENTATION: implementation})

    def columns(self, unit: str = "s") -> dict[str, Column]:
        """A column for each implementation, in "s", "ms", "us" or "ns"."""
        return {name: self[name] * UNITS[unit] for name in self.implementations}

    @property
    def frame(self) -> pd.DataFrame:
        """Seconds, with a column for each implementation and NaN where a cell is empty."""
        return pd.DataFrame({name: self[name].series for name in self.implementations})

    def __repr__(self) -> str:
        return f"{self.name}, in seconds\n{self.frame!r}"


def measure_sweep(
    name: str,
    implementations: Mapping[str, Implementation | Workload],
    axes: Mapping[str, Iterable[Label]],
    *,
    repeats: int,
    workload: Workload | None = None,
    across_rows: bool = False,
    log: SampleLog | None = None,
    control: Control | None = None,
    note: str = "",
    needs_gpu: bool = False,
    progress: bool = False,
) -> Sweep:
    """Time what `log` lacks of each implementation at every combination of the axes' labels.

    The cells of a row take turns, so that drift touches all alike; with `across_rows`, all do.
    With `needs_gpu`, a cell that the GPU fails raises in place of staying empty.
    """
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    labels = (dict.fromkeys(values) for values in axes.values())
    rows = [dict(zip(axes, row, strict=True)) for row in product(*labels)]
    if not rows:
        raise ValueError(f"sweep {name!r} has an axis with no labels")
    log = log or SampleLog()
    groups = [rows] if across_rows else [[row] for row in rows]
    for group in tqdm(groups, name, leave=False, file=sys.stdout, disable=not progress, delay=1):
        with ExitStack() as held:
            cells = []
            for row, (label, way) in product(group, implementations.items()):
                blank = Sample(name, format_row(row), label, note=note)
                cells.append(cell := Cell(log, blank, repeats, needs_gpu=needs_gpu))
                if not cell.finished:
                    cell.prepare(way, workload, held, row)
            _take_turns(cells, control)
    return Sweep(name, tuple(implementations), [s for s in log.samples if s.sweep == name])


def _take_turns(cells: list[Cell], control: Control | None) -> None:
    """Rounds go abc, cba, bca, bac, ..., so that no cell always leads, or follows the same one."""
    for turn in count():
        waiting = [cell for cell in cells if not cell.finished][:: -1 if turn % 2 else 1]
        if not waiting:
            return
        first = turn // 2 % len(waiting)
        for cell in waiting[first:] + waiting[:first]:
            if control and cell.has_its_cores:  # A crowd of idle ranks would slow the control job.
                control.time_if_due()
            cell.take_sample()
