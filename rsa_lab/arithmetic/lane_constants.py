"""The constants that the CPU kernels need for each modulus, as rsa_kernels.cpu defines them."""

from collections.abc import Sequence

import numpy as np
from gmpy2 import invert, mpz

from rsa_kernels.cpu.modulus import Moduli, Words
from rsa_kernels.cpu.unit import GUARD_BITS, Unit
from rsa_lab.arithmetic.limbs import limb_count, pack_ints


def pack_words(values: Sequence[int], bits: int) -> Words:
    return pack_ints(values, limb_count(bits)).view(np.uint64)


def montgomery_moduli(moduli: Sequence[int], unit: Unit, digits: int) -> Moduli:
    radix_bits, block_bits = digits * unit.digit_bits, unit.height * unit.digit_bits
    block, radix_squared = mpz(1) << block_bits, mpz(1) << 2 * radix_bits
    constants: list[int] = []
    for n in moduli:
        modulus = mpz(n)
        reciprocal = block - invert(modulus, block)
        addend = (modulus * reciprocal + 1) >> block_bits
        enter = int(radix_squared % modulus)
        constants += n, int(reciprocal), int(addend), enter, enter, 1
    return Moduli(pack_words(constants, radix_bits), np.zeros(len(moduli), np.int64), digits, True)


def barrett_moduli(moduli: Sequence[int], unit: Unit, digits: int) -> Moduli:
    radix_bits = digits * unit.digit_bits
    radix, radix_squared = 1 << radix_bits, mpz(1) << 2 * radix_bits
    shifts = [radix_bits - GUARD_BITS - n.bit_length() for n in moduli]
    constants: list[int] = []
    for n, shift in zip(moduli, shifts, strict=True):
        scaled = n << shift
        reciprocal = int(radix_squared // scaled)
        constants += scaled, reciprocal, radix - scaled, 1, radix % scaled, 1 << shift
    rows = pack_words(constants, radix_bits + unit.digit_bits)
    return Moduli(rows, np.array(shifts, np.int64), digits, False)


def fold_table(moduli: Sequence[int], unit: Unit, digits: int) -> Words:
    """For the spread kernel: β^i mod n for K - 1 <= i < 2K, modulus after modulus."""
    rows = []
    for n in map(mpz, moduli):
        power = mpz(1) << (digits - 2) * unit.digit_bits
        for _ in range(digits + 1):
            power = (power << unit.digit_bits) % n
            rows.append(int(power))
    return pack_words(rows, max(moduli).bit_length())
