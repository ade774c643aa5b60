"""What `Residues` must do on every back end. Tests subclass this with a `backend` fixture."""

import copy
import math
import operator
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsa_lab import Residues
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues

COUNT = 21


def moduli_of(kind, bits, count, source):
    """A modulus for each item, and the same as the constructor takes it."""
    odd = kind != "even"
    moduli = stressing_moduli(bits, max(count, 3), source, odd=odd)
    if kind == "each":
        moduli = [n >> source.randrange(bits - 1) | 1 for n in moduli[:count]]
        return moduli, moduli
    return [modulus := source.choice(moduli)] * count, modulus


def units(moduli, source):
    return [
        next(x for x in iter(lambda n=n: source.randrange(n), -1) if math.gcd(x, n) == 1)
        for n in moduli
    ]


class ResiduesContract:
    sizes = (2, 61, 192, 241, 256, 381)
    """On the CPU, 192, 241 and 256 bits fill or just overflow a whole number of digits."""
    examples = 25

    @pytest.fixture(params=["odd", "even", "each"])
    def case(self, request, backend):
        source = random.Random(1)
        moduli, modulus = moduli_of(request.param, 256, COUNT, source)
        return units(moduli, source), moduli, lambda values: Residues(values, modulus, backend)

    def test_long_chains_of_operations_match_python(self, backend):
        @settings(max_examples=self.examples)
        @given(
            st.sampled_from(["odd", "even", "each"]),
            st.sampled_from(self.sizes),
            st.integers(1, 19),
            st.integers(0, 2**32),
        )
        def chain(kind, bits, count, seed):
            source = random.Random(seed)
            moduli, modulus = moduli_of(kind, bits, count, source)
            pool = []
            for _ in range(3):
                values = [source.choice(stressing_residues(n, 12, source)) for n in moduli]
                pool.append((Residues(values, modulus, backend), values))
            for _ in range(30):
                (x, a), (y, b) = source.choices(pool, k=2)
                step = source.choice(
                    [*[operator.add, operator.sub, operator.mul] * 3, "**", "where", "int", "list"]
                )
                if step == "**":
                    e = source.choice([0, 1, 2, 5, 16, 17])
                    z, c = x**e, [u**e for u in a]
                elif step == "where":
                    mask = source.choices([False, True], k=count)
                    z, c = (
                        x.where(mask, y),
                        [u if m else v for m, u, v in zip(mask, a, b, strict=True)],
                    )
                elif step == "int":
                    z, c = seed - 3 * -x, [seed + 3 * u for u in a]
                elif step == "list":
                    z, c = b - x, list(map(operator.sub, b, a))
                else:
                    z, c = step(x, y), list(map(step, a, b))
                pool.append((z, list(map(operator.mod, c, moduli))))
            assert [x.tolist() for x, _ in pool] == [a for _, a in pool]

        chain()

    def test_sums_that_are_never_multiplied_stay_in_range(self, case):
        values, moduli, array = case
        x = y = array(values)
        for _ in range(12):
            x, y = x + x, -y - y
        expected = [(v << 12) % n for v, n in zip(values, moduli, strict=True)]
        assert x.tolist() == y.tolist() == expected

    def test_inverses_quotients_and_negative_powers_match_python(self, case):
        values, moduli, array = case
        x, inverses = array(values), [pow(v, -1, n) for v, n in zip(values, moduli, strict=True)]
        assert x.inverse().tolist() == (1 / x).tolist() == (x**-1).tolist() == inverses
        assert (x * x / x == x).all()
        assert (x / values / -1 == -1).all()

    def test_exponents_of_any_sign_and_very_different_lengths_match_python(self, case):
        values, moduli, array = case
        exponents = [(-1) ** i * 3 ** (i % 5) ** 3 + i % 2 for i in range(COUNT)]
        assert (array(values) ** exponents).tolist() == list(map(pow, values, exponents, moduli))

    def test_items_keep_their_moduli_when_they_are_picked(self, case):
        values, moduli, array = case
        x = array(values) * 1
        assert (x[3], x[-1], len(x), list(x)) == (values[3], values[-1], COUNT, values)
        for places in [
            slice(2, 9),
            slice(None, None, -2),
            slice(5),
            slice(0),
            [7, -1, 7],
            np.arange(COUNT) % 3 == 0,
        ]:
            picked = np.arange(COUNT)[places]
            assert (x[places] * x[places] + 1).tolist() == [
                (values[i] ** 2 + 1) % moduli[i] for i in picked
            ]

    def test_equality_is_item_by_item(self, case):
        values, moduli, array = case
        others = [v + n + i % 2 for i, (v, n) in enumerate(zip(values, moduli, strict=True))]
        expected = [i % 2 == 0 or n == 1 for i, n in enumerate(moduli)]
        assert (array(values) == array(others)).tolist() == expected
        assert (~(array(values) != others)).tolist() == expected

    def test_bytes_limbs_copies_and_other_back_ends_keep_the_values(self, case, backend):
        values, _, array = case
        x = array(values) + 0
        assert x.to_bytes(33) == b"".join(v.to_bytes(33) for v in values)
        for twin in [
            Residues.from_bytes(x.to_bytes(33), 33, x.modulus, backend),
            Residues.from_limbs(x.to_limbs(), x.modulus, backend),
            pickle.loads(pickle.dumps(x)),
            copy.deepcopy(x),
            x.to("gmp"),
            x.to("gmp").to(backend),
        ]:
            assert (twin.tolist(), twin.modulus) == (values, x.modulus)
            assert (x * twin == twin * x).all()

    @pytest.mark.parametrize("count", [0, 1, 5, 150])
    @pytest.mark.parametrize("kind", ["odd", "even"])
    def test_sums_products_and_multi_powers_match_python(self, backend, kind, count):
        source = random.Random(count)
        moduli, n = moduli_of(kind, 200, count, source)
        x = Residues(values := units(moduli, source), n, backend)
        assert (x.sum(), x.prod()) == (sum(values) % n, math.prod(values) % n)
        for exponents in [
            [source.getrandbits(9) for _ in values],
            [source.choice([0, 1, -5, source.getrandbits(150)]) for _ in values],
        ]:
            assert x.multi_power(exponents) == math.prod(map(pow, values, exponents, moduli)) % n

    def test_the_first_item_without_an_inverse_is_named(self, backend):
        x = Residues([2] * 30 + [5, 0, 2], 15, backend)
        for attempt in (x.inverse, lambda: 1 / x, lambda: x / x, lambda: x**-3):
            with pytest.raises(ValueError, match="item 30 has no inverse"):
                attempt()
