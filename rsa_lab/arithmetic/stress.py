"""Operands that stress carries. Random numbers almost never make a carry ripple; these do."""

import random


def runs_of_bits(bits: int, source: random.Random) -> int:
    """A number of at most `bits` bits, made of long runs of zeros and ones."""
    value, position, ones = 0, 0, source.random() < 0.5
    while position < bits:
        length = source.randint(1, source.choice((4, 64, max(1, bits // 2))))
        value |= ones * ((1 << length) - 1) << position
        position, ones = position + length, not ones
    return value & ((1 << bits) - 1)


def stressing_moduli(bits: int, count: int, source: random.Random, *, odd: bool) -> list[int]:
    """Moduli of exactly `bits` bits (two or more), all odd or all even, the extremes first."""
    top = 1 << (bits - 1)
    patterns = [2 * top - 1, top, *(top | runs_of_bits(bits, source) for _ in range(count - 2))]
    return [n & ~1 | odd for n in patterns[:count]]


def stressing_residues(modulus: int, count: int, source: random.Random) -> list[int]:
    """Values in [0, modulus): the edge cases, then runs of bits counted from either end."""
    bits = modulus.bit_length()
    top = 1 << (bits - 1)
    values = [-1, top - 1, -2, 0, 1, top, top + 1, modulus // 2][:count]
    while len(values) < count:
        values.append(source.choice((1, -1)) * runs_of_bits(bits, source))
    return [value % modulus for value in values]
