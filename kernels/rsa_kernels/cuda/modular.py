"""The modular kernels. Each function here makes one, for a number of limbs in a thread.

`size` is the number of threads in a group. The rows of `moduli` hold what the reduction's
`load_modulus` reads, and ⊗ stands for its `product`.
"""

from collections.abc import Callable

from numba import cuda
from numba.cuda.types import uint32, uint64

from rsa_kernels.cuda import barrett, montgomery
from rsa_kernels.cuda.group import (
    WHOLE_WARP,
    add,
    add_if,
    join_group,
    load,
    reduce_once,
    store,
    subtract,
)
from rsa_kernels.cuda.intrinsics import Word, Words, device, load_limbs, store_limbs, zero_limbs
from rsa_kernels.cuda.rows import Rows, quotient, row_start

REDUCTIONS = {"montgomery": montgomery, "barrett": barrett}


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
        ones: Rows,
        moduli: Rows,
        size: int,
        table: Words,
        window: int,
        digits: int,
        start: int,
    ) -> None:
        """out = base ⊗ base ⊗ ..., by fixed windows, from item `start` on. `ones` is ⊗'s unit.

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
            x = base = load(group, bases, item, 0)
            store_limbs(table, mine, step, load(group, ones, item, 0))
            store_limbs(table, mine + entry_words, step, base)
            for entry in range(2, 1 << window):
                x = product(group, x, base, modulus)
                store_limbs(table, mine + entry * entry_words, step, x)

            digit = _digit(exponents, item, digits - 1, window)
            x = load_limbs(table, mine + digit * entry_words, step, zero)
            for position in range(digits - 2, -1, -1):
                digit = _digit(exponents, item, position, window)
                # Squarings and the multiplication share one copy of the code, which fits the cache.
                for turn in range(window + cuda.any_sync(WHOLE_WARP, digit != 0)):
                    factor = x
                    if turn == window:
                        factor = load_limbs(table, mine + digit * entry_words, step, zero)
                    x = product(group, x, factor, modulus)
            store(group, out, item, x)
            first += cuda.gridDim.x * in_block

    return kernel
