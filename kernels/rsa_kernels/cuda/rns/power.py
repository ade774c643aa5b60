"""The exponentiation kernel. A block serves one modulus, and a warp one tile."""

from collections.abc import Callable

from numba import cuda
from numba.cuda.types import int32, int64, uint32, uint64

from rsa_kernels.cuda.intrinsics import (
    LongPointer,
    Word,
    WordPointer,
    device,
    load_limbs,
    store_limbs,
    zero_limbs,
)
from rsa_kernels.cuda.rns.convert import enter, leave
from rsa_kernels.cuda.rns.intrinsics import advance, each, shared_memory
from rsa_kernels.cuda.rns.plan import GROUP, GROUPS, WARP, Plan
from rsa_kernels.cuda.rns.product import Basis, Number, Slot, product
from rsa_kernels.cuda.rns.table import PowerTable, load, store
from rsa_kernels.cuda.rows import Rows, quotient, row_start

_WHOLE_WARP = 0xFFFFFFFF
_QUAD = zero_limbs(4)


@device
def _copy_to_shared(words: WordPointer, count: int) -> WordPointer:
    shared = shared_memory(words)
    for at in range(4 * cuda.threadIdx.x, count, 4 * cuda.blockDim.x):
        store_limbs(shared, at, 4, load_limbs(words, at, 4, _QUAD))
    cuda.syncthreads()
    return shared


@device
def _item(row: int, first: int, moduli: int) -> Word:
    """A tile's items share a modulus, so they lie as far apart as there are moduli."""
    return first + (row * GROUPS + cuda.threadIdx.x % WARP // GROUP) * moduli


@device
def _digit(item: int, exponents: Rows, position: int, window: int) -> Word:
    """Digit `position` of an exponent in base 2^window. Its row ends with a spare limb."""
    bit = position * window
    at = row_start(exponents, item) + (bit >> 5)
    pair = uint64(exponents.data[at + 1]) << uint64(32) | uint64(exponents.data[at])
    return uint32(pair >> uint64(bit & 31) & uint64((1 << window) - 1))


@device
def _one(_: int) -> Word:
    return uint32(1)


@device
def _any(digits: Slot) -> Word:
    """1 if a digit anywhere in the warp is not zero."""
    bits = 0
    for digit in digits:
        bits |= digit
    return cuda.any_sync(_WHOLE_WARP, bits != 0)


@device
def _raise(
    table: PowerTable, exponents: Rows, items: Slot, window: int, digits: int, basis: Basis
) -> Number:
    """The powers by fixed windows, given the table's entries 0 and 1."""
    ones = each(_one, (items,))
    x = load(table, ones)
    for entry in range(2, 1 << window):
        x = product(x, load(table, ones), basis)
        store(table, entry, x)

    x = load(table, each(_digit, (items,), exponents, digits - 1, window))
    for position in range(digits - 2, -1, -1):
        entries = each(_digit, (items,), exponents, position, window)
        for _ in range(window):
            x = product(x, x, basis)
        if _any(entries):
            x = product(x, load(table, entries), basis)
    return x


def power(bits: int, primes: int, row_count: int) -> Callable[..., None]:
    plan = Plan(bits, primes, row_count)
    slots, rows = tuple(range(plan.slots)), tuple(range(plan.rows))
    prime_words, shared_words = plan.prime_words, plan.shared_words
    tile, number_words = plan.tile, plan.number_words

    def kernel(
        sums: LongPointer,
        bases: Rows,
        exponents: Rows,
        one: Rows,
        constants: Rows,
        tables: WordPointer,
        window: int,
        digits: int,
        start: int,
    ) -> None:
        """The powers of the items from `start` on, as the sums that `finish` takes.

        `constants` has a row for each modulus, and their count divides both `start` and the number
        of blocks. Each warp keeps its 2^window powers in a part of `tables`.
        """
        mine = advance(constants.data, row_start(constants, cuda.blockIdx.x))
        shared, lane = _copy_to_shared(mine, shared_words), cuda.threadIdx.x % WARP
        my_primes = advance(shared, 2 * (lane % GROUP))
        basis = Basis(slots, my_primes, advance(shared, prime_words + 4 * lane))
        conversions = advance(mine, shared_words + 4 * lane)

        # Tiles are dealt to the blocks in turn, so that a small batch still spreads over the card.
        # The shuffle tells the compiler that a warp's threads agree, and so take the same branches.
        warp = cuda.shfl_sync(_WHOLE_WARP, int32(cuda.threadIdx.x // WARP), 0)
        seat, moduli = int64(warp) * cuda.gridDim.x + cuda.blockIdx.x, constants.count
        table = PowerTable(advance(tables, (seat * number_words << window) + lane), slots, rows)
        first = start + seat + quotient(seat, moduli) * moduli * (tile - 1)
        if first < bases.count:
            items = each(_item, (rows,), first, moduli)
            for entry in range(2):
                enter(table, entry, bases if entry else one, items, conversions, basis)
            x = _raise(table, exponents, items, window, digits, basis)
            leave(sums, bases.stride, items, bases.count, x, conversions, basis)

    return kernel
