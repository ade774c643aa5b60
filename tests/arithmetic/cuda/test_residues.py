"""`Residues` on the card: its contract, and what crosses to the host."""

import random

import pytest

from rsa_lab import Residues
from rsa_lab.arithmetic.cuda import CudaBackend
from tests.contracts.residues import ResiduesContract

N = 2**255 - 19


class TestCuda(ResiduesContract):
    sizes = (2, 256, 381, 521)
    examples = 8

    @pytest.fixture
    def backend(self, gpu):
        return CudaBackend()


@pytest.fixture
def arrays(emulator):
    source = random.Random(0)
    values = [source.randrange(1, N) for _ in range(500)]
    x = Residues(values, N, "cuda")
    (x * x).tolist()
    emulator.counts.clear()
    return x, values


def test_nothing_is_fetched_until_it_is_asked_for(emulator, arrays):
    x, values = arrays
    y = ((x * x + 3 - x) ** 65537).where([True, False] * 250, -x)[::2]
    assert emulator.counts["downloads"] == 0
    assert y.tolist() == [pow(v * v + 3 - v, 65537, N) for v in values[::2]]
    assert emulator.counts["downloaded bytes"] == 32 * 250


@pytest.mark.parametrize(
    ("ask", "fetched"),
    [
        (Residues.sum, 32),
        (Residues.prod, 32),
        (Residues.inverse, 32),
        (lambda x: x[7], 32),
        (repr, 3 * 32),
        (lambda x: x == x, 500),
    ],
    ids=["sum", "prod", "inverse", "item", "repr", "equality"],
)
def test_a_short_answer_fetches_no_more_than_itself(emulator, arrays, ask, fetched):
    ask(arrays[0])
    assert emulator.counts["downloaded bytes"] == fetched


def test_a_batch_is_inverted_in_three_launches_for_each_halving(emulator, arrays):
    x, values = arrays
    assert x.inverse().tolist() == [pow(v, -1, N) for v in values]
    assert emulator.counts["launches"] <= 3 * 9 + 1
