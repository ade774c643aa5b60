"""Before a shape's kernels are first used on a card, they must agree with gmpy2."""

import math
import random
from itertools import chain

import numpy as np

from rsa_lab.arithmetic.base_ring import B
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.ring import CudaRing
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.primitives import PickedProducts
from rsa_lab.arithmetic.ring import RingOf
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues

_RESIDUES_EACH = 3
_EXPONENTS = [0b11_10_01_11_00_11_11, 0, 0b10_11_11_10_11_01_01, 1, 0b11_11_10_11]


class SelfCheckFailed(RuntimeError):
    """A kernel gave a wrong answer. Unlike a missing card, this must stop a run."""


def check_moduli(bits: int, *, odd: bool) -> list[int]:
    """All ones, runs of bits, random bits, and runs that leave the top limb empty."""
    source = random.Random(bits)
    ones, _, runs = stressing_moduli(bits, 3, source, odd=odd)
    scrambled = (source.getrandbits(bits) | 1 << bits - 1) & ~1 | odd
    return [ones, runs, scrambled, stressing_moduli(bits - 37, 3, source, odd=odd)[-1]]


def check_ring(ring: CudaRing, description: str) -> None:
    """Compare every operation with gmpy2's, on operands that make carries ripple."""
    source, oracle = random.Random(0), GmpBackend().make_ring(ring.moduli, "auto")

    def operands(skip: int) -> list[int]:
        pools = [stressing_residues(n, skip + _RESIDUES_EACH, source)[skip:] for n in ring.moduli]
        return list(chain.from_iterable(zip(*pools, strict=True)))

    a, b = operands(0), operands(8)
    width = -(-ring.bits // 8) + 5  # Longer than a row, so that reducing takes a sum.
    data = b"".join(x.to_bytes(width - 5) + source.randbytes(5) for x in reversed(a))

    def results(of: RingOf[B]) -> dict[str, object]:
        x, y = of.from_ints(a), of.from_ints(b)
        return {
            "add": of.to_ints(of.add(x, y)),
            "subtract": of.to_ints(of.subtract(y, x)),
            "multiply": of.to_ints(of.multiply(of.concatenate([x, x]), of.concatenate([x, y]))),
            "power": of.to_ints(of.power(of.add(x, y), _EXPONENTS)),
            "byte conversion": of.to_bytes(of.from_bytes(data, width), width),
        }

    found, expected = results(ring), results(oracle)
    found["comparison"] = rows.are_zero(ring.from_ints(a)).tolist()
    expected["comparison"] = [x == 0 for x in a]
    require_agreement(found, expected, description)


def check_runs(ring: CudaRing, method: PickedProducts[DeviceRows], description: str) -> None:
    """Compare products of runs of different lengths with Python's. The ring has one modulus."""
    (modulus,), lengths = ring.moduli, np.array([3, 0, 1, 2])
    table = stressing_residues(modulus, 12, random.Random(0))[-6:]
    runs = np.split(np.arange(6)[::-1], lengths.cumsum()[:-1])
    found = method.picked_products(ring.from_ints(table), np.concatenate(runs), lengths)
    expected = [math.prod(table[i] for i in run) % modulus for run in runs]
    require_agreement({"runs": ring.to_ints(found)}, {"runs": expected}, description)


def require_agreement(
    found: dict[str, object], expected: dict[str, object], description: str
) -> None:
    """SelfCheckFailed, naming each operation whose results are not gmpy2's."""
    if wrong := [name for name in expected if found[name] != expected[name]]:
        raise SelfCheckFailed(
            f"{description} disagree with gmpy2 in {', '.join(wrong)}; do not use this card's "
            "results, and report this with the output of `rsa-lab doctor`"
        )
