"""The exercises on Montgomery's product on a GPU. Python's integers are the oracle.

All run on the simulator, card or no card: a card would let a stray index pass, and could hang.
"""

import itertools
import random
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from rsa_lab.arithmetic.operations.user_limbs import to_limbs
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues
from rsa_lab.experiments.teaching.exercises.case import (
    RUBBISH,
    Case,
    Cases,
    Exercise,
    Function,
    Slip,
    write_into,
)
from rsa_lab.experiments.teaching.gpu import compiler
from rsa_lab.experiments.teaching.gpu.simulator import trace
from rsa_lab.experiments.teaching.gpu.traces import SECTOR_BYTES, WARP, Trace

BASE, HEX = 1 << 32, "#010x"
LEAST_WANTED = 0.75
"""The share of the words that a coalesced kernel moves which some lane has asked for."""

Layout = Callable[[Any], Any]
"""From rows to the kernel's arrangement, and back."""
Rule = Callable[[Trace], None]
"""Raises a Slip if the threads went about their work in the wrong way."""


def multiply_add(function: Function) -> Cases:
    def attempt(arguments: list[Any]) -> Any:
        result = trace(function, 1, 1, *arguments).returned
        if not isinstance(result, tuple) or len(result) != 2:
            return result
        kinds = [type(part).__name__ for part in result]
        if kinds != ["uint32"] * 2:
            raise Slip("the types {} and {}".format(*kinds), "cast each limb with uint32(...).")
        return result

    values = (0, 1, BASE // 2, 0x9E3779B9, BASE - 1)
    for a, b, c, d in sorted(itertools.product(values, values, values[::2], values[::4]), key=sum):
        high, low = divmod(a * b + c + d, BASE)
        for kind in np.uint32, np.int64:  # A carry that starts as a plain 0 is an int64.
            arguments = [np.uint32(a), np.uint32(b), kind(c), kind(d)]
            inputs = {"a": a, "b": b, "c": c, "d": d, "type of c and d": kind.__name__}
            yield Case(inputs, partial(attempt, arguments), (low, high), HEX)
    yield from _compiled(function, arguments)


def thread_product(function: Function) -> Cases:
    def attempt(inputs: dict[str, Any]) -> Any:
        return _launch(function, 1, 1, inputs)[0]

    for k, count in (1, 12), (2, 12), (3, 8), (5, 2), (32, 1):
        for rows, products in _jobs(k, count):
            for a, b, expected in zip(rows["a"], rows["b"], products, strict=True):
                inputs = rows | {"a": a, "b": b}
                yield Case(inputs, partial(attempt, inputs), expected, HEX)
    yield from _compiled(function, [expected, *inputs.values()])


def product_by_rows(function: Function) -> Cases:
    shapes = (2, 1, 1, 4), (1, 3, 1, 4), (2, 8, 2, 4), (3, 7, 3, 3), (1, 40, 1, 64), (32, 1, 1, 1)
    yield from _launches(function, shapes, np.copy)


def product_by_columns(function: Function) -> Cases:
    shapes = (2, 1, 1, 4), (2, 3, 1, 2), (3, 8, 2, 4), (2, 14, 2, 3), (2, 256, 2, 32), (32, 1, 1, 1)
    yield from _launches(function, shapes, lambda rows: rows.T.copy(), _coalesced)


def product_by_groups(function: Function) -> Cases:
    shapes = (1, 32, 1, 32), (2, 16, 1, 32), (4, 8, 1, 32), (2, 128, 2, 128), (32, 1, 1, 32)
    yield from _launches(function, shapes, np.copy, _one_limb_each)


def _jobs(k: int, count: int) -> Iterator[tuple[dict[str, Any], Any]]:
    """Arguments with a row for each of `count` messages, and their products.

    The moduli are one with no pattern, two extremes, and one that leaves its top limb empty. Large
    jobs take only the first one or two.
    """
    source = random.Random(k)
    top, bottom = stressing_moduli(32 * k, 2, source, odd=True)
    moduli = source.getrandbits(32 * k) | bottom, top, bottom, top >> 32 | 0xFFF1
    for n in moduli[: 4 if k * k * count <= 256 else 2 if count == 1 else 1]:
        values = [*stressing_residues(n, 10, source), *(source.randrange(n) for _ in range(6))]
        pairs = [(n - 1 - source.randrange(n >> 4), n - 1), (n - 1, n - 1)]
        pairs += [(source.choice(values), source.choice(values)) for _ in range(count)]
        rows = [(a, b, a * b * pow(BASE, -k, n) % n) for a, b in sorted(pairs[:count], key=sum)]
        a, b, out = (to_limbs(list(column), limbs=k) for column in zip(*rows, strict=True))
        yield {"a": a, "b": b, "n": to_limbs(n, limbs=k), "n_prime": -pow(n, -1, BASE) % BASE}, out


def _launches(kernel: Function, shapes: Any, layout: Layout, rule: Rule = lambda _: None) -> Cases:
    """Each shape is the limbs, the messages, the blocks and the threads in a block."""
    right = "a·b / R mod n for every message"

    def attempt(blocks: int, threads: int, rows: dict[str, Any], products: Any) -> str:
        out, found = _launch(kernel, blocks, threads, laid_out(rows))
        out = layout(out)
        if not len(wrong := np.flatnonzero((out != products).any(axis=1))):
            _fairly_shared(found, len(rows["n"]), -(-len(out) // (blocks * threads)))
            rule(found)
            return right
        a, b, got, wanted = (
            f"[{', '.join(format(limb, HEX) for limb in array[wrong[0]])}]"
            for array in (rows["a"], rows["b"], out, products)
        )
        first = f"Message {wrong[0]} has a = {a} and b = {b}, and gets {got}, not {wanted}"
        return f"{len(wrong)} of {len(out)} wrong. {first}"

    def laid_out(rows: dict[str, Any]) -> dict[str, Any]:
        return rows | {"a": layout(rows["a"]), "b": layout(rows["b"])}

    for k, count, blocks, threads in shapes:
        launch = f"[{blocks}, {threads}] on the simulator, with k = {k} and count = {count}"
        for rows, products in _jobs(k, count):
            inputs = {"launched as": launch, "n": rows["n"]}
            yield Case(inputs, partial(attempt, blocks, threads, rows, products), right, HEX)
    yield from _compiled(kernel, [layout(products), *laid_out(rows).values()])


def _launch(
    kernel: Function, blocks: int, threads: int, inputs: dict[str, Any]
) -> tuple[Any, Trace]:
    """What is left in out, and how it came there."""
    out = np.full_like(inputs["a"], RUBBISH)
    try:
        found = trace(kernel, blocks, threads, out, *map(copy, inputs.values()))
    except NotImplementedError:
        raise Slip(
            "calls a function that is not yet written", "do the exercises in order."
        ) from None
    if found.returned is not None:
        raise Slip("returns a value", write_into(found.parameters[0]))
    if changed := [name for _, name in found.touched("write") if name != found.parameters[0]]:
        hint = "only read it, since other threads and later launches do too."
        raise Slip(f"writes into {changed[0]}", hint)
    return out, found


def _fairly_shared(found: Trace, k: int, messages_each: int) -> None:
    written, hint = found.touched("write").values(), "let cuda.grid(1) choose a thread's work."
    if (most := max(map(len, written))) > k * messages_each:
        raise Slip(f"one thread writes {most} limbs, and its share is {k * messages_each}", hint)
    if sum(map(len, written)) > len(set().union(*written)):
        raise Slip("several threads write the same limb", hint)


def _coalesced(found: Trace) -> None:
    """Judges whole warps' reads of a and b. Lanes that branch apart may write out in two goes."""
    requests = found.requests(*found.parameters[1:3])
    moved = sum(request.sectors for request in requests) * SECTOR_BYTES // 4
    wanted = sum(len({*request.addresses.values()}) for request in requests)
    if WARP - 1 in found.lines and wanted < LEAST_WANTED * moved:
        raise Slip(
            f"right, but not coalesced: its reads use {wanted / moved:.0%} of what they move",
            "at every moment, neighbouring threads must be at neighbouring columns.",
        )


def _one_limb_each(found: Trace) -> None:
    for (thread, array), addresses in found.touched("read", "write").items():
        if len(addresses) > 1:
            raise Slip(
                f"right, but thread {thread} touches {len(addresses)} limbs of {array}",
                "a thread reads its own limb of each array, and gets the others by shuffles.",
            )


def _compiled(function: Function, arguments: list[Any]) -> Iterator[Case]:
    """Some code runs as Python and not on a card, and a variable there has one type throughout."""

    def attempt() -> str:
        try:
            found = compiler.floats(function, *arguments)
        except NumbaError as error:
            if ">>> array(" not in str(error):
                raise
            hint = "write the size as a plain number, such as 33, and use as much as you need."
            raise Slip("makes an array whose size the compiler cannot know", hint) from None
        if found:
            raise Slip(
                f"right on the simulator, but a card would have floats: {', '.join(found)}",
                "a variable that is given both a uint64 and a signed value, such as a plain 0, "
                "becomes a float64. Cast every value that it is given to one type.",
            )
        return "only integers"

    if compiler.can_compile():
        yield Case({"compiled": "for a card"}, attempt, "only integers")


EXERCISES = {
    "multiply_add": Exercise(
        multiply_add,
        "the low limb comes first. Keep all 64 bits of the total until you cut it in two.",
    ),
    "thread_product": Exercise(
        thread_product,
        "t starts as rubbish, and has k + 1 limbs in use. Both carries start each round at 0.",
    ),
    "product_by_rows": Exercise(
        product_by_rows,
        "there may be several blocks, and the last may have threads with no message.",
    ),
    "product_by_columns": Exercise(
        product_by_columns,
        "there may be more messages than threads. Neighbouring threads take neighbouring columns.",
    ),
    "product_by_groups": Exercise(
        product_by_groups,
        "a warp holds several groups, so shuffle from first + a rank. Rank 0's d counts towards m.",
    ),
}
