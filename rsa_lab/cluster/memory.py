"""The memory of a host's ranks: whether there is room, and leaving none of it behind."""

import re
import sys
from pathlib import Path

from rsa_lab.cluster.errors import ClusterError
from rsa_lab.resources import free_memory

RANK_BYTES = 200 << 20
"""What a rank holds with Numba loaded and a round of work in hand."""


def check_room(ranks: int, held: int = 0) -> None:
    """Refuse more ranks than this host's memory can hold. They have `held` bytes already."""
    room = free_memory() + held
    if ranks * RANK_BYTES > room:
        raise ClusterError(
            f"{ranks:,} ranks need about {ranks * RANK_BYTES / 2**30:,.1f} GB of memory and "
            f"{room / 2**30:.1f} GB is available; use at most {room // RANK_BYTES} on this host"
        )


def unlink_shared_memory() -> None:
    """Remove the name of the file through which MPICH passes this rank's messages on its host.

    The memory then lasts only as long as the ranks. MPICH 5.0 would often leave the file there,
    with the last keys and plain text that were sent.
    """
    if sys.platform == "linux":
        mappings = Path("/proc/self/maps").read_text(errors="replace")
        for name in re.findall(r" (/dev/shm/mpich_\w+)$", mappings, re.MULTILINE):
            Path(name).unlink(missing_ok=True)  # Another rank may have been first.
