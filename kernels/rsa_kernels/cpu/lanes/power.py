"""Exponentiation in three ways, and the kernel that chooses one for each vector of items."""

from typing import NamedTuple

import numpy as np

from rsa_kernels.cpu.lanes.columns import clear, copy
from rsa_kernels.cpu.lanes.modulus import (
    LaneModulus,
    PackedModuli,
    Words,
    lay_out_modulus,
    modulus_vectors,
)
from rsa_kernels.cpu.lanes.products import multiply_rows
from rsa_kernels.cpu.lanes.residues import load_residue, multiply, square, store_reduced
from rsa_kernels.cpu.lanes.transpose import Items, items_of, load_modulus, pick_rows
from rsa_kernels.cpu.lanes.windows import Plan, Steps, exponent_bits, exponent_length, plan_for
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_kernel, compact_subroutine
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    digit_bits,
    digit_of,
    lane_count,
    lanes_of,
    shift_in,
    where_negative,
    zero,
)
from rsa_kernels.cpu.machine.unit import Workspace


class PowerSpace(NamedTuple):
    """The workspace of one vector of exponentiations."""

    picks: Lanes
    """One vector: each lane's row of the exponents."""
    chosen: Lanes
    """One vector: each lane's entry of the table."""
    masks: Lanes
    """A vector for each entry of the table, for scan_table."""
    factor: Lanes
    x: Lanes
    """The base, and then the power."""
    table: Lanes
    """2^window residues, directly after x."""


class Exponents(NamedTuple):
    """Those of one vector of items, to be read `window` bits at a time."""

    rows: Words
    bits: int
    window: int
    secret: bool


def power_vectors(digits: int, window: int) -> int:
    """The workspace that power_rows takes: a LaneModulus and a PowerSpace."""
    entries = 1 << max(window, 1)
    return modulus_vectors(digits) + 2 + entries + (2 + entries) * digits


@compact_inlined
def sliding_windows(
    space: PowerSpace, steps: Steps, plan: Plan, plain_base: bool, modulus: LaneModulus
) -> Lanes:
    """x^e, where all lanes share e. They take the steps that windows.plan_windows wrote.

    The power, out of its working form, is x times the factor that is returned. That saves a product
    where the plan ends on the base, and the `plain_base` in modulus.piece can take its place.
    """
    entries, digits = space.x, modulus.digits
    count, result, last_factor = plan.length, plan.result, modulus.leave
    if plain_base and count and steps[count - 1, 2] == 0:
        count, result, last_factor = count - 1, steps[count - 1, 1], modulus.piece
    for step in range(count):
        out, a, b = steps[step, 0] * digits, steps[step, 1] * digits, steps[step, 2] * digits
        multiply(entries[out:], entries[a:], entries[b:], modulus)
    copy(space.x, entries[result * digits :], digits)
    return last_factor


@compact_subroutine
def fixed_windows(space: PowerSpace, exponents: Exponents, ways: int, modulus: LaneModulus) -> None:
    """x = x^e, with the same products in the same order for every e of that many bits.

    With `ways` = 2, e has only every other window of the exponent: the odd ones in an odd lane.
    """
    rows, bits, window, secret = exponents
    x, factor, stride = space.x, space.factor, ways * window
    fill_table(space, 1 << window, modulus)
    top = max(bits - 1, 0) // stride
    for position in range(top, -1, -1):
        for lane in range(lane_count(x)):
            row, low = space.picks[0, lane], position * stride + (lane & ways - 1) * window
            space.chosen[0, lane] = exponent_bits(rows, row, low, window) if low < bits else 0
        entry = x if position == top else factor
        if secret:
            scan_table(entry, space, 1 << window, modulus.digits)
        else:
            look_up(entry, space.table, space.chosen, modulus.digits)
        if position < top:
            for _ in range(stride):
                square(x, x, modulus)
            multiply(x, x, factor, modulus)


@compact_inlined
def windows_in_two_lanes(space: PowerSpace, exponents: Exponents, modulus: LaneModulus) -> None:
    """x = x^e in the odd lanes, where lanes 2i and 2i + 1 hold the same item.

    One lane takes the even windows on the base x, and the other the odd ones on x^(2^window). That
    halves the multiplications between the squarings, and the power is the product of the two.
    """
    x, other, odd = space.x, space.factor, space.chosen
    for lane in range(lane_count(x)):
        odd[0, lane] = -(lane & 1)
    for done in range(exponents.window):
        square(other, other if done else x, modulus)
    for i in range(modulus.digits):
        x[i] = where_negative(odd[0], other[i], x[i])
    fixed_windows(space, exponents, 2, modulus)
    for i in range(modulus.digits):
        other[i] = shift_in(x[i], x[i])
    multiply(x, x, other, modulus)


@compact_inlined
def fill_table(space: PowerSpace, entries: int, modulus: LaneModulus) -> None:
    """table = 1, x, ..., x^(entries - 1)."""
    table, one, digits = space.table, space.factor, modulus.digits
    clear(one, digits)
    one[0] = digit_of(zero(one) + 1)
    multiply(table, one, modulus.enter, modulus)
    for entry in range(1, entries):
        if entry % 2:
            multiply(table[entry * digits :], table[(entry - 1) * digits :], space.x, modulus)
        else:
            square(table[entry * digits :], table[entry // 2 * digits :], modulus)


@compact_inlined
def look_up(out: Lanes, table: Lanes, chosen: Lanes, digits: int) -> None:
    """out = table entry number chosen[0], which each lane chooses for itself."""
    for lane in range(lane_count(out)):
        source = table[chosen[0, lane] * digits :]
        for i in range(digits):
            out[i, lane] = source[i, lane]


@compact_subroutine
def scan_table(out: Lanes, space: PowerSpace, entries: int, digits: int) -> None:
    """As look_up, but it reads every entry and masks out the others, so no address is a secret.

    The masks go through memory, where LLVM cannot turn them into branches or masked loads.
    """
    for entry in range(entries):
        space.masks[entry] = zero(out) - ((space.chosen[0] ^ entry) - 1 >> 63)
    for start in range(0, digits, 4):
        i = min(start, digits - 4)
        a = b = c = d = zero(out)
        for entry in range(entries):
            mask, source = space.masks[entry], space.table[entry * digits + i :]
            a, b = a | source[0] & mask, b | source[1] & mask
            c, d = c | source[2] & mask, d | source[3] & mask
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d


@compact_kernel
def power_rows(
    out: Words,
    bases: Words,
    exponents: Words,
    moduli: PackedModuli,
    window: int,
    period: int,
    secret: bool,
    start: int,
    stop: int,
    steps: Steps,
    workspace: Workspace,
) -> None:
    """out[i] = bases[i]^exponents[i] mod n[i], for the items in vectors `start` to `stop`.

    Bases may be of any width. Tables have 2^window entries. `period` is a common multiple of the
    numbers of moduli and of exponents, and `steps` is room for a plan. Of `secret` exponents, only
    their lengths decide what is done.
    """
    modulus, free = lay_out_modulus(lanes_of(workspace), moduli)
    lanes, digits, plan = lane_count(free), moduli.digits, Plan(-1, 0, 0)
    factor = free[2 + (1 << max(window, 1)) :]
    space = PowerSpace(free, free[1:], free[2:], factor, factor[digits:], factor[2 * digits :])
    # Below R/4, a base is as good a factor as a residue.
    plain_bases = moduli.montgomery and 64 * bases.shape[1] + 2 <= digits * digit_bits(free)
    for vector in range(start, stop):
        items = items_of(vector, lanes, period, len(out))
        if len(exponents) > 1 and 2 * len(out) <= lanes:
            items = Items(0, 1, len(out), 1)
        if vector == start or len(moduli.shifts) > 1:
            load_modulus(modulus, moduli, items)
        pick_rows(space.picks, items, len(bases))
        load_residue(space.x, bases, space.picks, modulus)

        pick_rows(space.picks, items, len(exponents))
        bits = 0
        for lane in range(lanes):
            bits = max(bits, exponent_length(exponents, space.picks[0, lane]))
        fixed, last_factor = Exponents(exponents, bits, max(window, 1), secret), modulus.leave
        if bits > 0 and not secret and items.step % len(exponents) == 0:
            plan = plan_for(plan, steps, exponents, space.picks[0, 0], window)
            last_factor = sliding_windows(space, steps, plan, plain_bases, modulus)
        elif items.doubled:
            windows_in_two_lanes(space, fixed, modulus)
        else:
            fixed_windows(space, fixed, 1, modulus)

        multiply(space.x, space.x, last_factor, modulus)
        store_reduced(out, items, space.x, moduli, modulus)


@compact_kernel
def power_crt_rows(
    powering: tuple[Words, Words, Words, PackedModuli, int, int, bool],
    joining: tuple[Words, Words, Words, int, PackedModuli],
    steps: Steps,
    workspaces: tuple[Workspace, Workspace],
) -> None:
    """A whole CRT whose parts fit in one vector: power_rows, and multiply_rows on its result."""
    first, last = np.int64(0), np.int64(1)  # Literals would have both kernels compiled anew.
    power_rows(*powering, int(first), int(last), steps, workspaces[0])
    multiply_rows(*joining, int(first), int(last), workspaces[1])
