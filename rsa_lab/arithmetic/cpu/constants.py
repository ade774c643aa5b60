"""The constants that the CPU kernels need for each modulus, as rsa_kernels.cpu defines them."""

from collections.abc import Sequence

import numpy as np
from gmpy2 import invert, mpz, powmod

from rsa_kernels.cpu.lanes.modulus import PackedModuli, Words
from rsa_kernels.cpu.lanes.routines import routine_for
from rsa_kernels.cpu.machine.unit import GUARD_BITS, Unit
from rsa_lab.arithmetic.limbs import limb_count, pack_ints


def pack_words(values: Sequence[int], bits: int) -> Words:
    return pack_ints(values, limb_count(bits)).view(np.uint64)


def montgomery_moduli(moduli: Sequence[int], unit: Unit, digits: int) -> PackedModuli:
    width, long_blocks = unit.digit_bits, unit.long_folds(digits)
    block_bits = unit.fold_block(digits) * width
    block, radix = mpz(1) << block_bits, mpz(1) << (2 * digits - 1) * width
    constants: list[int] = []
    for n in map(mpz, moduli):
        reciprocal, below = block - invert(n, block), radix % n
        addend = (n * reciprocal + 1) >> block_bits
        constants += n, reciprocal, addend, (below << width) % n, below, 1
        for length in long_blocks:
            constants.append(powmod(2, -length * width, n))
    rows, shifts = pack_words(constants, digits * width), np.zeros(len(moduli), np.int64)
    return PackedModuli(rows, shifts, digits, True, routine_for(unit, digits, True))


def barrett_moduli(moduli: Sequence[int], unit: Unit, digits: int) -> PackedModuli:
    radix_bits = digits * unit.digit_bits
    radix, radix_squared = 1 << radix_bits, mpz(1) << 2 * radix_bits
    shifts = [radix_bits - GUARD_BITS - n.bit_length() for n in moduli]
    constants: list[int] = []
    for n, shift in zip(moduli, shifts, strict=True):
        scaled = n << shift
        constants += scaled, radix_squared // scaled, radix - scaled
        constants += 1, radix >> unit.digit_bits, 1 << shift
    rows, routine = (
        pack_words(constants, radix_bits + unit.digit_bits),
        routine_for(unit, digits, False),
    )
    return PackedModuli(rows, np.array(shifts, np.int64), digits, False, routine)


def fold_table(moduli: Sequence[int], unit: Unit, digits: int) -> Words:
    """For the spread kernel: β^i mod n for K - 1 <= i < 2K, modulus after modulus."""
    rows = []
    for n in map(mpz, moduli):
        power = mpz(1) << (digits - 2) * unit.digit_bits
        for _ in range(digits + 1):
            power = (power << unit.digit_bits) % n
            rows.append(power)
    return pack_words(rows, max(moduli).bit_length())
