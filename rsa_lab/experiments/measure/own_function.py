"""A reader's exponentiation function as a back end, so that any workload can run on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.mpz import Mpz
from rsa_lab.arithmetic.gmp.ring import Mpzs
from rsa_lab.arithmetic.method import Methods
from rsa_lab.arithmetic.operands import as_integer, as_ints

BatchPower = Callable[[list[int], int, int], Any]


def for_batches(function: Callable[..., Any], bits: int) -> BatchPower:
    """The function itself if it takes a list of bases, or else a loop over it."""
    modulus = (1 << bits) - 1
    try:
        function([2, 3], 3, modulus)
    except Exception as batch_error:
        try:
            as_integer(function(2, 3, modulus), "a power")
        except Exception as error:
            batch_error.add_note(f"That was on a list of bases. On one base: {error!r}")
            raise batch_error from error
        return lambda bases, exponent, n: [function(base, exponent, n) for base in bases]
    return function


class OwnPower:
    """The function on batches. `used` tells whether a workload had any work for it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._on_batches: BatchPower | None = None

    @property
    def used(self) -> bool:
        return self._on_batches is not None

    def __call__(self, bases: list[int], exponent: int, modulus: int) -> list[int]:
        self._on_batches = self._on_batches or for_batches(self._function, modulus.bit_length())
        powers, _ = as_ints(self._on_batches(bases[:], exponent, modulus), "your function's result")
        if len(powers) != len(bases):
            raise ValueError(f"your function gave {len(powers)} results for {len(bases)} bases")
        return powers


class ByOwnPower(Mpz):
    """One call for each pair of an exponent and a modulus, which both cycle along the bases."""

    def power(self, bases: Mpzs, exponents: Sequence[int]) -> Mpzs:
        backend = OwnBackend.of(self.ring.backend)
        moduli, powers = self.ring.mpz_moduli, list(bases)
        period = math.lcm(len(exponents), len(moduli))
        for at in range(min(period, len(bases))):
            exponent, modulus = int(exponents[at % len(exponents)]), int(moduli[at % len(moduli)])
            powers[at::period] = backend.power(list(map(int, bases[at::period])), exponent, modulus)
        return powers

    def powers_of(self, base: Mpzs, exponents: Sequence[int]) -> Mpzs:
        return self.power(base[:1] * len(exponents), exponents)


@dataclass(frozen=True, kw_only=True)
class OwnBackend(GmpBackend):
    """GMP for all but exponentiation."""

    methods: ClassVar[Methods] = (ByOwnPower,)
    power: OwnPower
