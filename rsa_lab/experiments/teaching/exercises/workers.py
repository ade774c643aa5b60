"""The exercises on lanes, warps, threads and ranks."""

import itertools
import pickle
import random
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from numba import cloudpickle

from rsa_lab.cluster.errors import RankFailed
from rsa_lab.cluster.team import Team
from rsa_lab.cluster.world import World
from rsa_lab.experiments.teaching.exercises.case import (
    BASE,
    HEX,
    Case,
    Cases,
    Exercise,
    Function,
    Slip,
    keeping,
    limbs,
    stressing_values,
)
from rsa_lab.experiments.teaching.gpu.simulator import trace
from rsa_lab.experiments.teaching.own_code import raised_at
from rsa_lab.experiments.teaching.pictures.workers import WARP
from rsa_lab.experiments.teaching.printing import Printed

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
    for length, lanes in ((1, 1), (1, 2), (2, 1), (2, 2), (3, 4), (5, 3), (4, 8), (2, 17)):
        for operands, sums in _columns(length, lanes):
            attempt = partial(keeping, "a b", function, sums.shape, operands)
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
    def attempt(count: int, workers: int) -> list[Any] | None:
        shares = [function(count, workers, worker) for worker in range(workers)]
        return None if all(part is None for part in shares) else shares

    def fair(count: int, shares: list[Any] | None) -> bool:
        if shares is None:
            return False
        if not all(isinstance(s, list) and list(map(type, s)) == [int, int] for s in shares):
            return False
        sizes = [stop - start for start, stop in shares]
        taken = [(start, stop) for start, stop in shares if start < stop]
        in_order = [0, *(stop for _, stop in taken)] == [*(start for start, _ in taken), count]
        return in_order and 0 <= min(sizes) >= max(sizes) - 1

    for count, workers in itertools.product((*range(13), 1000, 10**12 + 7), (*range(1, 9), 49)):
        wanted = "whole [start, stop] for each worker, in order, their sizes at most 1 apart"
        inputs = {"count": count, "workers": workers}
        yield Case(inputs, partial(attempt, **inputs), wanted, rule=partial(fair, count))


def add_on_gpu(function: Function) -> Cases:
    """Always on the simulator, which reports a stray index where a card would not."""

    def launch(blocks: int, threads: int, *arrays: Any) -> None:
        found = trace(function, blocks, threads, *arrays)
        count, size = arrays[0].shape[1], arrays[0].itemsize
        for addresses in found.touched("write").values():
            if (columns := len({address // size % count for address in addresses})) > 1:
                hint = "take the loop over the lanes away, and let cuda.grid(1) choose the column."
                raise Slip(f"one thread writes {columns} columns", hint)

    for length, count, threads in (1, 1, 4), (2, 1, 4), (1, 4, 4), (1, 5, 4), (3, 8, 4), (5, 7, 3):
        blocks = -(-count // threads)
        for operands, sums in _columns(length, count)[::3]:
            kernel = partial(launch, blocks, threads)
            attempt = partial(keeping, "a b", kernel, sums.shape, operands)
            grid = f"[{blocks}, {threads}] on the simulator"
            yield Case({"launched as": grid, **operands}, attempt, sums, HEX)


def powers_on_ranks(function: Function) -> Cases:
    shipped = cloudpickle.dumps(function)  # A notebook's function is in no module that ranks have.

    def attempt(world: World, ranks: int, bases: list[int], *key: int) -> Any:
        try:
            result, done, printed = world.run(
                _on_a_rank, shipped, PATIENCE_SECONDS, ranks, bases, *key
            )
        except RankFailed as failure:
            print(getattr(failure.__cause__, "printed", ""), end="")
            raise
        print(printed, end="")
        if 1 < ranks <= len(bases) <= done:
            raise Slip("rank 0 computes every power itself", "scatter a part to each rank.")
        return result

    with World(RANKS) as world:
        jobs = [(RANKS, count, 17, 3233) for count in (1, 2, 3, 4, 7, 0)]
        for ranks, count, e, n in (
            *jobs,
            (2, 5, 3, 55),
            (1, 2, 5, 91),
            (RANKS, 8, 65537, 2**89 - 1),
        ):
            bases = list(range(2, 2 + count))
            inputs = {"ranks": ranks, "bases": bases, "exponent": e, "modulus": n}
            expected = [pow(base, e, n) for base in bases]
            yield Case(inputs, partial(attempt, world, ranks, bases, e, n), expected)


class _Base(int):
    """A base that counts the powers taken in this process."""

    powers = 0

    def __pow__(self, *key: Any) -> Any:
        _Base.powers += 1
        return pow(int(self), *key)


def _on_a_rank(
    team: Team, shipped: bytes, patience: float, ranks: int, bases: list[int], *key: int
) -> tuple[Any, int, str]:
    """This rank's result, how many powers it took, and what all the ranks printed.

    A blocked MPI call cannot be interrupted, so the function gets a thread of its own.
    """
    comm = team.comm.Split(team.rank < ranks, team.rank)
    pool, mine = ThreadPoolExecutor(1), None if team.rank else list(map(_Base, bases))
    result, printed, _Base.powers = None, Printed(), 0
    try:
        if team.rank < ranks:
            with redirect_stdout(printed):
                running = pool.submit(pickle.loads(shipped), comm, mine, *key)
                if not wait([running], patience).done:
                    raise TimeoutError(f"still waiting after {patience:g} s, as in a deadlock")
                result = running.result()
    except Exception as error:  # Its traceback cannot travel, but its attributes do.
        vars(error).update(printed=str(printed), line=raised_at(error))
        raise
    finally:
        pool.shutdown(wait=False)
    return result, _Base.powers, "".join(team.allgather(str(printed)))


EXERCISES = {
    "add_lanes": Exercise(
        add_lanes,
        "each inner list is one limb of every lane. A lane needs a carry of its own.",
    ),
    "warp_carries": Exercise(
        warp_carries,
        "lane 0 is the rightmost bit. Bit i says that a carry comes into lane i, not out of it.",
    ),
    "share": Exercise(
        share,
        "the count need not divide evenly, and there may be more workers than items.",
    ),
    "add_on_gpu": Exercise(
        add_on_gpu,
        "there may be several blocks, and the last may have threads with no number to work on.",
    ),
    "powers_on_ranks": Exercise(
        powers_on_ranks,
        "every rank must call scatter and gather, and the results must keep the bases' order.",
    ),
}
