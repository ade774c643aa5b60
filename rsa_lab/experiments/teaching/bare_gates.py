"""Encrypted bits with the scheme's bare gates, so that a lesson can wear them out."""

from rsa_lab.schemes.fhe.ciphertexts import Bit, Ciphertext, Formula


class _Unguarded(Ciphertext):
    def _gate(self, formula: Formula, other: Bit) -> Ciphertext:
        return _Unguarded(formula(self._residue, self._operand(other)))


def unguarded(ciphertext: Ciphertext) -> Ciphertext:
    """The same ciphertext, with gates that keep no estimate of noise and never recrypt."""
    return _Unguarded(ciphertext._residue)
