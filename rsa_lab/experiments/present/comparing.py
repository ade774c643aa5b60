"""Runs side by side: where they did like work, and which was faster at it."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rsa_lab.experiments.measure.columns import Column, Entry, Recipe, from_samples, sweeps_in
from rsa_lab.experiments.measure.rounds import BUSY
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.present.saved import ALTERED, Result
from rsa_lab.experiments.present.vocabulary import spelled
from rsa_lab.experiments.store.samples import TOTAL, parse_row

_NOTICEABLE = 1.1
"""Runs do not take turns, and a machine's speed drifts by about this much."""


@dataclass(frozen=True)
class Comparison:
    """One notebook's result in a later run, against its result in the first."""

    first: Result
    later: Result

    @cached_property
    def obstacle(self) -> str:
        """Why no timing of the one can be divided by any of the other; or ""."""
        results = self.first, self.later
        if any(result.stale or result.record["status"] == ALTERED for result in results):
            return "some results are stale or were edited"
        if self._know_their_work:
            return ""
        # Formats 1 and 2 do not say which parameters a workload read, so any may have mattered.
        unlike = [
            name
            for name in self.differences
            if not all(_is_rows_or_repeats(r, name) for r in results)
        ]
        return f"the runs differ in {', '.join(unlike)}" if unlike else ""

    @property
    def differences(self) -> list[str]:
        """The parameters that are not the same in both."""
        ours, theirs = self.first.record["parameters"], self.later.record["parameters"]
        return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]

    def speeds(self, first: Column, later: Column) -> tuple[Column, str]:
        """How many times as fast the later run was, row by row; and why any rows lack that.

        A speed-up or a share says nothing of a machine's speed, and gives no rows.
        """
        power, entries, why = _power_of_time(first.recipe), {}, ""
        comparable = power in (1, -1) and power == _power_of_time(later.recipe)
        for key in first.entries if comparable else ():
            ours, theirs = first.entries[key], later.entries.get(key, Entry())
            if not (ours.cells and theirs.cells and ours.low > 0 and theirs.low > 0):
                continue
            if self._like_work(ours, theirs):
                above, below = (ours, theirs) if power == 1 else (theirs, ours)
                entries[key] = Entry(
                    above.value / below.value, above.low / below.high, above.high / below.low
                )
            else:
                why = self.obstacle or "the runs timed different work"
        return Column(first.axes, entries, []), why

    def outcome(self, first: str, later: str) -> str:
        """Which run was faster at what, in a few sentences that call the runs by these names."""
        if self.obstacle:
            return f"Speeds are not compared, since {self.obstacle}."
        jobs = dict(self._jobs())
        if not jobs:
            return "Speeds are not compared, since the runs timed no like work on free cores."

        typical = statistics.median(jobs.values())
        best, worst = max(jobs, key=jobs.__getitem__), min(jobs, key=jobs.__getitem__)
        if len(jobs) == 1:
            text = f"At {best}, {later} was {_times(typical)} as fast as {first}."
        else:
            text = (
                f"In {len(jobs)} jobs, {later} was typically {_times(typical)} as fast as {first}."
            )
        if _times(jobs[best]) != _times(jobs[worst]):
            text += (
                f" It did best at {best}, with {_times(jobs[best])}, "
                f"and worst at {worst}, with {_times(jobs[worst])}."
            )
        if 1 / _NOTICEABLE < typical < _NOTICEABLE:
            return f"The two were about as fast. {text}"
        return f"{later if typical > 1 else first} was the faster. {text}"

    @property
    def _know_their_work(self) -> bool:
        return bool(min(self.first.record["format"], self.later.record["format"]) > 2)

    def _jobs(self) -> Iterator[tuple[str, float]]:
        """Each implementation of each sweep in words, with its median speed over the rows."""
        for sweep in dict.fromkeys(sample.sweep for sample in self.first.samples):
            ours, theirs = (
                from_samples(result.samples, sweep, TOTAL, "median")
                for result in (self.first, self.later)
            )
            speeds = defaultdict(list)
            for key, entry in self.speeds(ours, theirs)[0].entries.items():
                if not {CROWDED, BUSY} & {*ours.entries[key].notes, *theirs.entries[key].notes}:
                    speeds[str(key[-1])].append(entry.value)
            for implementation, values in speeds.items():
                yield f"{spelled(sweep)} ({spelled(implementation)})", statistics.median(values)

    def _like_work(self, ours: Entry, theirs: Entry) -> bool:
        """Whether the same rows of the same sweeps lie behind both, with the same inputs."""
        if self.obstacle or ours.cells != theirs.cells:
            return False
        records = [result.record["timed"] for result in (self.first, self.later)]
        for sweep, _, implementation in ours.cells if self._know_their_work else ():
            work = {timed.get(sweep, {}).get("work", {}).get(implementation) for timed in records}
            if len(work) > 1 or None in work:
                return False
        return True


def _times(speed: float) -> str:
    return f"{speed:,.0f} times" if speed >= 100 else f"{speed:.3g} times"


def _is_rows_or_repeats(result: Result, parameter: str) -> bool:
    """Whether a parameter only says how often to time, or lists rows of the run's sweeps."""
    value = result.record["parameters"].get(parameter)
    if not isinstance(value, list):
        return parameter.rpartition("_")[2] == "repeats"
    rows = {sample.row for sample in result.samples}
    labels = [label for row in rows for label in parse_row(row).values()]
    return all(item in labels for item in value)


def _power_of_time(recipe: Recipe) -> int | None:
    """1 for a time, -1 for a rate, 0 for a ratio of times or a constant; None for a mixture."""
    match recipe:
        case ["samples", *_]:
            return 1
        case ["*" | "/" as sign, left, right]:
            a, b = _power_of_time(left), _power_of_time(right)
            return None if a is None or b is None else a + b if sign == "*" else a - b
        case ["stack", _, labelled]:
            parts = [part for _, part in labelled]
        case _:
            parts = recipe[1:]
    powers = {_power_of_time(part) for part in parts if sweeps_in(part)} or {0}
    return powers.pop() if len(powers) == 1 else None
