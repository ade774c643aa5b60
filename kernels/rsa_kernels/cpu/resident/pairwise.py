"""Sums, differences and products of two batches, item by item."""

from rsa_kernels.cpu.lanes.modulus import (
    LaneModulus,
    PackedModuli,
    Words,
    lay_out_modulus,
    modulus_at,
    modulus_vectors,
)
from rsa_kernels.cpu.lanes.residues import load_residue, masked_choice, multiply, square
from rsa_kernels.cpu.lanes.transpose import Items, pick_rows
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_kernel
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    carry_of,
    digit_of,
    lane_count,
    lanes_of,
    value_of,
    zero,
)
from rsa_kernels.cpu.machine.unit import Workspace
from rsa_kernels.cpu.resident.moves import turn_to

ADD, SUBTRACT, MULTIPLY, SQUARE = range(4)


@compact_inlined
def add_or_subtract(out: Lanes, a: Lanes, b: Lanes, adding: bool, modulus: LaneModulus) -> None:
    """out = a ± b. Needs a, b < 4n and gives out < 4n.

    Both a + b - 4n and a - b lie within ±4n. The lanes where that is negative get 4n more.
    """
    raised, borrow, carry = modulus.columns, zero(out), zero(out)
    for i in range(modulus.digits):
        x, y, four_n = value_of(a[i]), value_of(b[i]), value_of(modulus.n[i]) << 2
        difference = x + y - four_n if adding else x - y
        low, high = difference + borrow, difference + four_n + carry
        out[i], borrow = digit_of(low), carry_of(low)
        raised[i], carry = digit_of(high), carry_of(high)
    for i in range(modulus.digits):
        out[i] = masked_choice(borrow, raised[i], out[i])


@compact_inlined
def operate(out: Lanes, operation: int, a: Lanes, b: Lanes, modulus: LaneModulus) -> None:
    if operation == MULTIPLY:
        multiply(out, a, b, modulus)
    elif operation == SQUARE:
        square(out, a, modulus)
    else:
        add_or_subtract(out, a, b, operation == ADD, modulus)


@compact_kernel
def combine(
    out: Workspace,
    operation: int,
    a: Workspace,
    b: Workspace,
    count: int,
    moduli: PackedModuli,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """out = a + b, a - b, a · b or a², for `count` items. The blocks of a shorter b repeat."""
    modulus, _ = lay_out_modulus(lanes_of(workspace), moduli)
    digits, b_vectors = moduli.digits, len(b) - 1
    b_at = start * digits % b_vectors
    for block in range(start, stop):
        turn_to(block, start, count, modulus, moduli)
        z, x, y = lanes_of(out)[block * digits :], lanes_of(a)[block * digits :], lanes_of(b)[b_at:]
        operate(z, operation, x, y, modulus)
        b_at = b_at + digits if b_at + digits < b_vectors else 0


@compact_kernel
def combine_few(
    out: Workspace,
    operation: int,
    a: Workspace,
    b: Workspace,
    digits: int,
    routine: int,
    loaded: Workspace,
) -> None:
    """`combine` for whole batches of one length, under the modulus that moves.load_only left."""
    modulus = modulus_at(lanes_of(loaded), digits, routine)
    for at in range(0, len(out) - 1, digits):
        operate(lanes_of(out)[at:], operation, lanes_of(a)[at:], lanes_of(b)[at:], modulus)


@compact_kernel
def combine_with_rows(
    out: Workspace,
    operation: int,
    a: Workspace,
    b: Words,
    digits: int,
    routine: int,
    loaded: Workspace,
) -> None:
    """The same, where b is a plain row for each item, or one for all."""
    modulus, picks = (
        modulus_at(lanes_of(loaded), digits, routine),
        lanes_of(loaded)[modulus_vectors(digits) :],
    )
    y, lanes = picks[1:], lane_count(picks)
    for block in range((len(out) - 1) // digits):
        if block == 0 or len(b) > 1:
            pick_rows(picks, Items(block * lanes, 1, len(b), 0), len(b))
            load_residue(y, b, picks, modulus)
        operate(
            lanes_of(out)[block * digits :], operation, lanes_of(a)[block * digits :], y, modulus
        )
