"""Barrett's product: the quotient is estimated by multiplying with a stored reciprocal.

This is the form of Möller and Granlund, "Improved division by invariant integers" (2011),
Algorithm 4, with the whole number as the word. It takes three plain products to Montgomery's two,
and works for even moduli too.
"""

from typing import NamedTuple

from numba.cuda.types import uint32

from rsa_kernels.cuda.groups.group import (
    Group,
    add,
    add_if,
    load,
    reduce_once,
    settle,
    shuffle,
    subtract,
)
from rsa_kernels.cuda.intrinsics import (
    Columns,
    Limbs,
    add_first_row,
    columns_of,
    device,
    scan_limbs,
    shift_down,
)
from rsa_kernels.cuda.rows import Rows


class BarrettModulus(NamedTuple):
    n: Limbs
    """B / 2 ≤ n < B. A shorter modulus is shifted up."""
    reciprocal: Limbs
    """⌊(B² - 1) / n⌋ - B."""


@device
def load_modulus(group: Group, moduli: Rows, item: int) -> BarrettModulus:
    width = group.size * len(group.zero)
    return BarrettModulus(load(group, moduli, item, 0), load(group, moduli, item, width))


@device
def _round(columns: Columns, limb: int, fixed: tuple[Group, Limbs, int]) -> tuple[Columns, int]:
    """sum = (sum + a · limb) / 2³². The word shifted out replaces the limb that is now used up."""
    group, a, owner = fixed
    columns = add_first_row(columns, a, shuffle(limb, group.first_lane + owner))
    finished = shuffle(columns.even[0], group.first_lane)
    from_above = shuffle(columns.even[0], group.next_lane)
    columns = shift_down(columns, from_above if group.rank != group.size - 1 else uint32(0))
    return columns, finished if group.rank == owner else limb


@device
def multiply_add(group: Group, a: Limbs, b: Limbs, c: Limbs) -> tuple[Columns, Limbs]:
    """The high half of a · b + c, still to be settled, and the low half."""
    columns = columns_of(c)
    for owner in range(group.size):
        columns, b = scan_limbs(_round, columns, b, (group, a, owner))
    return columns, b


@device
def product(group: Group, a: Limbs, b: Limbs, modulus: BarrettModulus) -> Limbs:
    """a · b mod n. One factor must be below n; the other may be anything."""
    columns, low = multiply_add(group, a, b, group.zero)
    high, _ = settle(group, columns)
    columns, fraction = multiply_add(group, high, modulus.reciprocal, low)
    estimate, _ = settle(group, columns)
    quotient, _ = add(group, estimate, high, 1)
    _, multiple = multiply_add(group, modulus.n, quotient, group.zero)
    remainder, _ = subtract(group, low, multiple)
    # The quotient is often one too large, and then remainder > fraction; rarely, one too small.
    _, too_large = subtract(group, fraction, remainder)
    remainder = add_if(group, too_large, remainder, modulus.n)
    return reduce_once(group, remainder, False, modulus.n)
