"""Decrypt: the bit is the parity of the noise [c·w], unless that has wrapped round d."""

import math
from functools import cached_property

from rsa_lab.arithmetic.elements import Cycle, Elements, concatenate, residues
from rsa_lab.schemes.fhe.lattice import centred

_CERTAINTY_BITS = 40
"""A garbled ciphertext passes for a sound one about once in 2^40 times."""


class Decryptor:
    """The secret w, held in the ring's own form, and what it shows of one ciphertext."""

    def __init__(self, secret: Elements, root: int) -> None:
        self._secret, self._root, self._d = secret, root, secret.ring.moduli[0]

    def bit(self, ciphertext: Elements) -> int:
        """Decrypt as in the paper, which gives a chance bit for a garbled ciphertext."""
        return self._centred(ciphertext * self._secret)[0] & 1

    def examine(self, ciphertext: Elements) -> tuple[int | None, float]:
        """The bit and its headroom, log2(d / |[c·w]|); or None and 0 if it is garbled.

        Noise that has wrapped round is a chance value, so much headroom proves that it has not.
        Otherwise the secret's other coefficients w_i = [w·r^i] decide: each [c·w_i] has the parity
        of bit·w_i until it wraps, and a chance parity after that.
        """
        (noise,) = self._centred(ciphertext * self._secret)
        bit, headroom = noise & 1, math.log2(self._d) - math.log2(abs(noise) or 1)
        if headroom <= _CERTAINTY_BITS:
            others, parities = self._others
            found = [each & 1 for each in self._centred(others * Cycle(ciphertext))]
            if found != [bit & parity for parity in parities]:
                return None, 0.0
        return bit, headroom

    @cached_property
    def _others(self) -> tuple[Elements, list[int]]:
        """w_1, w_2, ... and their parities."""
        root, coefficients = residues(self._secret.ring, [self._root]), [self._secret]
        for _ in range(_CERTAINTY_BITS):
            coefficients.append(coefficients[-1] * root)
        others = concatenate(coefficients[1:])
        return others, [w & 1 for w in self._centred(others)]

    def _centred(self, values: Elements) -> list[int]:
        return [centred(value, self._d) for value in values.tolist()]
