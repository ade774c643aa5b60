"""Whether a host has room for its ranks."""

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
