"""A kernel of almost nothing but wide multiplies, to measure how many a card can do."""

from collections.abc import Callable

from numba import cuda

from rsa_kernels.cuda.intrinsics import (
    Columns,
    Limbs,
    WordPointer,
    add_row,
    add_word,
    columns_of,
    device,
    load_limbs,
    scan_limbs,
    store_limbs,
    total,
    zero_limbs,
)


@device
def _round(columns: Columns, limb: int, a: Limbs) -> tuple[Columns, int]:
    """The factor comes from the sum, so that no product can be computed once and reused."""
    return add_row(columns, a, columns.odd[1]), limb


def multiplies(limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)

    def kernel(words: WordPointer, repeats: int) -> None:
        """repeats · limbs² wide multiplies in each thread, on its own `limbs` words."""
        a = load_limbs(words, limbs * cuda.grid(1), 4, zero)
        columns = add_row(columns_of(a), a, a[0])
        for _ in range(repeats):
            columns, _limbs = scan_limbs(_round, columns, a, a)
        a, excess = total(columns)  # Every column is used, or its multiplies would be dropped.
        store_limbs(words, limbs * cuda.grid(1), 4, add_word(a, excess))

    return kernel
