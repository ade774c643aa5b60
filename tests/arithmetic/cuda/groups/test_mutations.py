"""Break each carry in the shipped PTX, one at a time, and see that the tests' operands notice."""

import math
import random
import re

import pytest

import rsa_lab
from rsa_kernels.cuda.build import Kernel, ptx
from rsa_lab.arithmetic.cuda import CudaBackend, SelfCheckFailed
from rsa_lab.arithmetic.cuda.groups import method, reductions
from rsa_lab.arithmetic.cuda.shapes import Shape
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues
from tests.arithmetic.cuda.emulator.ptx import Program

SHAPE = Shape(4, 8)
BITS = 32 * SHAPE.width
B = 1 << BITS
FAULTS = {
    r"vote\.sync\.ballot\.b32\s+(%r\d+),[^;]*;": r"mov.b32 \1, 0;",
    r"\b(add|mad)c\.": r"\1.",
}


def mutants(source):
    """Each copy of the source that has one ballot silenced or one carry dropped."""
    for pattern, replacement in FAULTS.items():
        for site in re.finditer(pattern, source):
            line = source.count("\n", 0, site.start()) + 1
            yield (
                f"{line}: {site[0]}",
                source[: site.start()] + site.expand(replacement) + source[site.end() :],
            )


def hard_moduli(odd, source):
    """Runs of bits, random bits, and two kinds for which Barrett's estimate is at its worst."""
    half, root = B // 2, math.isqrt(B)
    families = [
        [half + source.randrange(half), half + source.randrange(half >> 8), B - root + 2 * step]
        for step in range(1, 12)
    ]
    others = [n & ~1 | odd for family in families for n in family]
    return stressing_moduli(BITS, 31, source, odd=odd) + others


def hard_operands(n, source):
    """A pair with long runs of bits in itself or in one of the values on the way to its product."""
    a, b, runs = (source.choice(stressing_residues(n, 16, source)) for _ in range(3))
    near, large = (n - 1 - source.getrandbits(source.randrange(1, BITS - 1)) for _ in range(2))
    estimate, gap = runs % (n * (B - n) // B + 1), source.randrange(BITS)
    estimate = (estimate >> gap << gap) + source.randrange(4)
    products = runs * B + b, runs * n, estimate * n * B // (B - n)
    pairs = [(a, b), (near, large), *((large, product // large + 1) for product in products)]
    if math.gcd(large, n) == 1:
        pairs.append((large, runs * pow(large, -1, n)))
    return [x % n for x in source.choice(pairs)]


def stress(reduction, operations):
    """A function that says whether the operations are right. It stops at the first wrong batch."""
    source, montgomery = random.Random(0), reduction == "montgomery"
    moduli = hard_moduli(montgomery, source)
    oracles = {
        "add": lambda a, b, n: (a + b) % n,
        "subtract": lambda a, b, n: (a - b) % n,
        "product": lambda a, b, n: a * b * pow(B, -montgomery, n) % n,
    }
    ring, cases = CudaBackend().make_ring(moduli, reduction), []
    groups = ring.using(method.Groups)
    for name in operations * 60:
        a, b = zip(*(hard_operands(n, source) for n in moduli), strict=True)
        expected = list(map(oracles[name], a, b, moduli))
        operation = groups.products.product if name == "product" else getattr(groups, name)
        cases.append((operation, ring.from_ints(a), ring.from_ints(b), expected))
    return lambda: all(ring.to_ints(operation(x, y)) == z for operation, x, y, z in cases)


@pytest.mark.parametrize(
    ("kernel", "reduction", "operations"),
    [
        (Kernel("groups.modular", "add_or_subtract", (8,)), "barrett", ["add", "subtract"]),
        (Kernel("groups.modular", "multiply", ("montgomery", 8)), "montgomery", ["product"]),
        (Kernel("groups.modular", "multiply", ("barrett", 8)), "barrett", ["product"]),
    ],
    ids=str,
)
def test_no_carry_can_be_lost_unnoticed(emulator, monkeypatch, kernel, reduction, operations):
    monkeypatch.setattr(reductions, "shapes_for", lambda _: [SHAPE])
    is_right, survivors = stress(reduction, operations), []
    assert is_right()
    for line, mutant in mutants(ptx(kernel, (9, 0)).decode()):
        monkeypatch.setitem(emulator.mutants, str(kernel), Program(mutant))
        if is_right():
            survivors.append(line)
    assert not survivors, ", ".join(survivors)


@pytest.mark.parametrize(
    ("kernel", "shape", "named"),
    [
        (Kernel("groups.modular", "multiply", ("montgomery", 16)), "2x16", "multiply"),
        (Kernel("groups.modular", "weighted_sum", ("montgomery", 16)), "2x16", "byte conversion"),
        (Kernel("groups.constants", "montgomery", (16,)), "2x16", "multiply"),
        (Kernel("groups.modular", "power", ("montgomery", 16)), "2x16", "power"),
        (Kernel("groups.modular", "power", ("montgomery", 8)), "4x8", "power"),
    ],
    ids=str,
)
def test_a_wrong_kernel_fails_its_self_check_and_stops_the_run(
    emulator, monkeypatch, kernel, shape, named
):
    n = 2**1024 - 105
    method.check_once.cache_clear()
    rsa_lab.powmod(2, 3, n, backend="cuda")
    silenced = re.sub(*next(iter(FAULTS.items())), ptx(kernel, (9, 0)).decode())
    monkeypatch.setitem(emulator.mutants, str(kernel), Program(silenced))
    method.check_once.cache_clear()
    with pytest.raises(SelfCheckFailed, match=f"shape {shape} .* disagree with gmpy2 in .*{named}"):
        rsa_lab.powmod(2, 3, n - 2, backend="cuda")
    assert not issubclass(SelfCheckFailed, rsa_lab.BackendUnavailable)
