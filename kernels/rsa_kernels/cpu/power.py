"""Exponentiation: sliding windows where all lanes share an exponent, fixed windows otherwise."""

from rsa_kernels.cpu.columns import clear
from rsa_kernels.cpu.compact import inlined, kernel, subroutine
from rsa_kernels.cpu.modulus import Moduli, Modulus, Words
from rsa_kernels.cpu.residues import load_residue, multiply, square, store_reduced
from rsa_kernels.cpu.simd import (
    Lanes,
    digit_of,
    lane_count,
    lanes_of,
    shift_in,
    where_negative,
    zero,
)
from rsa_kernels.cpu.transpose import (
    Items,
    items_of,
    lay_out_modulus,
    load_modulus,
    modulus_vectors,
    pick_rows,
)
from rsa_kernels.cpu.unit import Workspace
from rsa_kernels.cpu.windows import Steps, exponent_bits, exponent_length, plan_windows


@inlined
def follow_plan(table: Lanes, steps: Steps, count: int, modulus: Modulus) -> None:
    """Take the steps that windows.plan_windows wrote, in every lane."""
    digits = modulus.digits
    for step in range(count):
        out, a = table[steps[step, 0] * digits :], table[steps[step, 1] * digits :]
        if steps[step, 1] == steps[step, 2]:
            square(out, a, modulus)
        else:
            multiply(out, a, table[steps[step, 2] * digits :], modulus)


@subroutine
def look_up(out: Lanes, table: Lanes, entries: Lanes, digits: int) -> None:
    """out = table entry number entries[0], which each lane chooses for itself."""
    for lane in range(lane_count(out)):
        entry = entries[0, lane]
        source = table[entry * digits :]
        same = (entries[0] ^ entry) - 1  # Negative in the lanes that want this entry.
        for i in range(digits):
            out[i] = where_negative(same, source[i], out[i])


@inlined
def raise_odd_lanes(x: Lanes, window: int, scratch: Lanes, modulus: Modulus) -> None:
    """x = x^(2^window) in the odd lanes."""
    odd, power = scratch, scratch[1:]
    for lane in range(lane_count(x)):
        odd[0, lane] = -(lane & 1)
    for done in range(window):
        square(power, power if done else x, modulus)
    for i in range(modulus.digits):
        x[i] = where_negative(odd[0], power[i], x[i])


@inlined
def fix_windows(
    x: Lanes, exponents: Words, picks: Lanes, bits: int, window: int, doubled: int, modulus: Modulus
) -> None:
    """x = x^e for the exponents that picks[0] names, of at most `bits` bits.

    After x comes room for the table 1, x, ..., x^(2^window - 1). picks[1:] is scratch.

    An item with two lanes (Items.doubled) needs half the multiplications: one lane takes the even
    windows and the other the odd ones, both at once, and the power is the product of the two.
    """
    digits, entries, factor = modulus.digits, picks[1:], picks[2:]
    table, stride = x[digits:], window << doubled
    if doubled:
        raise_odd_lanes(x, window, entries, modulus)
    clear(factor, digits)
    factor[0] = digit_of(zero(x) + 1)
    multiply(table, factor, modulus.enter, modulus)
    for entry in range(1, 1 << window):
        multiply(table[entry * digits :], table[(entry - 1) * digits :], x, modulus)

    top = max(bits - 1, 0) // stride
    for position in range(top, -1, -1):
        for lane in range(lane_count(x)):
            row, low = picks[0, lane], position * stride + (lane & doubled) * window
            entries[0, lane] = exponent_bits(exponents, row, low, window) if low < bits else 0
        look_up(x if position == top else factor, table, entries, digits)
        if position < top:
            for _ in range(stride):
                square(x, x, modulus)
            multiply(x, x, factor, modulus)
    if doubled:
        for i in range(digits):
            factor[i] = shift_in(x[i], x[i])
        multiply(x, x, factor, modulus)


def power_vectors(digits: int, window: int) -> int:
    """The workspace that power_rows takes."""
    return modulus_vectors(digits) + (2 + (1 << max(window, 1))) * digits + 2


@kernel
def power_rows(
    out: Words,
    bases: Words,
    exponents: Words,
    moduli: Moduli,
    window: int,
    period: int,
    start: int,
    stop: int,
    steps: Steps,
    workspace: Workspace,
) -> None:
    """out[i] = bases[i]^exponents[i] mod n[i], for the items in vectors `start` to `stop`.

    Bases may be of any width. Tables have 2^window entries. `period` is a common multiple of the
    numbers of moduli and of exponents, and `steps` is room for a plan.
    """
    modulus, picks = lay_out_modulus(lanes_of(workspace), moduli)
    x, planned, count, result = picks[moduli.digits + 2 :], -1, 0, 0
    for vector in range(start, stop):
        items = items_of(vector, lane_count(x), period, len(out))
        if len(exponents) > 1 and 2 * len(out) <= lane_count(x):
            items = Items(0, 1, len(out), 1)
        if vector == start or len(moduli.shifts) > 1:
            load_modulus(modulus, moduli, items)
        pick_rows(picks, items, len(bases))
        load_residue(x, bases, picks, modulus)

        pick_rows(picks, items, len(exponents))
        bits, power = 0, x
        for lane in range(lane_count(x)):
            bits = max(bits, exponent_length(exponents, picks[0, lane]))
        if bits > 0 and items.step % len(exponents) == 0:
            if planned != picks[0, 0]:
                planned = picks[0, 0]
                count, result = plan_windows(steps, exponents, planned, window)
            follow_plan(x, steps, count, modulus)
            power = x[result * moduli.digits :]
        else:
            width = max(window - items.doubled, 1)
            fix_windows(x, exponents, picks, bits, width, items.doubled, modulus)

        multiply(x, power, modulus.leave, modulus)
        store_reduced(out, items, x, moduli, modulus)
