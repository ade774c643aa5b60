import itertools
import math
import random

import numpy as np
import pytest
from gmpy2 import mpz

from rsa_lab import fhe
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from rsa_lab.experiments.teaching import unguarded
from rsa_lab.schemes.fhe.encryption import Encryptor, printed_noise
from rsa_lab.schemes.fhe.keygen import draw_material
from rsa_lab.schemes.fhe.lattice import scaled_inverse
from rsa_lab.schemes.fhe.parameters import BLOCKS, POSITIONS, SELECTORS, ratio_bits
from rsa_lab.schemes.fhe.recryption import COLUMNS, PAIRS

BACKENDS = {"gmp": GmpBackend(2), "cpu": CpuBackend(2), "textbook": TextbookBackend(2)}


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.fixture(scope="module")
def material():
    return draw_material(64, random.Random(1), GmpBackend())


@pytest.fixture(scope="module")
def keys(material, backend):
    return material.keys(backend, random.Random(2))


def evaluated(polynomial, root, modulus):
    total = mpz(0)
    for coefficient in reversed(polynomial):
        total = (total * root + int(coefficient)) % modulus
    return total


def test_the_scaled_inverse_of_a_worked_example():
    # (1 + 2x)·(1 - 2x + 4x² - 8x³) = 1 - 16x⁴ = 17, modulo x⁴ + 1.
    assert scaled_inverse([1, 2, 0, 0], GmpBackend()) == (17, 1, -2)


def test_the_root_is_a_root_of_the_secret_polynomial(material):
    lattice = material.lattice
    d = lattice.determinant
    assert evaluated(lattice.generator, lattice.root, d) == 0
    assert pow(mpz(lattice.root), 64, d) == d - 1
    assert d % 2 == lattice.secret % 2 == 1


def test_the_selected_shares_add_up_to_the_secret(material):
    d, w = material.lattice.determinant, material.lattice.secret
    bits = [((mpz(c) * w + d // 2) % d - d // 2) % 2 for c in material.selectors]
    pairs = [tuple(np.flatnonzero(row)) for row in np.reshape(bits, (BLOCKS, SELECTORS))]
    positions = map(list(zip(*PAIRS, strict=True)).index, pairs)
    shares = (x << ratio_bits(64) * i for x, i in zip(material.block_bases, positions, strict=True))
    assert (sum(shares) - w) % d == 0


def test_a_seed_gives_the_same_keys_on_every_back_end(material, backend):
    assert draw_material(64, random.Random(1), backend) == material


@pytest.mark.parametrize("window", [1, 8, 64])
def test_both_ways_to_encrypt_evaluate_the_noise_polynomial(material, backend, window):
    d, r = material.lattice.determinant, material.lattice.root
    ring, noise = backend.ring([d]), printed_noise(2, 64, random.Random(window))
    encryptor = Encryptor(ring, r, 64, window)
    expected = [(bit + 2 * evaluated(noise[bit], r, d)) % d for bit in (0, 1)]
    assert encryptor.batched([0, 1], noise).tolist() == expected
    assert encryptor.by_windows(1, noise[1:]).tolist() == expected[1:]


@pytest.mark.parametrize("fraction", [0, 1e-300, 0.3, 0.5, 1])
def test_the_long_quotient_gives_the_terms_of_the_papers_factor_loop(material, fraction):
    d = material.lattice.determinant
    numerator, denominator = float(fraction).as_integer_ratio()
    y = (d - 1) * numerator // denominator
    terms = material.recryptor(GmpBackend().ring([d])).terms(y)
    expected = []
    for _ in range(POSITIONS):
        expected.append((16 * (y & 1) + (32 * y + d) // (2 * d)) % 32)
        y = (y << ratio_bits(64)) % d
    assert terms.tolist() == expected


def test_the_adder_rounds_the_sum_of_plain_terms(material):
    ring, source = CpuBackend().ring([material.lattice.determinant]), random.Random(3)
    recryptor = material.recryptor(ring)
    cases = [[31] * BLOCKS, [0] * BLOCKS, *(source.choices(range(32), k=BLOCKS) for _ in range(30))]
    for terms in cases:
        numbers = [residues(ring, [term >> j & 1 for j in range(COLUMNS)]) for term in terms]
        assert recryptor.add_up(numbers).tolist()[0] % 2 == (sum(terms) + 8) // 16 % 2


@pytest.mark.parametrize(("x", "y"), list(itertools.product((0, 1), repeat=2)))
def test_gates_follow_their_truth_tables(keys, x, y):
    public, secret = keys
    a, b = public.encrypt(x), public.encrypt(y)
    for right in (b, y):
        assert secret.decrypt([a ^ right, a & right, a | right]) == [x ^ y, x & y, x | y]
    assert secret.decrypt([~a, y ^ a, y & a]) == [1 - x, x ^ y, x & y]


def test_a_long_batch_round_trips_and_no_two_ciphertexts_are_equal(keys):
    public, secret = keys
    bits = np.random.default_rng(1).random(300) < 0.5
    ciphertexts = public.encrypt(bits)
    assert secret.decrypt(ciphertexts) == bits.tolist()
    assert len({c._residue.tolist()[0] for c in ciphertexts}) == 300
    assert public.encrypt([]) == []


@pytest.mark.parametrize("bit", [0, 1])
def test_recrypt_restores_headroom_that_gates_used_up(keys, bit):
    public, secret = keys
    worn = unguarded(public.encrypt(bit))
    assert secret.headroom(worn) > 370
    for _ in range(300):
        if secret.headroom(worn) > 15:
            worn &= public.encrypt(1)
    assert 5 < secret.headroom(worn) <= 15
    fresh = public.recrypt(worn)
    assert secret.decrypt([worn, fresh, fresh & fresh]) == [bit] * 3
    assert secret.headroom(fresh) > 200


def test_a_batch_is_recrypted_to_the_very_ciphertexts_that_single_calls_give(keys, monkeypatch):
    public, secret = keys
    monkeypatch.setattr("rsa_lab.schemes.fhe.keys._RECRYPTS_AT_A_TIME", 3)
    worn = public.encrypt([1, 0, 0, 1])
    fresh = public.recrypt(iter(worn))
    assert secret.decrypt(fresh) == [1, 0, 0, 1]
    assert [c.to_bytes() for c in fresh[:2]] == [public.recrypt(c).to_bytes() for c in worn[:2]]
    assert public.recrypt([]) == []


def test_noiseless_ciphertexts_are_recrypted_and_measured(keys):
    public, secret = keys
    zero = public.encrypt(1) & 0
    assert math.isfinite(secret.headroom(zero))
    assert secret.decrypt([public.recrypt(zero), public.recrypt(~zero)]) == [0, 1]


@pytest.mark.parametrize(("dimension", "gates"), [(512, 20), (2048, 3)])
def test_a_chain_of_ands_survives_with_recrypt_between(dimension, gates):
    public, secret = fhe.generate_keys(dimension, seed=1, backend="cpu")
    chain, one = public.encrypt(1), public.recrypt(public.encrypt(1))
    for gate in range(1, gates + 1):
        chain = public.recrypt(chain & (~one if gate == gates else one))
        assert secret.decrypt(chain) == (gate < gates)


def test_one_key_on_two_back_ends_shares_ciphertexts(material, keys):
    public, _ = material.keys(GmpBackend(), random.Random(5))
    assert keys[1].decrypt(public.encrypt(1) & keys[0].encrypt(1)) == 1


def test_ciphertexts_of_another_key_are_refused(keys):
    public, secret = keys
    foreign = fhe.generate_keys(64, seed=9, backend="gmp")[0].encrypt(1)
    ours = public.encrypt(1)
    for use in (ours.__and__, ours.__xor__, public.recrypt, secret.decrypt, secret.headroom):
        with pytest.raises(ValueError, match="different key"):
            use(foreign)


def test_misuse_is_explained(keys):
    public, secret = keys
    with pytest.raises(ValueError, match=r"bits\[1\] must be 0 or 1"):
        public.encrypt([1, 2])
    with pytest.raises(TypeError, match="bits must be an integer"):
        public.encrypt("1")
    with pytest.raises(TypeError, match=r"expected an fhe\.Ciphertext, not int"):
        secret.decrypt(1)
    with pytest.raises(TypeError, match="no truth value"):
        bool(public.encrypt(1))
    with pytest.raises(TypeError, match="not list"):
        public.encrypt(1) & [1]


@pytest.mark.parametrize("dimension", [0, 32, 100, 4096])
def test_other_dimensions_are_refused(dimension):
    with pytest.raises(ValueError, match="power of two from 64 to 2048"):
        fhe.generate_keys(dimension)


def test_a_dimension_that_memory_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(CpuBackend, "free_bytes", lambda self: 300_000_000)
    with pytest.raises(MemoryError, match=r"dimension 2048 need about .* 300 MB are free"):
        fhe.generate_keys(2048, backend="cpu")
