"""Live progress of `rsa-lab reproduce`: a bar on a terminal, and a line now and then in a log."""

import contextlib
import csv
import sys
import time
from pathlib import Path

from tqdm import tqdm

_LOG_EVERY_SECONDS = 20


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def seconds_left(expected: float, elapsed: float, cells_done: float) -> float:
    """Trust the expectation at first; as it runs out, the pace of the notebook's cells."""
    share = max(cells_done, 0.05)
    by_pace = elapsed * (1 - share) / share
    trust = min(1.0, elapsed / expected) ** 3 if expected else 1.0
    return (1 - trust) * max(expected - elapsed, 0) + trust * min(by_pace, max(expected, elapsed))


class Progress:
    """One notebook's progress. `later` is the time expected of the notebooks after it."""

    def __init__(self, name: str, samples: Path, expected: float, later: float) -> None:
        self._name, self._samples, self._expected, self._later = name, samples, expected, later
        self._start, self._next_line = time.monotonic(), 0.0
        layout = "{percentage:3.0f}% |{bar:16}| {desc}"
        self._bar = tqdm(total=1, bar_format=layout, leave=False, disable=None, file=sys.stdout)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def show(self, cells_done: float) -> None:
        if self.elapsed < self._next_line:
            return
        left = seconds_left(self._expected, self.elapsed, cells_done)
        line = f"{self._name}: about {duration(left + self._later)} remaining{self._latest_cell()}"
        if self._bar.disable:
            print(line, flush=True)
        else:
            self._bar.n = self.elapsed / (self.elapsed + left + 1e-9)
            self._bar.set_description_str(line)
        self._next_line = self.elapsed + (_LOG_EVERY_SECONDS if self._bar.disable else 1)

    def close(self) -> None:
        self._bar.close()

    def _latest_cell(self) -> str:
        with contextlib.suppress(OSError, IndexError, ValueError):
            line = self._samples.read_bytes().split(b"\n")[1:][-2].decode()
            sweep, row, implementation, *_ = next(csv.reader([line]))
            return f"; at {sweep} {row.replace(';', ' ')} {implementation}"
        return ""
