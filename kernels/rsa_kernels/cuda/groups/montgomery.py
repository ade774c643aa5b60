"""Montgomery's product, a limb of the multiplier at a time (Koç, Acar and Kaliski's CIOS)."""

from typing import NamedTuple

from numba.cuda.types import uint32

from rsa_kernels.cuda.groups.group import Group, load, reduce_once, settle, shuffle
from rsa_kernels.cuda.intrinsics import (
    Columns,
    Limbs,
    Word,
    add_first_row,
    add_row,
    columns_of,
    device,
    scan_limbs,
    shift_down,
)
from rsa_kernels.cuda.rows import Rows


class MontgomeryModulus(NamedTuple):
    n: Limbs
    """Any odd number below B."""
    negated_inverse: int
    """-1 / n mod 2³²."""


@device
def negated_inverse(odd: int) -> Word:
    """-1 / odd mod 2³². An odd number is its own inverse to 3 bits; Newton's step doubles them."""
    inverse = odd
    for _ in range(4):
        inverse = uint32(inverse * (2 - odd * inverse))
    return uint32(0 - inverse)


@device
def load_modulus(group: Group, moduli: Rows, item: int) -> MontgomeryModulus:
    n = load(group, moduli, item, 0)
    return MontgomeryModulus(n, negated_inverse(shuffle(n[0], group.first_lane)))


@device
def _round(
    columns: Columns, limb: int, fixed: tuple[Group, Limbs, MontgomeryModulus, int]
) -> tuple[Columns, int]:
    """sum = (sum + a · limb + q · n) / 2³², where q makes the division exact.

    Each thread's lowest word moves to the thread below. That of rank 0 is zero by the choice of q,
    and goes round to the top thread, which needs a zero.
    """
    group, a, modulus, owner = fixed
    columns = add_first_row(columns, a, shuffle(limb, owner))
    q = shuffle(uint32(columns.even[0] * modulus.negated_inverse), group.first_lane)
    columns = add_row(columns, modulus.n, q)
    return shift_down(columns, shuffle(columns.even[0], group.next_lane)), limb


@device
def product(group: Group, a: Limbs, b: Limbs, modulus: MontgomeryModulus) -> Limbs:
    """a · b / B mod n, fully reduced. One factor must be below n; the other may be anything."""
    columns = columns_of(group.zero)
    for rank in range(group.size):
        columns, _ = scan_limbs(_round, columns, b, (group, a, modulus, group.first_lane + rank))
    result, overflow = settle(group, columns)
    return reduce_once(group, result, overflow, modulus.n)
