"""The bounds that the CPU kernels state, and the paths that the public functions seldom take."""

import os
import random
import subprocess
import sys
from dataclasses import dataclass
from itertools import cycle, product

import gmpy2
import numba
import numpy as np
import pytest

from rsa_kernels.cpu.columns import add_product, multiply_columns, square_columns
from rsa_kernels.cpu.pairs import pair_up
from rsa_kernels.cpu.residues import reduce
from rsa_kernels.cpu.simd import digit_of, lanes_of, value_of
from rsa_kernels.cpu.transpose import Items, lay_out_modulus, load_modulus, modulus_vectors
from rsa_kernels.cpu.unit import GUARD_BITS, Unit, best_unit
from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.ring import MAX_POWER_BITS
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
        CpuBackend(unit=WideDigits(4)).ring([7])


@numba.njit
def product_and_square(out, operands, size, workspace):
    """out = the columns of a·b and of a², with the digits of a and b in `operands`."""
    a = lanes_of(workspace)
    both, square, pairs = a[2 * size :], a[4 * size :], a[6 * size :]
    for i in range(2 * size):
        a[i] = operands[i]
        a[i] = digit_of(a[i])
    multiply_columns(both, a, a[size:], size, pairs)
    square_columns(square, a, size, pairs)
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
    out = np.empty((2, 2 * size), np.int64)
    for a, b in product(patterns, repeat=2):
        product_and_square(out, np.array(a + b), size, unit.workspace(8 * size))
        assert list(map(value, out.tolist())) == [value(a) * value(b), value(a) ** 2]


@numba.njit
def reduce_sum_of_products(out, operands, moduli, workspace):
    """out = the digits of reduce(a·b + c·d), with the digits of a, b, c and d in `operands`."""
    modulus, a = lay_out_modulus(lanes_of(workspace), moduli)
    load_modulus(modulus, moduli, Items(0, 1, 1, 0))
    size = moduli.digits
    for i in range(4 * size):
        a[i] = operands[i]
        a[i] = digit_of(a[i])
    multiply_columns(modulus.columns, a, a[size:], size, modulus.scratch)
    pair_up(modulus.scratch, a[3 * size :], size)
    add_product(modulus.columns, a[2 * size :], size, a[3 * size :], modulus.scratch, size)
    reduce(a, modulus)
    for i in range(size):
        a[i] = value_of(a[i])
        out[i] = a[i, 0]


@pytest.mark.parametrize("unit", MULTIPLIERS, ids=str)
@pytest.mark.parametrize(("reduction", "limit"), [("montgomery", 4), ("barrett", 2)])
@pytest.mark.parametrize("near_bits", [200, 1024, MAX_POWER_BITS - 60])
def test_the_largest_operands_are_reduced_into_range(unit, reduction, limit, near_bits):
    size, width = unit.digits(near_bits), unit.digit_bits
    radix = 1 << size * width
    for n in stressing_moduli(size * width - GUARD_BITS, 4, random.Random(1), odd=True):
        constants = CpuBackend(unit=unit).ring([n], reduction).constants
        square = 4 * n - 1, 4 * n - 1, 0, 0
        horner = 4 * n - 1, n - 1, radix - 1, n - 1 if reduction == "montgomery" else 1
        for a, b, c, d in (square, horner):
            digits = [x >> i * width & (1 << width) - 1 for x in (a, b, c, d) for i in range(size)]
            out, space = np.empty(size, np.int64), unit.workspace(modulus_vectors(size) + 4 * size)
            reduce_sum_of_products(out, np.array(digits), constants, space)
            result = sum(digit << i * width for i, digit in enumerate(out.tolist()))
            scale = radix if reduction == "montgomery" else 1
            assert result < limit * n
            assert result * scale % n == (a * b + c * d) % n


@each_cpu_backend
@pytest.mark.parametrize("bits", [2, 90, 146, 147, 333, 334, 354, 355, 1024, MAX_POWER_BITS])
def test_a_number_spread_across_the_lanes_gives_the_same_powers(backend, bits):
    source = random.Random(bits)
    moduli = [n for odd in (True, False) for n in stressing_moduli(bits, 3, source, odd=odd)]
    ring, exponents = backend.ring(moduli), [1, 2, 65537, 2**40 - 1, 2**39]
    pools = [stressing_residues(n, 10, source) for n in moduli]
    bases = [pool[i] for i in range(10) for pool in pools]
    powers = ring.adopt(ring._power_spread(ring.from_ints(bases), exponents))
    assert ring.to_ints(powers) == list(map(gmpy2.powmod, bases, cycle(exponents), cycle(moduli)))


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
from rsa_kernels.cpu import power, products, spread
from rsa_kernels.cpu.unit import Unit
from rsa_lab.arithmetic.cpu import CpuBackend

ring = CpuBackend(unit=Unit(2)).ring([7])
ring.power(ring.from_ints([2, 3]), [0, 5])
ring.adopt(ring._power_spread(ring.from_ints([2]), [5]))
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
for kernel in (power.power_rows, products.multiply_rows, spread.power_spread):
    code = re.sub(r"(?m)^target .*$", "", kernel.inspect_llvm(kernel.signatures[0]))
    code = code.replace("llvm.x86.atomic", "atomic")  # In Numba's reference counting, not ours.
    print(len(re.findall(r"fmla\\s+v\\d+\\.2d", machine.emit_assembly(llvm.parse_assembly(code)))))
"""


def test_the_kernels_compile_to_neon_for_arm64(tmp_path):
    environment = {**os.environ, "RSA_LAB_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE_FOR_ARM]
    vector_fmas = subprocess.check_output(command, env=environment, text=True).split()
    assert len(vector_fmas) == 3
    assert min(map(int, vector_fmas)) >= 8
