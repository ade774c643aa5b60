"""Powers with exponents of any sign and of very different lengths."""

from collections.abc import Iterator, Sequence

import numpy as np

from rsa_lab.arithmetic.ring import Batch, Indices, Ring

_SHORT_BITS = 32


def powers(ring: Ring, bases: Batch, exponents: Sequence[int]) -> Batch:
    """Each base raised to its exponent. Exponents and moduli are one for all, or one for each."""
    if (least := min(exponents, default=0)) < 0:
        bases, exponents = without_negatives(ring, bases, exponents)
        least = min(exponents)
    if len(exponents) <= 1 or least.bit_length() >= least_alike(max(exponents).bit_length()):
        return ring.power(bases, exponents) if len(bases) else bases
    groups = list(like_lengths(exponents))
    if len(ring.moduli) > 1:  # With the longest modulus among its own, a group's rows stay as wide.
        groups = [np.append(group, ring.moduli.index(max(ring.moduli))) for group in groups]
    parts, places, done = [], np.empty(len(bases), np.intp), 0
    for group in groups:
        own, part = ring.select(bases, group)
        wanted = group[:-1] if len(ring.moduli) > 1 else group
        own_exponents = [exponents[i] for i in wanted.tolist()] + [0] * (len(group) - len(wanted))
        parts.append(own.power(part, own_exponents))
        places[wanted], done = done + np.arange(len(wanted)), done + len(group)
    return ring.take(ring.concatenate(parts), places)


def without_negatives(
    ring: Ring, bases: Batch, exponents: Sequence[int]
) -> tuple[Batch, Sequence[int]]:
    """Bases and exponents that give the same powers. Only those that need an inverse get one."""
    if min(exponents, default=0) >= 0:
        return bases, exponents
    wanted = np.resize([e < 0 for e in exponents], len(bases))
    inverses = ring.invert(ring.where(wanted, bases, ring.from_ints([1] * len(bases))))
    return ring.where(wanted, inverses, bases), list(map(abs, exponents))


def like_lengths(exponents: Sequence[int]) -> Iterator[Indices]:
    """The places of the exponents in groups, since a batch takes as long as its longest."""
    lengths = np.fromiter(map(int.bit_length, exponents), np.int64, len(exponents))
    left = np.arange(len(lengths))
    while len(left):
        long = lengths[left] >= least_alike(lengths[left].max())
        yield left[long]
        left = left[~long]


def least_alike(longest: int) -> int:
    """The fewest bits of an exponent that is worth raising together with one of that many."""
    return 0 if longest <= _SHORT_BITS else -(-longest // 4)
