"""Every shape against Python, through the public functions."""

import random

import pytest

import rsa_lab
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.groups import method
from rsa_lab.arithmetic.cuda.shapes import SHAPES, best_shape, best_window, power_products
from rsa_lab.arithmetic.stress import stressing_moduli, stressing_residues

pytestmark = pytest.mark.usefixtures("gpu")

SHIPPED = {
    (best_shape(32 * shape.width, count, reduction, multiprocessors=1), reduction)
    for shape in SHAPES
    for count in (1, 10**6)
    for reduction in ("montgomery", "barrett")
}


@pytest.mark.parametrize(("shape", "reduction"), sorted(SHIPPED), ids=str)
def test_every_shape_matches_python(monkeypatch, shape, reduction):
    monkeypatch.setattr(method, "best_shape", lambda *_: shape)
    bits, source = 32 * shape.width, random.Random(shape.width)
    count = 32 // shape.threads + 3  # A warp and a bit, wherever a warp holds several numbers.
    options = {"backend": "cuda", "reduction": reduction}
    moduli = [
        n | (reduction == "montgomery" or i % 2)
        for i, n in enumerate(stressing_moduli(bits, count, source, odd=False))
    ]
    a, b = ([source.choice(stressing_residues(n, 16, source)) for n in moduli] for _ in "ab")
    exponents = [0, 1, *(source.getrandbits(11) for _ in moduli[2:])]
    assert rsa_lab.powmod(a, exponents, moduli, **options) == list(map(pow, a, exponents, moduli))
    products = [x * y % n for x, y, n in zip(a, b, moduli, strict=True)]
    assert rsa_lab.mulmod(a, b, moduli, **options) == products
    base, short = source.getrandbits(bits), source.getrandbits(bits - 40) | 1 << bits - 41 | 1
    assert rsa_lab.powmod(base, 11, short, **options) == pow(base, 11, short)


def test_a_small_batch_is_spread_over_more_threads():
    assert str(best_shape(2048, 100, "montgomery", multiprocessors=132)) == "8x8"
    assert str(best_shape(2048, 100_000, "montgomery", multiprocessors=132)) == "4x16"


def test_the_window_suits_the_exponent():
    assert (best_window(65537), power_products(65537, 1)) == (1, 17)
    assert (best_window(2**2048 - 1), power_products(2**2048 - 1, 6)) == (6, 62 + 341 * 7)


def test_rsa_2048_decrypts_by_crt():
    key, source = rsa_lab.generate_key(2048, seed=1), random.Random(2)
    messages = [*stressing_residues(key.n, 4, source), key.primes[0], source.randrange(key.n)]
    ciphertexts = key.public_key.encrypt_raw(messages, backend="cuda")
    assert ciphertexts == [pow(m, key.e, key.n) for m in messages]
    assert key.decrypt_raw(ciphertexts, backend="cuda") == messages


@pytest.mark.parametrize("bits", [200, 1024, 4200])
def test_a_thread_for_each_message_matches_python(bits):
    source = random.Random(bits)
    moduli = stressing_moduli(bits, 5, source, odd=True) * 7
    bases = [source.choice(stressing_residues(n, 16, source)) for n in moduli]
    exponents = [source.getrandbits(i % 36 if bits < 4096 else 3) for i in range(len(moduli))]
    found = rsa_lab.powmod(bases, exponents, moduli, backend=CudaBackend(thread_per_message=True))
    assert found == list(map(pow, bases, exponents, moduli))


@pytest.mark.parametrize("block_size", [32, 96, 256])
def test_a_batch_of_several_waves_is_right_at_any_block_size(gpu, block_size):
    n, count = 2**255 - 19, 2500 * gpu.multiprocessors + 1
    exponents = [i * 2654435761 % 2**9 for i in range(count)]
    found = rsa_lab.powmod(range(count), exponents, n, backend=CudaBackend(block_size=block_size))
    assert found == [pow(x, e, n) for x, e in enumerate(exponents)]


def test_a_modulus_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="16,384 bits, not 16,385"):
        rsa_lab.powmod(2, 3, 2**16384 + 1, backend="cuda")


def test_knobs_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="multiple of 32"):
        CudaBackend(block_size=100)
    with pytest.raises(ValueError, match="needs Montgomery"):
        rsa_lab.powmod(2, 3, 10, backend=CudaBackend(thread_per_message=True))
