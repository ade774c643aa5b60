"""Kernels that derive each modulus's constants, so that the host sends nothing but the moduli.

They need no division: a number modulo n is doubled by one addition and at most one subtraction.
No modulus has fewer than `shortest` bits.
"""

from collections.abc import Callable

from numba import cuda
from numba.cuda.types import uint32

from rsa_kernels.cuda.groups.group import (
    Group,
    add,
    add_if,
    join_group,
    load,
    reduce_once,
    store,
    subtract,
)
from rsa_kernels.cuda.groups.montgomery import load_modulus, product
from rsa_kernels.cuda.intrinsics import Limbs, choose, complement, device, scan_limbs, zero_limbs
from rsa_kernels.cuda.rows import Rows, quotient


@device
def _limb_of_power(place: int, limb: int, exponent: int) -> tuple[int, int]:
    return place + 1, uint32(1 << (exponent & 31) if place == exponent >> 5 else 0)


@device
def _power_of_two(group: Group, exponent: int) -> Limbs:
    return scan_limbs(_limb_of_power, group.rank * len(group.zero), group.zero, exponent)[1]


@device
def _doubled(group: Group, x: Limbs, times: int, n: Limbs) -> Limbs:
    """x · 2^times mod n, for x below n."""
    for _ in range(times):
        x, overflow = add(group, x, x, 0)
        x = reduce_once(group, x, overflow, n)
    return x


def montgomery(limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)

    def kernel(unit: Rows, radix: Rows, moduli: Rows, size: int, shortest: int) -> None:
        """unit = B mod n and radix = B² mod n, which are 1 and B in Montgomery's form."""
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        modulus, bits = load_modulus(group, moduli, item), 32 * limbs * size
        x = reduce_once(group, _power_of_two(group, shortest - 1), False, modulus.n)
        x = _doubled(group, x, bits - shortest + 1, modulus.n)
        store(group, unit, item, x)
        x, exponent = _doubled(group, x, limbs, modulus.n), limbs
        while exponent < bits:  # x is 2^exponent in Montgomery's form.
            x, exponent = product(group, x, x, modulus), 2 * exponent
        store(group, radix, item, x)

    return kernel


@device
def _reciprocal(group: Group, n: Limbs) -> Limbs:
    """⌊(B² - 1) / n⌋ - B for n ≥ B / 2, by long division of (B - 1 - n) · B + (B - 1)."""
    remainder, result = complement(n), group.zero
    for _ in range(32 * len(n) * group.size):
        remainder, overflow = add(group, remainder, remainder, 1)
        difference, below = subtract(group, remainder, n)
        fits = overflow | (not below)
        remainder = choose(fits, difference, remainder)
        result = add(group, result, result, fits)[0]
    return result


def barrett(limbs: int) -> Callable[..., None]:
    zero = zero_limbs(limbs)

    def kernel(
        shifted: Rows,
        reciprocals: Rows,
        shifts: Rows,
        scale: Rows,
        radix: Rows,
        moduli: Rows,
        size: int,
        shortest: int,
    ) -> None:
        """Shift n up by s bits, until it fills B. Modulo that, scale = 2^s and radix = B."""
        group, item = join_group(size, zero), quotient(cuda.grid(1), size)
        n, power, shift = load(group, moduli, item, 0), _power_of_two(group, 0), 0
        for _ in range(32 * limbs * size - shortest):
            doubled, overflow = add(group, n, n, 0)
            n, power = choose(overflow, n, doubled), add_if(group, not overflow, power, power)
            shift += not overflow
        store(group, shifted, item, n)
        store(group, reciprocals, item, _reciprocal(group, n))
        store(group, scale, item, reduce_once(group, power, False, n))
        store(group, radix, item, reduce_once(group, subtract(group, zero, n)[0], False, n))
        if item < shifts.count and group.rank == 0:
            shifts.data[item] = shift

    return kernel
