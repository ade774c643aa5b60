"""The cells of the notebook. What the ranks themselves run is in rsa_lab.cluster.trials."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeAlias

from rsa_lab.cluster import trials
from rsa_lab.cluster.world import World
from rsa_lab.experiments import EmptyCell
from rsa_lab.experiments.measure.machine import describe_machine
from rsa_lab.experiments.papers.ranks import empty_without_ranks

WorldOf: TypeAlias = Callable[[int], World]

encrypt_and_decrypt = trials.round_trip
"""The task of every rank: (team, key, bytes, seed, back end) gives (all was right, the phases)."""

find_keys = trials.key_generation
"""Another: (team, count, bits, seed, back end) gives (the moduli, the seconds)."""


@contextmanager
def one_world_at_a_time() -> Iterator[WorldOf]:
    """A function from a rank count to its world, which is launched when first asked for."""
    with ExitStack() as running:

        @lru_cache(maxsize=1)
        def launched(ranks: int) -> World | str:
            running.close()
            try:
                with empty_without_ranks():
                    return running.enter_context(World(ranks))
            except EmptyCell as reason:  # Remembered, so that each cell need not try again.
                return str(reason)

        def world_of(ranks: int) -> World:
            if isinstance(world := launched(ranks), str):
                raise EmptyCell(world)
            return world

        yield world_of


def setup(file_kb: Sequence[int], ranks: Sequence[int]) -> dict[str, str]:
    """The rows of Table 3, for the machine that runs the notebook."""
    machine = describe_machine()
    versions = ", ".join(f"{name} {machine['packages'][name]}" for name in ("python", "numba"))
    return {
        "hardware": f"{machine['cpu']}, {machine['cores']} CPUs, {machine['memory_gb']} GB RAM",
        "software": f"{machine['system']}, MPI: {machine['mpi']}, {versions}",
        "file_sizes": ", ".join(map(size_label, file_kb)),
        "processors": ",".join(map(str, ranks)),
    }


def size_label(kb: int) -> str:
    return f"{kb} KB" if kb % 1024 else f"{kb // 1024} MB"
