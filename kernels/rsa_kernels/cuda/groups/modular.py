"""The modular kernels. Each function here makes one, for a number of limbs in a thread.

`size` is the number of threads in a group. The rows of `moduli` hold what the reduction's
`load_modulus` reads, and ⊗ stands for its `product`.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.groups import barrett, montgomery
from rsa_kernels.cuda.groups.group import (
    WHOLE_WARP,
    Group,
    add,
    add_if,
    join_group,
    load,
    reduce_once,
    store,
    subtract,
)
from rsa_kernels.cuda.intrinsics import (
    Limbs,
    Word,
    WordPointer,
    device,
    load_limbs,
    scan_limbs,
    store_limbs,
    zero_limbs,
)
from rsa_kernels.cuda.rows import Rows, quotient, row_start

REDUCTIONS = {"montgomery": montgomery, "barrett": barrett}


class Form(NamedTuple):
    """x ⊗ enter is x in the working form, where ⊗ has this `unit`. y ⊗ leave comes back."""

    enter: Rows
    unit: Rows
    leave: Rows


def add_or_subtract(limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)

    def kernel(out: Rows, a: Rows, b: Rows, moduli: Rows, size: int, sign: int) -> None:
        """out = a + sign · b mod n, for a and b below n."""
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        x, y, n = load(group, a, item, 0), load(group, b, item, 0), load(group, moduli, item, 0)
        if sign > 0:
            x, overflow = add(group, x, y, 0)
            x = reduce_once(group, x, overflow, n)
        else:
            x, negative = subtract(group, x, y)
            x = add_if(group, negative, x, n)
        store(group, out, item, x)

    return kernel


def multiply(reduction: str, limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)
    load_modulus, product = REDUCTIONS[reduction].load_modulus, REDUCTIONS[reduction].product

    def kernel(out: Rows, a: Rows, b: Rows, moduli: Rows, size: int) -> None:
        """out = a ⊗ b."""
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        x, y = load(group, a, item, 0), load(group, b, item, 0)
        store(group, out, item, product(group, x, y, load_modulus(group, moduli, item)))

    return kernel


@device
def _limb_before(at: int, limb: int, fixed: tuple[WordPointer, int]) -> tuple[int, int]:
    words, end = fixed
    return at + 1, words[at] if at < end else uint32(0)


@device
def _load_piece(group: Group, words: WordPointer, start: int, end: int) -> Limbs:
    """This thread's share of the number words[start:end], which may be short and unaligned."""
    mine = start + group.rank * len(group.zero)
    return scan_limbs(_limb_before, mine, group.zero, (words, end))[1]


def weighted_sum(reduction: str, limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)
    load_modulus, product = REDUCTIONS[reduction].load_modulus, REDUCTIONS[reduction].product

    def kernel(
        out: Rows, a: Rows, weights: Rows, moduli: Rows, size: int, piece: int, copies: int
    ) -> None:
        """out[i] = Σ (piece k of a[i // copies]) ⊗ weight k, for pieces of `piece` limbs.

        `weights` has a row for each modulus for k = 0, then for k = 1, and so on. With powers of B
        as weights this reduces a long number; with those of the CRT it joins residues.
        """
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        modulus, total = load_modulus(group, moduli, item), zero
        start, done = row_start(a, quotient(item, copies)), 0
        weight = item - quotient(item, moduli.count) * moduli.count
        while done < a.stride:
            x = _load_piece(group, a.data, start + done, start + min(done + piece, a.stride))
            term = product(group, x, load(group, weights, weight, 0), modulus)
            total, overflow = add(group, total, term, 0)
            total = reduce_once(group, total, overflow, modulus.n)
            done, weight = done + piece, weight + moduli.count
        store(group, out, item, total)

    return kernel


def products_of_runs(reduction: str, limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)
    load_modulus, product = REDUCTIONS[reduction].load_modulus, REDUCTIONS[reduction].product

    def kernel(
        out: Rows,
        table: Rows,
        unit: Rows,
        moduli: Rows,
        size: int,
        picks: WordPointer,
        edges: WordPointer,
    ) -> None:
        """out[i] = the ⊗ of table[picks[edges[i] : edges[i + 1]]], under one modulus."""
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        modulus, x = load_modulus(group, moduli, 0), load(group, unit, 0, 0)
        at, end = int64(edges[min(item, out.count)]), int64(edges[min(item + 1, out.count)])
        while cuda.any_sync(WHOLE_WARP, at < end):  # A group whose run has ended multiplies by 1.
            factor = (
                load(group, table, int64(picks[at]), 0) if at < end else load(group, unit, 0, 0)
            )
            x, at = product(group, x, factor, modulus), at + 1
        store(group, out, item, x)

    return kernel


@device
def _digit(exponents: Rows, item: int, position: int, window: int) -> Word:
    """Digit `position` of an exponent in base 2^window. Its row ends with a spare limb."""
    bit = position * window
    at = row_start(exponents, item) + (bit >> 5)
    pair = uint64(exponents.data[at + 1]) << uint64(32) | uint64(exponents.data[at])
    return uint32(pair >> uint64(bit & 31) & uint64((1 << window) - 1))


def power(reduction: str, limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)
    load_modulus, product = REDUCTIONS[reduction].load_modulus, REDUCTIONS[reduction].product

    def kernel(
        out: Rows,
        bases: Rows,
        exponents: Rows,
        form: Form,
        moduli: Rows,
        size: int,
        table: WordPointer,
        window: int,
        digits: int,
        start: int,
        high: int,
        low: int,
    ) -> None:
        """out = base^exponent for any base below B, by fixed windows, from item `start` on.

        A launch takes digits [low, high) of the `digits`. One that does not begin at the top goes
        on from the table and the `out` that the last one left, so it has an item for each group.

        The table of 2^window powers is too large for registers, and in shared memory it would
        leave room for few warps. It lies in global memory, the threads' limbs interleaved four by
        four so that a warp's loads coalesce, and is read once in window + 1 products.
        """
        group = join_group(size, zero)
        mine, step = 4 * cuda.grid(1), 4 * cuda.gridsize(1)
        entry_words = limbs * cuda.gridsize(1)
        in_block = quotient(cuda.blockDim.x, size)
        first = start + cuda.blockIdx.x * in_block
        while first < out.count:
            item = first + quotient(cuda.threadIdx.x, size)
            modulus = load_modulus(group, moduli, item)
            if high == digits:
                store_limbs(table, mine, step, load(group, form.unit, item, 0))
                x, factor = load(group, bases, item, 0), load(group, form.enter, item, 0)
                for entry in range(1, 1 << window):
                    x = product(group, x, factor, modulus)
                    store_limbs(table, mine + entry * entry_words, step, x)
                    factor = load_limbs(table, mine + entry_words, step, zero)
                digit = _digit(exponents, item, digits - 1, window)
                x = load_limbs(table, mine + digit * entry_words, step, zero)
            else:
                x = load(group, out, item, 0)

            for position in range(min(high, digits - 1) - 1, low - 1, -1):
                digit = _digit(exponents, item, position, window)
                # Squarings and the multiplication share one copy of the code, which fits the cache.
                for turn in range(window + cuda.any_sync(WHOLE_WARP, digit != 0)):
                    factor = x
                    if turn == window:
                        factor = load_limbs(table, mine + digit * entry_words, step, zero)
                    x = product(group, x, factor, modulus)
            if low == 0:
                x = product(group, x, load(group, form.leave, item, 0), modulus)
            store(group, out, item, x)
            first += cuda.gridDim.x * in_block

    return kernel
