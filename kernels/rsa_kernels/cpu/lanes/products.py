"""Products of rows, item by item, and their sums, which are how the parts of a CRT are joined."""

from rsa_kernels.cpu.lanes.columns import copy
from rsa_kernels.cpu.lanes.modulus import PackedModuli, Words, lay_out_modulus, modulus_vectors
from rsa_kernels.cpu.lanes.residues import add, halve_bound, load_residue, multiply, store_reduced
from rsa_kernels.cpu.lanes.transpose import Items, item_in, load_digits, load_modulus, pick_rows
from rsa_kernels.cpu.machine.compact import compact_kernel
from rsa_kernels.cpu.machine.simd import lane_count, lanes_of
from rsa_kernels.cpu.machine.unit import Workspace


def product_vectors(digits: int) -> int:
    """The workspace that multiply_rows takes."""
    return modulus_vectors(digits) + 3 * digits + 1


@compact_kernel
def multiply_rows(
    out: Words,
    a: Words,
    b: Words,
    ways: int,
    moduli: PackedModuli,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """out[i] = Σ a[i·ways + w]·b_w[i] mod n[i], over w < ways, in vectors `start` to `stop`.

    `a` may be of any width. b is b_0, b_1, ... end to end, below n, and each repeats. If b is empty
    it stands for 1. Its rows are taken as they stand, so a product leaves Montgomery's form.
    """
    modulus, total = lay_out_modulus(lanes_of(workspace), moduli)
    digits, lanes, period = moduli.digits, lane_count(total), len(b) // ways
    term, factor, picks = total[digits:], total[2 * digits :], total[3 * digits :]
    for vector in range(start, stop):
        items = Items(vector * lanes, 1, len(out), 0)
        if vector == start or lanes % len(moduli.shifts):
            load_modulus(modulus, moduli, items)
        for way in range(ways):
            for lane in range(lanes):
                picks[0, lane] = item_in(items, lane) * ways + way
            load_residue(term, a, picks, modulus)
            if period:
                pick_rows(picks, items, period)
                picks[0] += way * period
                load_digits(factor, b, picks, 0, digits, modulus.scratch)
                multiply(term, term, factor, modulus)
            if way:
                add(total, total, term, digits)
                halve_bound(total, 2, modulus)
            else:
                copy(total, term, digits)
        if not (moduli.montgomery and period):
            multiply(total, total, modulus.leave, modulus)
        store_reduced(out, items, total, moduli, modulus)
