"""The cells of the notebook. What the ranks themselves run is in rsa_lab.cluster.trials."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import TypeAlias

from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.arithmetic.textbook.word import MAX_WORD_BITS
from rsa_lab.cluster import trials
from rsa_lab.cluster.world import World
from rsa_lab.experiments import EmptyCell, Timed, Trial
from rsa_lab.experiments.measure.machine import describe_machine
from rsa_lab.experiments.papers.ranks import empty_without_ranks
from rsa_lab.resources import physical_cores
from rsa_lab.schemes.keys.generation import generate_keys
from rsa_lab.schemes.rsa import PrivateKey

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


def round_trip(
    world_of: WorldOf, key: PrivateKey, seed: int, backend: str, *, ranks: int, file_kb: int
) -> Trial:
    """Encrypt a text and decrypt it again, from the first scatter to the last gather."""
    if backend == "cuda" and key.n.bit_length() > MAX_WORD_BITS and find_card().emulated:
        raise EmptyCell("an emulated kernel is never timed")
    world = world_of(ranks)

    def call() -> Timed:
        correct, phases = world.run(encrypt_and_decrypt, key, file_kb * 1024, seed, backend)
        return Timed(correct, sum(phases), phases._asdict())

    return _on(world, Trial(call, check=bool))


def key_generation(world_of: WorldOf, count: int, bits: int, seed: int, *, ranks: int) -> Trial:
    """Find seeded keys together; they must be those that one process finds."""
    world = world_of(ranks)
    return _on(
        world,
        Trial(
            call=lambda: Timed(*world.run(find_keys, count, bits, seed, "cpu")),
            check=lambda moduli: bool(moduli == _moduli(count, bits, seed)),
        ),
    )


def plain_round_trip(backend: Backend, key: PrivateKey, blocks: int) -> Trial:
    """Encrypt and decrypt as the paper's equations do, without CRT."""
    messages = [random.Random(index).randrange(key.n) for index in range(blocks)]
    return Trial(
        call=lambda: key.decrypt_raw(
            key.public_key.encrypt_raw(messages, backend=backend), crt=False, backend=backend
        ),
        check=lambda result: bool(result == messages),
    )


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


def _on(world: World, trial: Trial) -> Trial:
    """The trial, marked as crowded if any host is."""
    most = physical_cores() if world.hosts == 1 else world.ranks
    return replace(trial, workers=world.ranks, cores=min(most, world.ranks - world.oversubscribed))


@cache
def _moduli(count: int, bits: int, seed: int) -> list[int]:
    return [key.n for key in generate_keys(count, bits, seed=seed)]
