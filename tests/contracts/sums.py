"""What FHE asks of a back end. Its tests subclass SumsContract with a `backend` fixture."""

import random
from itertools import cycle

import numpy as np
import pytest

from rsa_lab.arithmetic.stress import runs_of_bits, stressing_moduli, stressing_residues


class SumsContract:
    bits = 17_000

    @pytest.fixture(params=[0, 1, 2], ids=["all ones", "one bit and 1", "runs"])
    def modulus(self, request):
        return stressing_moduli(self.bits, 3, random.Random(2), odd=True)[request.param]

    def test_subset_sums_match_python(self, backend, modulus):
        ring, values = backend.ring([modulus]), stressing_residues(modulus, 11, random.Random(3))
        chosen = np.random.default_rng(3).random((4, 11)) < np.array([[0], [0.2], [0.6], [1]])
        expected = [sum(values[i] for i in np.flatnonzero(row)) % modulus for row in chosen]
        assert ring.to_ints(ring.subset_sums(ring.from_ints(values), chosen)) == expected

    @pytest.mark.parametrize("excess", [-1, 0, 1])
    def test_a_subset_sum_next_to_a_multiple_of_the_modulus_is_reduced(
        self, backend, modulus, excess
    ):
        ring = backend.ring([modulus])
        batch = ring.from_ints([-1] * 70 + [70 + excess])
        assert ring.to_ints(ring.subset_sums(batch, np.ones((1, 71), bool))) == [excess % modulus]

    def test_sums_of_products_match_python(self, backend, modulus):
        ring, source = backend.ring([modulus]), random.Random(4)
        left, right = (stressing_residues(modulus, count, source) for count in (9, 30))
        density = np.array([0, 0.02, 0.5, 1])[:, None, None]
        chosen = np.random.default_rng(4).random((4, 9, 30)) < density
        prepared = [ring.prepare(ring.from_ints(side)) for side in (left, right)]
        expected = [sum(left[a] * right[b] for a, b in np.argwhere(k)) % modulus for k in chosen]
        for _ in range(2):  # A prepared batch is left as it was.
            assert ring.to_ints(ring.sums_of_products(*prepared, chosen)) == expected

    def test_thousands_of_the_largest_products_add_up(self, backend, modulus):
        ring = backend.ring([modulus])
        prepared = ring.prepare(ring.from_ints([-1] * 50))
        total = ring.sums_of_products(prepared, prepared, np.ones((1, 50, 50), bool))
        assert ring.to_ints(total) == [2500]

    def test_no_sums_make_an_empty_batch(self, backend, modulus):
        ring = backend.ring([modulus])
        batch = ring.from_ints([5])
        prepared = ring.prepare(batch)
        assert len(ring.subset_sums(batch, np.ones((0, 1), bool))) == 0
        assert len(ring.sums_of_products(prepared, prepared, np.ones((0, 1, 1), bool))) == 0

    def test_plain_products_match_python(self, backend):
        source = random.Random(5)
        a = [0, 1, *(runs_of_bits(self.bits * k // 2, source) for k in range(1, 6))]
        for b in (a, a[::-1], a[-1:], a[3:5]):
            assert backend.multiply(a, b) == [x * y for x, y in zip(a, cycle(b))]

    def test_a_staged_product_can_be_repeated(self, backend):
        a, b = 3**self.bits, 2**self.bits - 1
        product = backend.staged_product(a, b)
        assert [int(product()), int(product())] == [a * b] * 2
