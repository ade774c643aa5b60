"""What a figure's rounds say about its median, and whether the machine gave them their cores.

In a round each cell is timed once, so a ratio has a value in every round, from two timings that met
the machine in the same state. All that follows counts those values on either side of a level: a
sign test, which assumes nothing about how the noise is distributed.
"""

import math
import statistics
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

BUSY = "the machine was busy"
ODDS = 20
"""The evidence that settles a question. It misleads 1 time in 20, however often it is asked."""
FEWEST = 8
"""Fewer rounds cannot reach those odds."""
FAIR_SHARE = 0.5
"""A round counts if the control got this share of the cores that it wanted beyond the first."""
FREE_SHARE = 0.2
"""And none counts until the control's median is known to be above this."""


class Round(NamedTuple):
    """A figure in one round. The control job on `workers` threads then got `cores` cores' worth."""

    value: float
    workers: int = 1
    cores: float = 1.0

    @property
    def share(self) -> float:
        return (self.cores - 1) / (self.workers - 1) if self.workers > 1 else 1.0

    @property
    def scaled(self) -> float:
        """For a speed-up: its gain over 1, in proportion to the further cores that there were."""
        in_proportion = 1 + (self.value - 1) / min(self.share, 1)
        return min(in_proportion, self.value * max(self.workers / self.cores, 1))


@cache
def dissenters(count: int) -> int:
    """How many of `count` rounds may lie on the other side of a settled level; -1 if too few.

    With k of n there, the odds against a fair coin are 2ⁿ / ((n + 1) · C(n, k)): the likelihood
    under a coin of unknown bias over that under a fair one. By Ville's inequality a fair coin
    ever reaches odds of 20 with a chance of 5% at most.
    """
    k = 0
    while 2**count >= ODDS * (count + 1) * math.comb(count, k):
        k += 1
    return k - 1


def interval(values: Iterable[float]) -> tuple[float, float]:
    """A 95% interval for the median; but of fewer than eight values, just their range."""
    ordered = sorted(values)
    k = max(dissenters(len(ordered)), 0)
    return ordered[k], ordered[-1 - k]


def fair(rounds: Iterable[Round]) -> list[Round]:
    """Those that had their cores. The control chooses them, and never the value itself."""
    return [each for each in rounds if each.share >= FAIR_SHARE]


def counted(rounds: Collection[Round]) -> list[float]:
    """The values to show: of the fair rounds, once there are enough of those for an interval."""
    chosen = fair(rounds)
    return [each.value for each in (chosen if len(chosen) >= FEWEST else rounds)]


def cores_were_free(rounds: Iterable[Round]) -> bool | None:
    """Whether the control got its further cores; None while the rounds do not settle that."""
    shares = [each.share for each in rounds]
    if len(shares) < FEWEST:
        return None
    low, high = interval(shares)
    return True if low > FREE_SHARE else False if high <= FREE_SHARE else None


def mostly_busy(rounds: Iterable[Round]) -> bool:
    return statistics.median(each.share for each in rounds) < FAIR_SHARE
