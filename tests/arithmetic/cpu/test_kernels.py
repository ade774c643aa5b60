"""The bounds that the CPU kernels state, and the paths that the public functions seldom take."""

import math
import os
import pickle
import random
import subprocess
import sys
from dataclasses import dataclass
from itertools import cycle, pairwise, product

import gmpy2
import numba
import numpy as np
import pytest

from rsa_kernels.cpu.lanes.columns import product_columns
from rsa_kernels.cpu.lanes.modulus import lay_out_modulus, modulus_vectors, room_for_trees
from rsa_kernels.cpu.lanes.residues import multiply
from rsa_kernels.cpu.lanes.transpose import Items, load_modulus
from rsa_kernels.cpu.machine.compact import compact_subroutine
from rsa_kernels.cpu.machine.simd import LanesType, digit_of, lanes_of, value_of
from rsa_kernels.cpu.machine.unit import (
    GUARD_BITS,
    LEAST_KARATSUBA,
    LEAST_LONG_FOLD,
    LEAST_TABLE_USES,
    STRAIGHT_SPREAD_BITS,
    Unit,
    best_unit,
)
from rsa_kernels.cpu.spread import power as spread
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.constants import fold_table, pack_words
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.cpu.spread import Spread
from rsa_lab.arithmetic.job import MAX_POWER_BITS
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues
from tests.backends import CPU_BACKENDS

each_cpu_backend = pytest.mark.parametrize("backend", CPU_BACKENDS.values(), ids=CPU_BACKENDS)
MULTIPLIERS = list(dict.fromkeys([best_unit(), Unit(4), Unit(8, ifma=True)]))


@pytest.mark.parametrize("unit", [Unit(8, ifma=True), Unit(4)], ids=str)
def test_the_stated_bounds_hold_at_the_longest_modulus(unit):
    assert unit.strip_is_exact()
    assert unit.columns_fit(unit.digits(MAX_POWER_BITS))
    assert unit.spread_digits(MAX_POWER_BITS) + 1 <= 2**9
    assert not unit.columns_fit(10 * unit.digits(MAX_POWER_BITS))


def test_a_unit_that_breaks_a_bound_is_refused():
    @dataclass(frozen=True)
    class WideDigits(Unit):
        digit_bits = 50

    with pytest.raises(OverflowError):
        CpuBackend(unit=WideDigits(4)).ring([7]).using(Lanes)


@numba.njit
def product_and_square(out, operands, size, workspace):
    """out = the columns of a·b and of a², with the digits of a and b in `operands`."""
    a = lanes_of(workspace)
    both, square, pairs = a[2 * size :], a[4 * size :], a[6 * size :]
    for i in range(2 * size):
        a[i] = operands[i]
        a[i] = digit_of(a[i])
    product_columns(both, a, a[size:], size, pairs)
    product_columns(square, a, a, size, pairs)
    for i in range(2 * size):
        out[0, i], out[1, i] = both[i, 0], square[i, 0]


@pytest.mark.parametrize("unit", MULTIPLIERS, ids=str)
@pytest.mark.parametrize("size", [5, 6, 7, 8, 21, 47, 48, 49, 50, 51, 335])
def test_columns_are_exact_where_digits_differ_the_most(unit, size):
    """Paired strips multiply differences of digits: each pattern of 0 and β - 1 is an extreme."""
    width = unit.digit_bits

    def value(digits):
        return sum(digit << i * width for i, digit in enumerate(digits))

    patterns = [[(bits >> i % 4 & 1) * (2**width - 1) for i in range(size)] for bits in range(2**4)]
    patterns.append([pow(3, 99 + i, 2**width) for i in range(size)])
    for near_half in 2 ** (width - 1) - 1, 2 ** (width - 1) + 1:  # The largest low halves.
        patterns += [[(near_half, odd)[i % 2] for i in range(size)] for odd in (1, 2**width - 1)]
    out = np.empty((2, 2 * size), np.int64)
    for a, b in product(patterns, repeat=2):
        product_and_square(out, np.array(a + b), size, unit.workspace(8 * size))
        assert list(map(value, out.tolist())) == [value(a) * value(b), value(a) ** 2]


@numba.njit
def modular_product(out, operands, squaring, earlier, moduli, workspace):
    """out = the digits of a·b or of a² in working form, with those of a and b in `operands`."""
    modulus, a = lay_out_modulus(lanes_of(workspace), moduli)
    load_modulus(modulus, moduli, Items(0, 1, 1, 0))
    size = moduli.digits
    for _ in range(earlier):
        multiply(a, a, a, modulus)
    for i in range(2 * size):
        a[i] = operands[i]
        a[i] = digit_of(a[i])
    multiply(a, a, a if squaring else a[size:], modulus)
    for i in range(size):
        a[i] = value_of(a[i])
        out[i] = a[i, 0]


@pytest.mark.parametrize("unit", MULTIPLIERS, ids=str)
@pytest.mark.parametrize(("reduction", "limit"), [("montgomery", 4), ("barrett", 2)])
@pytest.mark.parametrize(
    ("size", "earlier"),
    [(size, 0) for size in (5, 6, 10, 11, 21, 63, 64, 78, 79, 127, 157, 168, 253, 313, 315)]
    + [(size, LEAST_TABLE_USES) for size in (13, 14, 15, 16, 17, 21, 27, 28, 29)],
)
def test_the_largest_operands_are_reduced_into_range(unit, reduction, limit, size, earlier):
    """At each length where another routine takes over, or Karatsuba goes a level deeper.

    After enough `earlier` products a table may do the reducing.
    """
    width, source = unit.digit_bits, random.Random(size)
    radix, half = 1 << size * width, 1 << (size + 1) // 2 * width
    for n in stressing_moduli(size * width - GUARD_BITS, 4, source, odd=True):
        constants = Lanes(CpuBackend(unit=unit).make_ring([n], reduction)).constants
        twin = source.randrange(4 * n // half) * (half + 1) % (4 * n)
        squared = [
            4 * n - 1,
            half - 1,
            4 * n // half * half - half,
            twin,
            *stressing_residues(n, 3, source),
        ]
        horner = radix - 1, n - 1 if reduction == "montgomery" else radix >> width
        for a, b in [*zip(squared, squared, strict=True), *pairwise(squared), horner]:
            digits = [x >> i * width & (1 << width) - 1 for x in (a, b) for i in range(size)]
            out, space = np.empty(size, np.int64), unit.workspace(modulus_vectors(size) + 2 * size)
            modular_product(out, np.array(digits), a == b, earlier, constants, space)
            result = sum(digit << i * width for i, digit in enumerate(out.tolist()))
            scale = radix if reduction == "montgomery" else 1
            assert result < limit * n
            assert result * scale % n == a * b % n


def test_columns_and_trees_have_room_at_every_length():
    def tree(digits, least):
        half = (digits + 1) // 2
        return (
            3 * digits if digits < least else 1 + 2 * tree(half, least) + tree(digits - half, least)
        )

    unit = Unit(4)
    for digits in range(4, unit.digits(MAX_POWER_BITS) + 1):
        assert unit.columns_fit(digits)
        assert 2 * tree(digits, LEAST_KARATSUBA) <= room_for_trees(digits)
        sizes, low = [block + 1 for block in unit.long_folds(digits)], 0
        trees = [-(-digits // size) * tree(size, LEAST_LONG_FOLD) for size in sizes]
        assert sum(trees) <= room_for_trees(digits)
        for size in sizes:
            assert tree(size, LEAST_LONG_FOLD) <= room_for_trees(digits)
            low += size - 1
            assert low + size - 1 < digits


@each_cpu_backend
def test_a_table_is_not_kept_for_the_next_moduli(backend):
    source = random.Random(28)
    moduli = stressing_moduli(1024, 19, source, odd=True)
    bases = [source.randrange(n) for n in moduli]
    ring, e = backend.ring(moduli), source.getrandbits(2 * LEAST_TABLE_USES)
    powers = ring.using(Lanes).power(ring.from_ints(bases), [e])
    assert ring.to_ints(powers) == [pow(x, e, n) for x, n in zip(bases, moduli, strict=True)]


def test_spilled_vectors_are_aligned_wherever_the_stack_is():
    """An unaligned one may straddle two pages, which costs that process a third of its speed."""

    @compact_subroutine
    def square(a, size):
        product_columns(a[size:], a, a, size, a[3 * size :])

    square.compile((LanesType(Unit(8)), numba.int64))
    assert "alignstack=64" in square.inspect_llvm(square.signatures[0])


@each_cpu_backend
@pytest.mark.parametrize("bits", [64, 192, 256, 320, 1024])
def test_a_power_may_end_on_the_plain_base(backend, bits):
    source = random.Random(bits)
    for n in stressing_moduli(bits, 2, source, odd=True):
        ring, bases = backend.ring([n]), stressing_residues(n, 9, source)
        for e in (1, 2, 3, 4, 65537, 2**70 + 1):
            powers = ring.using(Lanes).power(ring.from_ints(bases), [e])
            assert ring.to_ints(powers) == [pow(x, e, n) for x in bases]


@pytest.mark.parametrize("method", [Lanes, Spread])
@pytest.mark.parametrize("count", [0, 1, 2, 9])
@pytest.mark.parametrize(
    "factors",
    [
        [[2**127 - 1, 2**521 - 1]],
        [[2, 2**127 - 1]],
        [[3, 5, 7, 11, 13, 17, 19, 23, 29]],
        [[2**61 - 1, 7], [11, 2**89 - 1], [3, 5]],
        [[3**5200, 5**3600]],
    ],
    ids=["two", "even", "nine", "keys", "long"],
)
def test_the_parts_of_a_crt_are_joined(method, count, factors):
    moduli = list(map(math.prod, factors))
    ring = CpuBackend().make_ring(moduli, "auto")
    crt, bases = ring.crt(factors), [n - 1 - i for i, n in zip(range(count), cycle(moduli))]
    crt.parts.pin(method if count else Lanes)
    powers = ring.power_crt(ring.from_ints(bases), [77] * len(crt.parts.moduli), crt)
    assert ring.to_ints(powers) == list(map(gmpy2.powmod, bases, cycle([77]), cycle(moduli)))


@pytest.mark.parametrize("reduction", ["montgomery", "barrett"])
def test_each_long_modulus_of_a_batch_has_its_own_trees(reduction):
    source = random.Random(5)
    moduli = [1, 3, *stressing_moduli(8192, 9, source, odd=True)]
    ring, bases = CpuBackend().make_ring(moduli, reduction), [source.randrange(n) for n in moduli]
    powers = ring.using(Lanes).power(ring.from_ints(bases), [11])
    assert ring.to_ints(powers) == list(map(gmpy2.powmod, bases, cycle([11]), moduli))


def test_constants_refuse_to_carry_their_address_to_another_process():
    with pytest.raises(TypeError, match="address"):
        pickle.dumps(CpuBackend().ring([7]).using(Lanes).constants)


@each_cpu_backend
@pytest.mark.parametrize("bits", [2, 90, 146, 147, 333, 334, 354, 355, 1024, MAX_POWER_BITS])
def test_a_number_spread_across_the_lanes_gives_the_same_powers(backend, bits):
    source = random.Random(bits)
    moduli = [n for odd in (True, False) for n in stressing_moduli(bits, 3, source, odd=odd)]
    ring, exponents = backend.ring(moduli), [1, 2, 65537, 2**40 - 1, 2**39]
    pools = [stressing_residues(n, 10, source) for n in moduli]
    bases = [pool[i] for i in range(10) for pool in pools]
    powers = ring.using(Spread).power(ring.from_ints(bases), exponents)
    assert ring.to_ints(powers) == list(map(gmpy2.powmod, bases, cycle(exponents), cycle(moduli)))


@numba.njit
def spread_square(out, operand, folds, layout, workspace):
    """out = operand² in K digits, in place. Returns whether the straight-line code did it."""
    space = spread.lay_out_space(lanes_of(workspace), layout)
    for place in range(layout.digits - 1):
        space.keep[0, place] = -1
    for row in range(layout.digits + 1):
        spread.load_spread(space.folds[row * layout.vectors :], folds, row, layout.vectors)
    spread.load_spread(space.table, operand, 0, layout.vectors)
    space.columns[0] = -1  # Only the loops write there.
    spread.multiply_modulo(space.table, space.table, space.table, space, layout)
    spread.store_spread(out, 0, space.table, layout)
    return space.columns[0, 0] == -1


@pytest.mark.parametrize("bits", STRAIGHT_SPREAD_BITS)
def test_a_straight_line_square_is_right_or_leaves_the_job_to_the_loops(bits):
    unit, source, straight = Unit(8, ifma=True), random.Random(bits), []
    layout = spread.lay_out(unit, bits, 0)
    width = layout.digits * unit.digit_bits
    for n in stressing_moduli(width - unit.digit_bits - 10, 3, source, odd=False):
        folds = fold_table([n], unit, layout.digits)
        for a in [
            source.getrandbits(width),
            2**width - 1,
            *stressing_residues(2**width, 40, source),
        ]:
            out, space = pack_words([0], width + 64), unit.workspace(layout.size)
            straight.append(spread_square(out, pack_words([a], width), folds, layout, space))
            assert int.from_bytes(out.tobytes(), "little") % n == a * a % n
    assert straight[:2] == [True, False]


@each_cpu_backend
@pytest.mark.parametrize("reduction", ["montgomery", "barrett"])
@pytest.mark.parametrize("bits", [0, 1, 2, 7, 63, 64, 65, 128, 1024])
def test_items_that_get_two_lanes_each_give_the_same_powers(backend, reduction, bits):
    source = random.Random(bits)
    for count in range(1, backend.unit.lanes // 2 + 2):
        moduli = [source.getrandbits(300 - 40 * i) | 1 for i in range(count)]
        ring, bases = backend.ring(moduli, reduction), [source.randrange(n) for n in moduli]
        exponents = [2**bits - 1, source.getrandbits(bits), 2**bits >> 1, 0, 1]
        powers = ring.power(ring.from_ints(bases), exponents)
        assert ring.to_ints(powers) == list(map(pow, bases, exponents, moduli))


@each_cpu_backend
def test_long_batches_under_a_rota_of_keys_come_back_in_order(backend):
    source = random.Random(4)
    moduli, exponents = stressing_moduli(130, 3, source, odd=True), [0, 2**90 + 12345]
    bases, ring = [source.getrandbits(130) for _ in range(2 * 6 * 8 + 13)], backend.ring(moduli)
    expected = list(map(pow, bases, cycle(exponents), cycle(moduli)))
    assert ring.to_ints(ring.power(ring.from_ints(bases), exponents)) == expected


@each_cpu_backend
@pytest.mark.parametrize("keys", [2, 4, 8])
def test_a_last_vector_that_is_partly_empty_keeps_each_items_modulus(backend, keys):
    moduli = [2**127 - 1 - 2 * key for key in range(keys)]
    ring = backend.ring(moduli)
    for count in range(1, 26):
        values = [3**80 + i for i in range(count)]
        batch = ring.from_ints(values)
        squares = list(map(pow, values, cycle([2]), cycle(moduli)))
        assert ring.to_ints(ring.multiply(batch, batch)) == squares
        assert ring.to_ints(ring.power(batch, [2])) == squares


COMPILE_FOR_ARM = """
import re
import llvmlite.binding as llvm
from rsa_kernels.cpu.lanes import routines
from rsa_kernels.cpu.spread import power as spread
from rsa_kernels.cpu.machine.unit import Unit
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.spread import Spread

for digits in (6, 21, 42):
    routines.routine_for(Unit(2), digits, True)
ring = CpuBackend(unit=Unit(2)).ring([7])
ring.using(Spread)._unreduced(ring.from_ints([2]), [5])
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
products = routines.short_montgomery, routines.tabled_montgomery, routines.montgomery
for kernel in (*products, spread.power_spread):
    code = kernel.inspect_llvm(kernel.signatures[0])
    code = re.sub(r"(?m)^(target |.*llvm.x86.sse...mxcsr).*$", "", code)
    # LLVM cuts long labels short, and may then take two for one.
    code = re.sub(r"(?m)(^|(?<=%))_ZN\\w+", lambda name: f"f{abs(hash(name[0]))}", code)
    code = code.replace("llvm.x86.atomic", "atomic")  # In Numba's reference counting, not ours.
    print(len(re.findall(r"fmla\\s+v\\d+\\.2d", machine.emit_assembly(llvm.parse_assembly(code)))))
"""


def test_the_kernels_compile_to_neon_for_arm64(tmp_path):
    environment = {**os.environ, "RSA_LAB_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE_FOR_ARM]
    vector_fmas = subprocess.check_output(command, env=environment, text=True).split()
    assert len(vector_fmas) == 4
    assert min(map(int, vector_fmas)) >= 8
