"""Running products under one modulus, where each lane follows a chain of its own."""

from rsa_kernels.cpu.lanes.columns import clear, copy
from rsa_kernels.cpu.lanes.modulus import PackedModuli, lay_out_modulus
from rsa_kernels.cpu.lanes.residues import multiply
from rsa_kernels.cpu.machine.compact import compact_kernel
from rsa_kernels.cpu.machine.simd import digit_of, lane_count, lanes_of, zero
from rsa_kernels.cpu.machine.unit import Workspace
from rsa_kernels.cpu.resident.moves import Places, copy_item, turn_to


@compact_kernel
def picked_products(
    out: Workspace,
    table: Workspace,
    picks: Places,
    runs: Places,
    moduli: PackedModuli,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """out[k] = the product of table[picks[i]] for runs[k, 0] <= i < runs[k, 1].

    A lane whose run has ended multiplies by 1, so the runs of a block should be of like length.
    """
    modulus, one = lay_out_modulus(lanes_of(workspace), moduli)
    digits, lanes = moduli.digits, lane_count(one)
    factor = one[digits:]
    turn_to(0, 0, 1, modulus, moduli)
    clear(factor, digits)
    factor[0] = digit_of(zero(one) + 1)
    multiply(one, factor, modulus.enter, modulus)
    for block in range(start, stop):
        product, step, more = lanes_of(out)[block * digits :], 0, True
        while more:
            target, more = factor if step else product, False
            copy(target, one, digits)
            for k in range(block * lanes, min((block + 1) * lanes, len(runs))):
                if runs[k, 0] + step < runs[k, 1]:
                    copy_item(target, k % lanes, lanes_of(table), picks[runs[k, 0] + step], digits)
                    more |= runs[k, 0] + step + 1 < runs[k, 1]
            if step:
                multiply(product, product, factor, modulus)
            step += 1


@compact_kernel
def invert_chains(
    out: Workspace,
    batch: Workspace,
    total: Workspace,
    backwards: bool,
    moduli: PackedModuli,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """Montgomery's trick down each lane: all inverses for one inversion and three products each.

    Forwards, out[i] = the product of the items before i, and `total` = that of all. The caller
    inverts `total`. Backwards, it loses one item at each step, and out[i] becomes 1 / batch[i].
    """
    modulus, _ = lay_out_modulus(lanes_of(workspace), moduli)
    digits, running = moduli.digits, lanes_of(total)
    turn_to(0, 0, 1, modulus, moduli)
    if not backwards:
        copy(running, lanes_of(batch)[start * digits :], digits)
    for step in range(1, stop - start):
        at = (stop - step if backwards else start + step) * digits
        before = lanes_of(out)[at:]
        if backwards:
            multiply(before, before, running, modulus)
        else:
            copy(before, running, digits)
        multiply(running, running, lanes_of(batch)[at:], modulus)
    copy(lanes_of(out)[start * digits :], running, digits)
