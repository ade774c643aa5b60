"""The private-key operation for real keys, which must not show its secrets in the time it takes.

Three things guard it (docs/timing.md):

- The block c is *blinded*: c·r^e is raised to d, and the result m·r is divided by the random r.
  So whatever is reduced modulo a secret prime is a number that nobody outside knows.
- The exponents have a fixed length, and go to a method that takes one path for all such. A back
  end that has none gets other, equivalent exponents each time.
- The result never exists as a number, whose length would show its leading zeros.
"""

import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import gmpy2
import numpy as np

from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import Cycle, Elements, from_bytes, residues
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.ring import Choice
from rsa_lab.schemes.blocks import BlockPower, power_job
from rsa_lab.schemes.octets import Octets, as_rows

_EXPONENT_BLIND_BITS = 64


@dataclass(frozen=True, repr=False)
class ProtectedPower:
    """What the private `power` computes, under a key whose public exponent is e."""

    power: BlockPower
    e: int

    def job(self, count: int) -> Job:
        bits = max(map(int.bit_length, self.power.primes or (self.power.n,)))
        job = power_job(bits, count, self._order_bits + 1, 1, len(self.power.primes))
        return job._replace(secret=True)

    def stream(self, data: bytes, chosen: Choice) -> Iterator[Octets]:
        """The powers of big-endian blocks below n, as rows of bytes, a chunk at a time."""
        n, width = self.power.n, self.power.width
        ring, crt = self.power.rings(chosen)
        constant_time = chosen.method and chosen.method.constant_time

        def start(part: slice) -> tuple[Elements, Elements]:
            """m + s and s, for masks s that repeat."""
            x = from_bytes(ring, data[part.start * width : part.stop * width], width)
            # Item i takes pair i mod k of one list and pair i mod (k + 1) of another, so that no
            # two items have the same r, and yet few pairs are made.
            k = math.isqrt(len(x) - 1) + 1
            (a, undo_a), (b, undo_b) = (
                [Cycle(residues(ring, side)) for side in blinding_pairs(n, self.e, count)]
                for count in (k, min(k + 1, len(x)))
            )
            exponents = self._exponents if constant_time else self._blinded_exponents()
            return ((x * a * b).power(exponents, crt) * undo_a + 1) * undo_b, undo_b.items

        step = self.power.chunk_blocks(chosen.backend)
        for masked, masks in in_chunks(start, len(data) // width, step):
            yield unmasked(masked.to_bytes(width), masks.to_bytes(width), self.power.n_bytes)

    @cached_property
    def _orders(self) -> list[int]:
        """For each exponent, a number whose multiples may be added to it."""
        return [p - 1 for p in self.power.primes] or [self.e * self.power.exponents[0] - 1 or 1]

    @cached_property
    def _order_bits(self) -> int:
        """Enough for each of those, and no clue to the length of a d below n."""
        least = 0 if self.power.primes else (self.e * self.power.n).bit_length()
        return max(least, *map(int.bit_length, self._orders))

    @cached_property
    def _exponents(self) -> tuple[int, ...]:
        return self._exponents_from(1 << self._order_bits)

    def _blinded_exponents(self) -> tuple[int, ...]:
        blind = 1 << _EXPONENT_BLIND_BITS | secrets.randbits(_EXPONENT_BLIND_BITS)
        return self._exponents_from(blind << self._order_bits)

    def _exponents_from(self, least: int) -> tuple[int, ...]:
        """The first equivalent of each exponent from `least` up, which is as long as `least`."""
        pairs = zip(self.power.exponents, self._orders, strict=True)
        return tuple(least + (exponent - least) % order for exponent, order in pairs)


def blinding_pairs(n: int, e: int, count: int) -> tuple[list[int], list[int]]:
    """r^e and 1/r modulo n, for a fresh random r and its squares. No fork can share them."""
    while True:
        # Euclid's algorithm shows much of its operand, so it gets r times another random number.
        r, cover = (gmpy2.mpz(secrets.randbits(n.bit_length() + 64)) % n for _ in range(2))
        common, inverse, _ = gmpy2.gcdext(r * cover % n, n)
        if common == 1:
            break
    modulus = gmpy2.mpz(n)
    blinds, inverses = [gmpy2.powmod(r, e, modulus)], [inverse * cover % modulus]
    for _ in range(count - 1):
        blinds.append(blinds[-1] ** 2 % modulus)
        inverses.append(inverses[-1] ** 2 % modulus)
    return blinds, inverses


def unmasked(masked: bytes, masks: bytes, modulus: bytes) -> Octets:
    """Each block less its mask, modulo n, by the same steps whatever the difference is.

    All the blocks are subtracted as one long number, with a guard byte before each. That byte
    lends what the block must borrow, and keeps the long number's length fixed.
    """
    width = len(modulus)
    count = len(masked) // width

    def guarded(guard: int, rows: Octets) -> int:
        framed = np.full((count, 1 + width), guard, np.uint8)
        framed[:, 1:] = rows
        return int.from_bytes(framed.tobytes())

    repeated = as_rows(masks, len(masks) // width).take(np.arange(count), axis=0, mode="wrap")
    difference = guarded(3, as_rows(masked, count)) - guarded(1, repeated)
    borrowed = as_rows(difference.to_bytes(count * (1 + width)), count)[:, :1] - np.uint8(2)
    total = difference + guarded(1, as_rows(modulus, 1) & borrowed)
    return as_rows(total.to_bytes(count * (1 + width)), count)[:, 1:]
