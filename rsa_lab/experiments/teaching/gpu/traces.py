"""What the threads of a launch did, and what a card would pay for it. Nothing here is a time."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

WARP, SECTOR_BYTES = 32, 32


class Request(NamedTuple):
    """One load or store, as the lanes of one warp make it together."""

    warp: int
    array: str
    space: str
    """Global, local or shared."""
    verb: str
    """Read or write."""
    addresses: dict[int, int]
    """For each lane that takes part, the bytes from the start of the array."""

    @property
    def sectors(self) -> int:
        return len({address // SECTOR_BYTES for address in self.addresses.values()})


@dataclass
class Trace:
    """Lanes are taken to move in step: each one's nth visit to a line goes with the others' nth."""

    parameters: list[str]
    returned: Any = None
    """What the last thread to finish returned."""
    shuffles: int = 0
    """With the votes, and once for a whole warp."""
    lines: dict[int, Counter[Hashable]] = field(default_factory=lambda: defaultdict(Counter))
    """For each thread of the grid, how often it came to each line."""
    _requests: dict[Hashable, Request] = field(default_factory=dict)
    _accesses: Counter[Hashable] = field(default_factory=Counter)

    def note(self, thread: int, line: Hashable, what: tuple[str, str, str], address: int) -> None:
        """`what` is a request's array, space and verb."""
        warp, lane = divmod(thread, WARP)
        self._accesses[thread, line, what] += 1
        key = warp, line, what, self._accesses[thread, line, what]
        self._requests.setdefault(key, Request(warp, *what, {})).addresses[lane] = address

    def requests(self, *arrays: str, space: str = "global") -> list[Request]:
        """Those to the kernel's parameters of these names, or else to all of that memory."""
        found = (request for request in self._requests.values() if request.space == space)
        return [request for request in found if request.array in arrays or not arrays]

    def touched(self, *verbs: str) -> dict[tuple[int, str], set[int]]:
        """The addresses of global memory that were used in those ways, by thread and array."""
        touched = defaultdict(set)
        for request in self.requests():
            for lane, address in request.addresses.items() if request.verb in verbs else ():
                touched[request.warp * WARP + lane, request.array].add(address)
        return touched

    def counts(self) -> dict[str, float]:
        steps: dict[int, Counter[Hashable]] = defaultdict(Counter)
        for thread, visits in self.lines.items():
            steps[thread // WARP] |= visits  # A warp goes round a loop until its last lane is done.
        warps, requests = len(steps), self.requests()
        busy = sum(map(Counter.total, self.lines.values()))
        sectors = sum(request.sectors for request in requests)
        return {
            "warps": warps,
            "requests to global memory, for each warp": len(requests) / warps,
            "sectors for each warp": sectors / warps,
            "sectors in all": sectors,
            "requests to local arrays, for each warp": len(self.requests(space="local")) / warps,
            "shuffles and votes, for each warp": self.shuffles / warps,
            "idle lanes, %": 100 - 100 * busy / (WARP * sum(map(Counter.total, steps.values()))),
        }
