"""The ring of the `cpu` back end: one residue in each SIMD lane."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import chain

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu import spread
from rsa_kernels.cpu.windows import most_steps
from rsa_kernels.cpu.modulus import Moduli, Words
from rsa_kernels.cpu.power import power_rows, power_vectors
from rsa_kernels.cpu.products import multiply_rows, product_vectors
from rsa_kernels.cpu.unit import GUARD_BITS, Unit
from rsa_lab.arithmetic.limbs import LimbRing, Rows, limb_count, pack_ints, uses_montgomery
from rsa_lab.arithmetic.ring import Backend, Factors, Reduction
from rsa_lab.arithmetic.threads import in_pieces

MAX_WINDOW = 6
MAX_TABLE_BYTES = 1 << 24
_NO_FACTORS = np.empty((1, 0), np.int64)


def montgomery_constants(n: int, radix_bits: int, block_bits: int) -> tuple[int, ...]:
    """The Montgomery column of rsa_kernels.cpu.modulus.Modulus."""
    modulus, block = gmpy2.mpz(n), 1 << block_bits
    reciprocal = block - gmpy2.invert(modulus, block)
    fold = (modulus * reciprocal + 1) >> block_bits
    r_squared = int((gmpy2.mpz(1) << 2 * radix_bits) % modulus)
    return n, int(reciprocal), int(fold), r_squared, r_squared, 1


def barrett_constants(n: int, radix_bits: int, shift: int) -> tuple[int, ...]:
    """The Barrett column of rsa_kernels.cpu.modulus.Modulus."""
    scaled, radix = n << shift, 1 << radix_bits
    reciprocal = int((gmpy2.mpz(1) << 2 * radix_bits) // scaled)
    return scaled, reciprocal, radix - scaled, 1, radix % scaled, 1 << shift


def best_window(bits: int, ones: int) -> int:
    """log2 of the table size that needs the fewest products, for an exponent with that many 1s."""
    return min(range(MAX_WINDOW + 1), key=lambda w: (1 << w) + min(ones, bits / (w + 1.5)))


def _words(rows: Rows) -> Words:
    return rows.view(np.uint64)


class LaneRing(LimbRing):
    def __init__(
        self, backend: Backend, moduli: Sequence[int], reduction: Reduction, unit: Unit
    ) -> None:
        super().__init__(backend, moduli, reduction)
        self.unit, self.digits = unit, unit.digits(self.bits)
        if not (unit.strip_is_exact() and unit.columns_fit(self.digits)):
            raise OverflowError(f"{unit} cannot hold the sums of a {self.bits}-bit product")
        self._radix_bits = radix_bits = self.digits * unit.digit_bits
        montgomery = uses_montgomery(moduli, reduction)
        if montgomery:
            shifts, block_bits = [0] * len(moduli), unit.height * unit.digit_bits
            constants = [montgomery_constants(n, radix_bits, block_bits) for n in moduli]
        else:
            shifts = [radix_bits - GUARD_BITS - n.bit_length() for n in moduli]
            constants = list(map(barrett_constants, moduli, [radix_bits] * len(moduli), shifts))
        rows = pack_ints(list(chain(*constants)), limb_count(radix_bits + unit.digit_bits))
        self.constants = Moduli(_words(rows), np.array(shifts, np.int64), self.digits, montgomery)

    def adopt(self, batch: Rows) -> Rows:
        return self._products(len(batch), batch, batch, _NO_FACTORS)

    def multiply(self, a: Rows, b: Rows) -> Rows:
        return self._products(len(a), a, b, np.arange(len(b)).reshape(-1, 1))

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        if self._is_better_spread(len(bases), exponents):
            return self.adopt(self._power_spread(bases, exponents))
        return self._power_in_lanes(bases, exponents)

    def power_crt(self, bases: Rows, exponents: Sequence[int], factors: Factors) -> Rows:
        """As in Ring, less every `adopt`: these kernels reduce their operands as they load them."""
        parts, weights = self._crt_plan(factors)
        assert isinstance(parts, LaneRing)
        ways, copies = len(weights), bases.repeat(len(weights), axis=0)
        few = parts._is_better_spread(len(copies), exponents)
        powers = (parts._power_spread if few else parts._power_in_lanes)(copies, exponents)
        terms = (self.multiply(powers[way::ways].copy(), weights[way]) for way in range(ways))
        return reduce(self.add, terms)

    def _is_better_spread(self, count, exponents):
        return 0 < count <= 2 and min(exponents) > 0

    @cached_property
    def _folds(self) -> Words:
        digits, width = spread.spread_digits(self.unit, self.bits), self.unit.digit_bits
        rows = []
        for n in map(gmpy2.mpz, self.moduli):
            power = gmpy2.mpz(1) << (digits - 2) * width
            rows += [int(power := (power << width) % n) for _ in range(digits + 1)]
        return _words(pack_ints(rows, self.limbs))

    def _power_spread(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        longest = max(exponents)
        bits = longest.bit_length()
        window = best_window(bits, longest.bit_count())
        layout = spread.lay_out(self.unit, spread.spread_digits(self.unit, self.bits), window)
        out = np.zeros((len(bases), 2 + limb_count(layout.digits * self.unit.digit_bits)), np.uint32)
        spread.power_spread(_words(out), _words(bases), _words(pack_ints(exponents, limb_count(bits))), self._folds, layout, window, 0, len(bases),
            np.empty((most_steps(bits, window), 3), np.int32), self.unit.workspace(layout.size))
        return out

    def _power_in_lanes(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        longest = max(exponents, default=0)
        bits = longest.bit_length()
        window = best_window(bits, longest.bit_count() if len(exponents) == 1 else bits)
        rows = _words(pack_ints(exponents, limb_count(bits)))
        period = math.lcm(len(self.moduli), len(exponents))
        operands = _words(bases), rows, self.constants, window, period
        return self._run(
            lambda *a: power_rows(*a[:-1], np.empty((most_steps(bits, window), 3), np.int32), a[-1]), len(bases), operands, power_vectors(self.digits, window), bits + 2
        )

    def powers_of(self, base: Rows, exponents: Sequence[int]) -> Rows:
        """With a table of base^(d·2^(w·j)) for every digit d and place j, nothing is squared."""
        count, bits = len(exponents), max(exponents, default=0).bit_length()
        widths = [
            w for w in range(1, 13) if -(-bits // w) << w <= MAX_TABLE_BYTES // (4 * self.limbs)
        ]
        if count < 8 * self.unit.lanes or count < bits // 16 or bits < 16 or not widths:
            return super().powers_of(base, exponents)
        width = min(widths, key=lambda w: -(-bits // w) * (count + (2 << w)))
        places = -(-bits // width)

        # Entry d·places + j is base^(d·2^(w·j)). Each round doubles the digits that it covers.
        table = self.from_ints([1] * places)
        step = super().powers_of(base, [1 << (width * j) for j in range(places)])
        for _ in range(width):
            table = self.concatenate([table, self.multiply(table, step)])
            step = self.multiply(step, step)

        octets = pack_ints(exponents, limb_count(places * width)).view(np.uint8)
        binary = np.unpackbits(octets, axis=1, count=places * width, bitorder="little")
        digits = binary.reshape(count, places, width) @ (1 << np.arange(width, dtype=np.int16))
        lost = 1 << (self._radix_bits * (places - 1) * self.constants.montgomery)
        entries = digits.astype(np.int64) * places + np.arange(places)
        return self._products(count, self.from_ints([lost]), table, entries)

    def _products(self, count: int, a: Rows, table: Rows, entries: NDArray[np.int64]) -> Rows:
        operands = _words(a), _words(table), entries, self.constants
        products = 2 + entries.shape[1]
        return self._run(multiply_rows, count, operands, product_vectors(self.digits), products)

    def _run(
        self,
        kernel: Callable[..., None],
        count: int,
        operands: tuple[object, ...],
        space: int,
        products: int,
    ) -> Rows:
        """Run a kernel that spends about `products` products on each vector of `count` items."""
        out = np.empty((count, self.limbs), np.uint32)

        def work(start: int, stop: int) -> None:
            kernel(_words(out), *operands, start, stop, self.unit.workspace(space))

        seconds = products * (6e-8 + 5e-10 * self.digits**2)
        vectors = -(-count // self.unit.lanes)
        in_pieces(work, vectors, threads=self.backend.threads, seconds_each=seconds)
        return out
