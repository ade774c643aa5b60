"""The modular products from which a ring chooses one, by its reduction and its length.

Each is out = a·b in working form, for the LaneModulus at `space`; a square if a is b. out may be
either factor. Kernels reach them through residues.multiply.
"""

from rsa_kernels.cpu.lanes.barrett import barrett_reduce
from rsa_kernels.cpu.lanes.columns import fill_columns, product_columns
from rsa_kernels.cpu.lanes.karatsuba import karatsuba_columns
from rsa_kernels.cpu.lanes.modulus import modulus_at
from rsa_kernels.cpu.lanes.montgomery import fold_long_blocks, montgomery_reduce
from rsa_kernels.cpu.lanes.short import short_product, short_square
from rsa_kernels.cpu.lanes.table import make_table, table_reduce
from rsa_kernels.cpu.machine.calls import address_of, same_place
from rsa_kernels.cpu.machine.compact import compact_routine
from rsa_kernels.cpu.machine.simd import Lanes
from rsa_kernels.cpu.machine.unit import (
    LEAST_TABLE_USES,
    MOST_SHORT_DIGITS,
    USUAL_PRIME_BITS,
    Unit,
)


@compact_routine
def montgomery(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    modulus = modulus_at(space, digits, 0)
    product_columns(modulus.columns, a, b, digits, modulus.scratch)
    montgomery_reduce(out, 0, modulus)


@compact_routine
def tabled_montgomery(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    """As `montgomery`, until the moduli have been used often enough to repay a table."""
    modulus = modulus_at(space, digits, 0)
    modulus.uses[0, 0] += 1
    if modulus.uses[0, 0] == LEAST_TABLE_USES:
        make_table(modulus)
    if modulus.uses[0, 0] < LEAST_TABLE_USES:
        product_columns(modulus.columns, a, b, digits, modulus.scratch)
        montgomery_reduce(out, 0, modulus)
    else:
        fill_columns(modulus.long_trees, a, b, digits, modulus.scratch)
        table_reduce(out, modulus.long_trees, modulus)


@compact_routine
def long_montgomery(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    modulus = modulus_at(space, digits, 0)
    karatsuba_columns(a, b, modulus)
    montgomery_reduce(out, fold_long_blocks(modulus), modulus)


@compact_routine
def short_montgomery(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    """Compiled for each length."""
    modulus = modulus_at(space, digits, 0)
    if same_place(a, b):
        short_square(out, a, a, modulus.n, modulus.reciprocal, modulus.addend, digits)
    else:
        short_product(out, a, b, modulus.n, modulus.reciprocal, modulus.addend, digits)


@compact_routine
def barrett(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    modulus = modulus_at(space, digits, 0)
    product_columns(modulus.columns, a, b, digits, modulus.scratch)
    barrett_reduce(out, modulus)


@compact_routine
def long_barrett(out: Lanes, a: Lanes, b: Lanes, space: Lanes, digits: int) -> None:
    modulus = modulus_at(space, digits, 0)
    karatsuba_columns(a, b, modulus)
    barrett_reduce(out, modulus)


def routine_for(unit: Unit, digits: int, by_montgomery: bool) -> int:
    """The address of the fastest."""
    long = digits >= unit.least_karatsuba
    if not by_montgomery:
        return address_of(long_barrett if long else barrett, unit)
    if digits <= MOST_SHORT_DIGITS:
        return address_of(short_montgomery, unit, digits)
    if unit.reduces_by_table(digits):
        usual = digits == unit.digits(USUAL_PRIME_BITS)
        return address_of(tabled_montgomery, unit, digits if usual else None)
    return address_of(long_montgomery if long else montgomery, unit)
