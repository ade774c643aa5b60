"""Montgomery reduction, mostly by folding."""

from rsa_kernels.cpu.columns import add_product, carry, clear
from rsa_kernels.cpu.compact import subroutine
from rsa_kernels.cpu.modulus import Modulus
from rsa_kernels.cpu.pairs import add_paired_strip
from rsa_kernels.cpu.simd import Lanes, strip_height
from rsa_kernels.cpu.strip import add_strip


@subroutine
def montgomery_reduce(out: Lanes, modulus: Modulus) -> None:
    """out = t / R mod n, where t is in modulus.columns. Needs t < 1.5·R·n and gives out < 4n.

    The textbook clears each low digit of t with a multiple of n, which it can find only after the
    digit before. Here a block b of low digits is instead taken away, and b·(β^-h mod n) is added
    h places higher: the same residue, with no quotient to wait for. Only the last h digits need a
    true Montgomery step. The folds add less than 1.001·R·n in all and that step less than R·n, so
    out < (1.5 + 1.001 + 1)·n.
    """
    height = strip_height(out)
    columns, block, quotient = modulus.columns, modulus.scratch, modulus.scratch[height:]
    fold, fold_pairs, last = modulus.addend, modulus.addend_pairs, modulus.digits - height

    low = 0
    while low < last:
        count = min(height, last - low)
        columns[low + count] += carry(block, columns[low:], count)
        add_product(columns[low + height :], block, count, fold, fold_pairs, modulus.digits)
        low += count

    carry(block, columns[last:], height)
    clear(quotient, 2 * height)
    add_strip(quotient, block, modulus.reciprocal, height)
    carry(quotient, quotient, height)
    add_paired_strip(columns[last:], quotient, modulus.n, modulus.n_pairs, modulus.digits)

    columns[modulus.digits] += carry(block, columns[last:], height)  # These digits are now zero.
    carry(out, columns[modulus.digits :], modulus.digits)
