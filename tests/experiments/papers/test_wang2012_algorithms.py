"""The paper's own Encrypt and Recrypt, against plain integers and against `rsa_lab.fhe`."""

import random

import pytest

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.ring import GmpRing
from rsa_lab.experiments import EmptyCell
from rsa_lab.experiments.papers.wang2012 import workloads
from rsa_lab.experiments.papers.wang2012.algorithms import encrypt_by_halves
from rsa_lab.experiments.teaching import unguarded
from rsa_lab.schemes.fhe.encryption import printed_noise

on_each_backend = pytest.mark.parametrize(
    "backend", [GmpBackend(), CpuBackend()], ids=["gmp", "cpu"]
)


@pytest.fixture
def products(monkeypatch):
    """The length of each batch that GMP multiplies."""
    lengths, multiply = [], GmpRing.multiply
    monkeypatch.setattr(
        GmpRing, "multiply", lambda ring, a, b: lengths.append(len(a)) or multiply(ring, a, b)
    )
    return lengths


@pytest.mark.parametrize("dimension", [2, 64, 128, 2048])
def test_halving_evaluates_the_polynomial(dimension):
    d, r, noise = 2**127 - 1, 3**70, printed_noise(1, dimension, random.Random(1))
    expected = 1 + 2 * sum(u * pow(r, i, d) for i, u in enumerate(noise[0].tolist()))
    assert encrypt_by_halves(1, noise, residues(GmpBackend().ring([d]), [r])).tolist() == [
        expected % d
    ]


def test_both_make_about_as_many_products_as_the_published_times_imply(products):
    """Table 3's times, each over that of a Decrypt, which is one product."""
    root = residues(GmpBackend().ring([65_537]), [3])
    encrypt_by_halves(1, printed_noise(1, 2048, random.Random(1)), root)
    assert sum(products) == pytest.approx(1.69 / 0.0185, rel=0.1)
    scheme = workloads.Scheme(GmpBackend(), 64, 1)
    products.clear()
    scheme.recrypt_by_factors(scheme.one)
    assert sum(products) == pytest.approx((2.66 + 0.68) / 0.0025, rel=0.1)


@on_each_backend
@pytest.mark.parametrize("bit", [0, 1])
def test_the_factor_loop_gives_the_ciphertext_that_our_recrypt_gives(backend, bit):
    scheme = workloads.Scheme(backend, 64, 1)
    worn = unguarded(scheme.encrypt_by_halves(bit)) & scheme.encrypt_by_windows(1, 8)
    timed = scheme.recrypt_by_factors(worn)
    same = timed.result._residue.tolist() == scheme.public.recrypt(worn)._residue.tolist()
    assert same
    assert scheme.decrypt(timed.result) == scheme.secret.decrypt(timed.result) == bit
    assert list(timed.parts) == ["factors", "selection", "addition"]


def test_a_trial_accepts_only_a_one_with_little_noise():
    scheme = workloads.Scheme(GmpBackend(), 64, 1)
    check, garbled = scheme.trial(lambda: None).check, [unguarded(scheme.one)]
    for _ in range(20):
        garbled.append(garbled[-1] & garbled[-1])
    assert check(scheme.one)
    assert check(1)
    assert not any(map(check, [0, ~scheme.one, garbled[-1], ~garbled[-1]]))


def test_a_window_longer_than_the_polynomial_leaves_its_cell_empty():
    with pytest.raises(EmptyCell, match="longer than the dimension, 64"):
        workloads.Scheme(GmpBackend(), 64, 1).encrypt_by_windows(1, 128)
