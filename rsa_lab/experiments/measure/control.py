"""A fixed job, timed now and then through a notebook, that shows how steady the machine was."""

import statistics
import time
import timeit
from collections.abc import Sequence

import gmpy2

_EVERY_SECONDS = 1.0
_STRETCH = 5
_MODULUS = gmpy2.mpz(3) ** 969  # 1536 bits: about a millisecond.


class Control:
    """Appends the job's times to the list that it is given."""

    def __init__(self, seconds: list[float]) -> None:
        self.seconds = seconds
        self._due = 0.0

    def time_if_due(self) -> None:
        if time.monotonic() >= self._due:
            times = timeit.repeat(lambda: pow(5, _MODULUS - 2, _MODULUS), number=1, repeat=7)
            self.seconds.append(float(f"{statistics.median(times):.4g}"))
            self._due = time.monotonic() + _EVERY_SECONDS


def drift_of(seconds: Sequence[float]) -> float | None:
    """How much slower the slow stretches were than the fast ones, less a tenth at either end.

    A stretch is the mean of a few timings in a row. Briefer changes show in each cell's repeats.
    """
    if len(seconds) < 2 or min(seconds) <= 0:
        return None
    length = min(_STRETCH, len(seconds) // 2)
    means = [statistics.fmean(seconds[at : at + length]) for at in range(len(seconds) - length + 1)]
    fast, *_, slow = statistics.quantiles(means, n=10, method="inclusive")
    return slow / fast - 1
