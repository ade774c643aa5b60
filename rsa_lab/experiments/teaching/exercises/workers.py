"""The exercises on lanes, warps, threads and ranks."""

import itertools
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from numba import cloudpickle

from rsa_lab.cluster.team import Team
from rsa_lab.cluster.world import World
from rsa_lab.experiments.teaching.exercises.case import (
    BASE,
    HEX,
    Case,
    Cases,
    Function,
    as_written,
    limbs,
    output,
    stressing_values,
)
from rsa_lab.experiments.teaching.pictures.workers import WARP

BLOCK_THREADS = 4
RANKS = 3
PATIENCE_SECONDS = 30.0


def _columns(length: int, count: int) -> list[tuple[dict[str, Any], Any]]:
    """Operands with a number in each column, and their sums, which are one limb longer."""
    values = stressing_values(BASE**length, 10)
    pairs = sorted(itertools.product(values, repeat=2), key=sum)
    source, batches = random.Random(count), []
    for pair in pairs[:: max(1, count // 2)]:
        a, b = map(list, zip(pair, *source.choices(pairs, k=count - 1), strict=True))
        operands = {"a": limbs(a, length).T.copy(), "b": limbs(b, length).T.copy()}
        batches.append((operands, limbs(list(map(sum, zip(a, b, strict=True))), length + 1).T))
    return batches


def add_lanes(function: Function) -> Cases:
    for length, lanes in ((1, 1), (1, 2), (2, 1), (2, 2), (3, 4), (4, 8)):
        for operands, sums in _columns(length, lanes):
            attempt = partial(output, function, sums.shape, *operands.values())
            yield Case(operands, attempt, sums, HEX)


def warp_carries(function: Function) -> Cases:
    masks = sorted({*range(16), *stressing_values(1 << WARP, 24)})
    pairs = {(g, p & ~g) for g in masks for p in masks}
    for generate, propagate in sorted(pairs, key=lambda pair: (sum(pair), pair)):
        carries = 0
        for lane in range(WARP):
            carries |= ((generate | propagate & carries) >> lane & 1) << lane + 1
        inputs = {"generate": generate, "propagate": propagate}
        yield Case(inputs, partial(function, generate, propagate), carries, "#06b")


def share(function: Function) -> Cases:
    def attempt(count: int, workers: int) -> list[Any]:
        return [function(count, workers, worker) for worker in range(workers)]

    def fair(count: int, shares: list[Any]) -> bool:
        if not all(isinstance(s, list) and list(map(type, s)) == [int, int] for s in shares):
            return False
        sizes = [stop - start for start, stop in shares]
        items = [item for start, stop in shares for item in range(start, stop)]
        return items == list(range(count)) and 0 <= min(sizes) >= max(sizes) - 1

    for count, workers in itertools.product((*range(13), 1000), range(1, 9)):
        wanted = "whole [start, stop] for each worker, in order, their sizes at most 1 apart"
        inputs = {"count": count, "workers": workers}
        yield Case(inputs, partial(attempt, **inputs), wanted, rule=partial(fair, count))


def add_on_gpu(function: Function) -> Cases:
    """Always on Numba's simulator, which reports a stray index where a card would not."""
    from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    kernel = FakeCUDAKernel(as_written(function), device=False)

    def launch(blocks: int, *arrays: Any) -> None:
        # Without numba-cuda, Numba would send plain arrays to a real card.
        kernel[blocks, BLOCK_THREADS](*map(FakeCUDAArray, arrays))

    for length, count in ((1, 1), (2, 1), (1, 5), (3, 8)):
        blocks = -(-count // BLOCK_THREADS)
        for operands, sums in _columns(length, count)[::3]:
            attempt = partial(output, partial(launch, blocks), sums.shape, *operands.values())
            grid = f"[{blocks}, {BLOCK_THREADS}] on the simulator"
            yield Case({"launched as": grid, **operands}, attempt, sums, HEX)


def powers_on_ranks(function: Function) -> Cases:
    shipped = cloudpickle.dumps(function)  # A notebook's function is in no module that ranks have.
    with World(RANKS) as world:
        for count in (1, 2, 3, 4, 7, 0):
            bases, e, n = list(range(2, 2 + count)), 17, 3233
            inputs = {"ranks": RANKS, "bases": bases, "exponent": e, "modulus": n}
            attempt = partial(world.run, _on_a_rank, shipped, PATIENCE_SECONDS, bases, e, n)
            yield Case(inputs, attempt, [pow(base, e, n) for base in bases])


def _on_a_rank(team: Team, shipped: bytes, patience: float, bases: list[int], *key: int) -> Any:
    """A blocked MPI call cannot be interrupted, so the function gets a thread of its own."""
    pool, mine = ThreadPoolExecutor(1), None if team.rank else bases
    try:
        return pool.submit(pickle.loads(shipped), team.comm.Dup(), mine, *key).result(patience)
    except TimeoutError:
        raise TimeoutError(f"still waiting after {patience:g} s, as in a deadlock") from None
    finally:
        pool.shutdown(wait=False)
