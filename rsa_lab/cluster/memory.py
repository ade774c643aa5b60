"""Whether a host has room for its ranks."""

from contextlib import suppress
from pathlib import Path

import psutil

from rsa_lab.cluster.errors import ClusterError

RANK_BYTES = 200 << 20
"""What a rank holds with Numba loaded and a round of work in hand."""


def check_room(ranks: int) -> None:
    """Refuse more ranks than this host's memory can hold."""
    room = min([psutil.virtual_memory().available, *_group_limits()])
    if ranks * RANK_BYTES > room:
        raise ClusterError(
            f"{ranks:,} ranks need about {ranks * RANK_BYTES / 2**30:,.1f} GB of memory and "
            f"{room / 2**30:.1f} GB is available; use at most {room // RANK_BYTES} on this host"
        )


def _group_limits() -> list[int]:
    """The memory limits that a container or a scheduler has set through Linux's cgroups."""
    files = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "memory"):
                name = "memory.limit_in_bytes" if controller else "memory.max"
                group = Path(path.lstrip("/"))
                files += [
                    Path("/sys/fs/cgroup", controller, g, name) for g in (group, *group.parents)
                ]
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # A group with no limit says "max".
            limits.append(int(file.read_text()))
    return limits
