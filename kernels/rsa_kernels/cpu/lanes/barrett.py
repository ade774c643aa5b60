"""Barrett reduction, which needs no odd modulus."""

from rsa_kernels.cpu.lanes.columns import add_product, carry, clear, copy
from rsa_kernels.cpu.lanes.modulus import LaneModulus
from rsa_kernels.cpu.machine.compact import compact_inlined
from rsa_kernels.cpu.machine.simd import Lanes, strip_height


@compact_inlined
def barrett_reduce(out: Lanes, modulus: LaneModulus) -> None:
    """out = t mod N, where t is in modulus.columns. Needs t < R²/8 and gives out < 2N.

    The quotient q = floor(t/β^(L-1) · floor(R²/N) / β^(L+1)) is short of t/N by less than 1 for the
    last floor, 1/8 for the reciprocal's, and (L + 40)/β for the digits of t and the products that
    are left out. Then t - q·N is below R, so it equals t + q·(R - N) mod R. Each of the two
    products thus needs only half of its columns.
    """
    t, digits, height = modulus.columns, modulus.digits, strip_height(out)
    estimate = modulus.scratch

    high = t[digits + 1 :]  # Clear of the L columns that the last step still needs.
    carry(estimate, t, 2 * digits)
    copy(high, estimate[digits - 1 :], digits + 1)
    clear(estimate, 2 * digits + 2)
    for i in range(0, digits + 1, height):
        skip = max(0, digits - i - height)
        rows = min(height, digits + 1 - i)
        part, pairs = modulus.reciprocal[skip:], modulus.reciprocal_pairs[2 * skip :]
        add_product(estimate[i + skip :], high[i:], rows, part, pairs, digits + 1 - skip)
    # Every column that was added to must be carried: one may be negative, and q must not overshoot.
    carry(estimate[digits - height :], estimate[digits - height :], digits + 1 + height)

    quotient = estimate[digits + 1 :]
    for i in range(0, digits, height):
        rows, pairs = min(height, digits - i), modulus.addend_pairs
        add_product(t[i:], quotient[i:], rows, modulus.addend, pairs, digits - i)
    carry(out, t, digits)
