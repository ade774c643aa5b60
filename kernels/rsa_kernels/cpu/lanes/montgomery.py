"""Montgomery reduction, mostly by folding."""

from rsa_kernels.cpu.lanes.columns import add_product, carry
from rsa_kernels.cpu.lanes.karatsuba import multiply_trees, split
from rsa_kernels.cpu.lanes.modulus import LaneModulus, room_for
from rsa_kernels.cpu.lanes.pairs import add_paired_strip
from rsa_kernels.cpu.lanes.short import strip_quotient
from rsa_kernels.cpu.machine.compact import compact_inlined
from rsa_kernels.cpu.machine.simd import Lanes, digit_bits, strip_height
from rsa_kernels.cpu.machine.unit import LEAST_LONG_FOLD, MOST_LONG_FOLDS


@compact_inlined
def montgomery_reduce(out: Lanes, low: int, modulus: LaneModulus) -> None:
    """out = t / R mod n, where t is in modulus.columns. Needs t < 1.5·R·n and gives out < 4n.

    The textbook clears each low digit of t with a multiple of n, which it can find only after the
    digit before. Here a block b of low digits is instead taken away, and b·(β^-h mod n) is added
    h places higher: the same residue, with no quotient to wait for. Only the last h digits need a
    true Montgomery step. The folds add less than 1.001·R·n in all and that step less than R·n, so
    out < (1.5 + 1.001 + 1)·n. The first `low` digits have been folded already.
    """
    height, digits = strip_height(out), modulus.digits
    columns, block, quotient = modulus.columns, modulus.scratch, modulus.scratch[height:]
    fold, fold_pairs, last = modulus.addend, modulus.addend_pairs, digits - height

    while low < last:
        count = min(height, last - low)
        columns[low + count] += carry(block, columns[low:], count)
        add_product(columns[low + height :], block, count, fold, fold_pairs, digits)
        low += count

    strip_quotient(quotient, columns[last:], modulus.reciprocal)
    add_paired_strip(columns[last:], quotient, modulus.n, modulus.n_pairs, digits)
    # The last of the low columns is now within a small carry of a multiple of β. So round it.
    columns[digits - 1] += 1 << digit_bits(out) - 1
    columns[digits] += carry(modulus.scratch, columns[digits - 1 :], 1)
    carry(out, columns[digits:], digits)


@compact_inlined
def fold_long_blocks(modulus: LaneModulus) -> int:
    """Fold blocks of just under L/2, L/4, ... digits, by Karatsuba. Returns the digits folded.

    A block of B digits is multiplied by β^-B mod n in pieces of B + 1 digits. It ends at least a
    digit short of the top, so it adds less than R·n/β. Columns from 2L up are never read: the
    result is below R, so it is enough to be right modulo R².
    """
    columns, digits, low, least = modulus.columns, modulus.digits, 0, LEAST_LONG_FOLD
    block, addend_tree, first_time = modulus.trees, modulus.long_trees, not modulus.uses[0, 0]
    for fold in range(MOST_LONG_FOLDS):
        count = (digits - 1) >> fold + 1
        size, addend = count + 1, modulus.long_addends[fold * room_for(digits) :]
        if size < least:
            break
        product, scratch = modulus.scratch, modulus.scratch[2 * size + 2 :]
        columns[low + count] += carry(product, columns[low:], count)
        product[count] = 0
        split(block, product, size, least, False, scratch)
        low += count
        for at in range(0, digits, size):
            if first_time:
                split(addend_tree, addend[at:], size, least, True, scratch)
            used = multiply_trees(product, block, addend_tree, size, least, scratch)
            addend_tree = addend_tree[used:]
            for i in range(2 * size):
                columns[low + at + i] += product[i]
    modulus.uses[0, 0] += 1
    return low
