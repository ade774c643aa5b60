"""Where ranks run, and what share of its host's CPUs that leaves to each."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple


class Seat(NamedTuple):
    """Where one rank runs."""

    host: str
    cpus: int
    """Bit i is set if the rank may run on CPU i."""
    quota: float
    """How many CPUs' worth of time its cgroup allows."""

    def threads(self, team: Sequence["Seat"]) -> int:
        """This rank's share of its host's CPUs, while only the ranks of `team` work."""
        ranks, cpus = self._sharing(team)
        return max(1, min(self.cpus.bit_count(), cpus // ranks))

    def is_crowded(self, team: Sequence["Seat"]) -> bool:
        """Whether `team` has more ranks than CPUs on this host."""
        ranks, cpus = self._sharing(team)
        return ranks > cpus

    def _sharing(self, team: Sequence["Seat"]) -> tuple[int, int]:
        masks = [seat.cpus for seat in team if seat.host == self.host]
        return len(masks), int(min(reduce(or_, masks).bit_count(), self.quota))
