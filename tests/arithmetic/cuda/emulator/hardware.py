"""The machine that the stand-in driver pretends to be."""

import json
import os
from dataclasses import dataclass
from itertools import takewhile

SETTINGS = "RSA_LAB_TEST_EMULATOR"
"""The variable that gives a process a card. It holds fields of `Hardware`, as JSON."""

H100 = {"multiprocessor_count": 132, "clock_rate": 1_980_000, "memory_bytes": 80 << 30}


@dataclass
class Hardware:
    """Cards are alike. Lists of cards number them as if CUDA_VISIBLE_DEVICES were not set."""

    status: str = "SUCCESS"
    """What cuInit returns."""
    cards: int = 2
    version: int = 13000
    compute_capability_major: int = 9
    compute_capability_minor: int = 0
    multiprocessor_count: int = 1
    clock_rate: int = 1_000_000
    """In kHz."""
    max_shared_memory_per_block_optin: int = 227 << 10
    memory_pools_supported: int = 1
    memory_bytes: int = 1 << 28

    exclusive: str = ""
    """A folder. Of the processes that name it, only one at a time gets a context on each card."""
    busy: tuple[int, ...] = ()
    """The cards that some other program has to itself."""
    full: tuple[int, ...] = ()
    """The cards whose memory some other program has taken."""
    allocations_left: int | None = None
    """After so many more allocations, memory runs out."""
    watchdog_seconds: float | None = None
    """A launch that would take longer is killed, and its context with it."""
    idle: bool = False
    """Launches and copies do nothing, and every result is junk."""

    @classmethod
    def from_environment(cls):
        if SETTINGS in os.environ:
            return cls(**json.loads(os.environ[SETTINGS]))
        return cls(status="ERROR_STUB_LIBRARY")

    @property
    def visible(self):
        """As for a real driver, the list ends at the first entry that names no card."""
        numbers = [str(number) for number in range(self.cards)]
        named = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(numbers)).split(",")
        return [int(name) for name in takewhile(numbers.__contains__, named)]

    def seconds(self, instructions, warps):
        """A launch's time, if each of a multiprocessor's 4 schedulers issues every other clock."""
        schedulers = min(warps, 4 * self.multiprocessor_count)
        return 2 * instructions / schedulers / (1000 * self.clock_rate)
