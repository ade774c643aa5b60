"""What every ring must do. A back end's tests subclass RingContract with a `backend` fixture."""

import math
import random
from itertools import cycle

import gmpy2
import numpy as np
import pytest

from rsa_lab.arithmetic.stress import runs_of_bits, stressing_moduli, stressing_residues
from rsa_lab.errors import NotInvertible

COUNT = 21  # No whole number of lanes or warps.


def residues_for(moduli, count, source):
    pools = [stressing_residues(n, count, source) for n in moduli]
    return [pools[i % len(moduli)][i] for i in range(count)]


def moduli_of(kind, odd, source):
    if kind == "shared":
        return stressing_moduli(256, 3, source, odd=odd)[2:]
    if kind == "rota":
        return stressing_moduli(256, 3, source, odd=odd)
    sizes = [source.randint(2, 256) for _ in range(COUNT - 1)]
    return [1] + [source.choice(stressing_moduli(bits, 4, source, odd=odd)) for bits in sizes]


def at_every_size(backend, method):
    """The back end with that method alone, which takes the contract's short moduli too."""
    unlimited = type(method.__name__, (method,), {"can": classmethod(lambda *_: True)})
    return type(type(backend).__name__, (type(backend),), {"methods": (unlimited,)})(
        backend.threads
    )


class RingContract:
    exponentiates = True

    @pytest.fixture
    def source(self):
        return random.Random(1)

    @pytest.fixture(params=["montgomery", "barrett"])
    def reduction(self, request):
        return request.param

    @pytest.fixture(params=["shared", "rota", "one each"])
    def ring(self, request, backend, reduction, source):
        return backend.ring(moduli_of(request.param, reduction == "montgomery", source), reduction)

    def test_ints_of_any_size_and_sign_are_reduced(self, ring, source):
        values = [source.choice((1, -1)) * runs_of_bits(40 * i + 1, source) for i in range(COUNT)]
        batch = ring.from_ints(values)
        assert len(batch) == COUNT
        assert ring.to_ints(batch) == [x % n for x, n in zip(values, cycle(ring.moduli))]
        assert {type(x) for x in ring.to_ints(batch)} == {int}

    @pytest.mark.parametrize("width", [1, 13, 32, 33, 100])
    def test_bytes_of_any_width_are_reduced(self, ring, source, width):
        values = stressing_residues(256**width, COUNT, source)
        batch = ring.from_bytes(b"".join(x.to_bytes(width) for x in values), width)
        expected = [x % n for x, n in zip(values, cycle(ring.moduli))]
        assert ring.to_bytes(batch, width) == b"".join(x.to_bytes(width) for x in expected)

    def test_a_residue_too_wide_for_its_bytes_is_refused(self, ring):
        with pytest.raises(OverflowError):
            ring.to_bytes(ring.from_ints([-1] * COUNT), 3)

    @pytest.mark.parametrize(
        ("name", "oracle"),
        [("add", int.__add__), ("subtract", int.__sub__), ("multiply", int.__mul__)],
    )
    def test_arithmetic_matches_python(self, ring, source, name, oracle):
        a = residues_for(ring.moduli, COUNT, source)
        for b in (a, residues_for(ring.moduli, COUNT, source), a[: len(ring.moduli)]):
            result = getattr(ring, name)(ring.from_ints(a), ring.from_ints(b))
            expected = [oracle(x, y) % n for x, y, n in zip(a, cycle(b), cycle(ring.moduli))]
            assert ring.to_ints(result) == expected

    @pytest.mark.parametrize(
        "exponents",
        [[0], [1], [2], [65537], [2**70 - 1], [0, 2**40], [3**k - 1 for k in range(COUNT)]],
        ids=lambda exponents: f"{len(exponents)}x{max(exponents).bit_length()}",
    )
    def test_powers_match_python(self, ring, source, exponents):
        bases = residues_for(ring.moduli, COUNT, source)
        expected = list(map(pow, bases, cycle(exponents), cycle(ring.moduli)))
        assert ring.to_ints(ring.power(ring.from_ints(bases), exponents)) == expected

    def test_powers_of_one_base_match_python(self, backend, reduction, source):
        (n,) = moduli_of("shared", reduction == "montgomery", source)
        ring, base = backend.ring([n], reduction), source.randrange(n)
        exponents = stressing_residues(2**45, 4 * COUNT, source)
        powers = ring.powers_of(ring.from_ints([base]), exponents)
        assert ring.to_ints(powers) == [pow(base, e, n) for e in exponents]

    def test_operations_leave_their_operands_alone(self, ring, source):
        values = residues_for(ring.moduli, COUNT, source)
        batch = ring.from_ints(values)
        for operation in (ring.add, ring.subtract, ring.multiply):
            operation(batch, batch)
        ring.adopt(batch)
        if self.exponentiates:
            ring.power(batch, [3])
        assert ring.to_ints(batch) == values

    def test_an_empty_batch_stays_empty(self, ring):
        empty = ring.from_bytes(b"", 8)
        empty = ring.invert(ring.multiply(empty, ring.add(empty, empty)))
        empty = ring.power(empty, [3]) if self.exponentiates else empty
        assert ring.to_ints(empty) == []
        assert ring.to_bytes(ring.from_ints([]), 8) == b""

    def test_batches_split_and_join(self, backend):
        ring = backend.ring([1009])
        batch = ring.from_ints([10, 11, 12])
        joined = ring.concatenate([ring.take(batch, np.array([2, 2, 0])), batch])
        assert ring.to_ints(joined) == [12, 12, 10, 10, 11, 12]

    @pytest.mark.parametrize("bits", [40, 700])
    def test_a_batch_is_adopted_from_a_narrower_or_wider_ring(self, backend, ring, source, bits):
        values = stressing_residues(2**bits - 1, COUNT, source)
        batch = ring.adopt(backend.ring([2**bits - 1]).from_ints(values))
        assert ring.to_ints(batch) == [x % n for x, n in zip(values, cycle(ring.moduli))]

    def test_inverses_match_python(self, ring, source):
        values = []
        for _, n in zip(range(COUNT), cycle(ring.moduli)):
            values.append(
                next(x for x in iter(lambda: source.getrandbits(256), 0) if math.gcd(x, n) == 1)
            )
        expected = [pow(x, -1, n) for x, n in zip(values, cycle(ring.moduli))]
        assert ring.to_ints(ring.invert(ring.from_ints(values))) == expected

    def test_the_first_item_without_an_inverse_is_named(self, backend):
        ring = backend.ring([15, 77])
        with pytest.raises(NotInvertible, match="item 3 "):
            ring.invert(ring.from_ints([2, 3, 7, 14, 5]))

    @pytest.mark.parametrize(("keys", "ways"), [(1, 2), (1, 3), (3, 2)])
    def test_crt_powers_match_python(self, backend, source, keys, ways):
        factors = tuple(
            tuple(int(gmpy2.next_prime(source.getrandbits(60 + 9 * way))) for way in range(ways))
            for _ in range(keys)
        )
        moduli, d = [math.prod(row) for row in factors], source.getrandbits(200)
        bases = [factors[0][0], *residues_for(moduli, COUNT, source)[1:]]
        ring, exponents = backend.ring(moduli), [d % (p - 1) for row in factors for p in row]
        powers = ring.power_crt(ring.from_ints(bases), exponents, ring.crt(factors))
        assert ring.to_ints(powers) == [pow(x, d, n) for x, n in zip(bases, cycle(moduli))]


class LongRingContract(RingContract):
    """For the methods that multiply by transform, and do not exponentiate."""

    exponentiates = False
    test_powers_match_python = test_powers_of_one_base_match_python = None
    test_crt_powers_match_python = None

    @pytest.fixture
    def reduction(self):
        return "barrett"
