"""Signing and OAEP decryption: blinded on every back end, and handed to OpenSSL when small."""

import hashlib
import multiprocessing
import pickle
import random

import gmpy2
import numpy as np
import pytest

from rsa_lab import PrivateKey, generate_key
from rsa_lab.arithmetic.choice import as_chosen
from rsa_lab.arithmetic.elements import Elements
from rsa_lab.schemes import openssl
from rsa_lab.schemes.hashes import hash_named
from rsa_lab.schemes.protected import unmasked
from rsa_lab.schemes.rsa import protected
from tests.backends import BACKENDS, FEW_BACKENDS


def key_of(*primes, d=None):
    n, order = np.prod(primes, dtype=object), int(gmpy2.lcm(*(p - 1 for p in primes)))
    d = d or pow(65537, -1, order)
    while gmpy2.gcd(d, order) > 1:
        d += 2
    return PrivateKey(n, pow(d, -1, order), d, primes)


def prime(bits, seed=0):
    return int(gmpy2.next_prime(random.Random(seed).getrandbits(bits) | 3 << bits - 2))


KEY = generate_key(1024, seed=1, backend="gmp")
ODD_KEYS = {
    "usual": KEY,
    "no primes": PrivateKey(KEY.n, KEY.e, KEY.d),
    "d above n": PrivateKey(KEY.n, KEY.e, KEY.d + (KEY.e * KEY.d - 1 << 70)),
    "short d": key_of(*KEY.primes, d=3),
    "three primes": key_of(prime(513), prime(520, 1), prime(505, 2)),
    "small factors": key_of(3, 5, prime(1021)),
}


def roots(key, values, backend):
    root, width = protected(key), -(-key.n.bit_length() // 8)
    data = b"".join(x.to_bytes(width) for x in values)
    chunks = as_chosen(backend, 1, root.job(len(values)), lambda on: [*root.stream(data, on)])
    return [int.from_bytes(row.tobytes()) for rows in chunks for row in rows]


@pytest.mark.parametrize("backend", FEW_BACKENDS)
@pytest.mark.parametrize("kind", ODD_KEYS)
def test_the_protected_power_is_the_plain_one(kind, backend):
    key, source = ODD_KEYS[kind], random.Random(kind)
    for count in 1, 2, 11:
        edges = [0, 1, 2, key.n - 1, *key.primes]
        values = source.sample(edges + [source.randrange(key.n) for _ in range(8)], count)
        blocks = [int(gmpy2.powmod(x, key.e, key.n)) for x in values]
        assert roots(key, blocks, BACKENDS[backend]) == values


@pytest.fixture
def raised(monkeypatch):
    """The bases and exponents of each exponentiation that a scheme asks of our rings."""
    seen, power = [], Elements.power

    def spy(x, exponents, crt=None):
        seen.append((x.tolist(), exponents))
        return power(x, exponents, crt)

    monkeypatch.setattr(Elements, "power", spy)
    return seen


@pytest.mark.parametrize("backend", ["gmp", "cpu", "textbook"])
def test_no_base_is_raised_twice_even_for_equal_blocks(raised, backend):
    [block] = KEY.public_key.encrypt_oaep([b"m"])
    for count in 1, 1, 2, 13, 13:
        assert KEY.decrypt_oaep([block] * count, backend=backend) == [b"m"] * count
        KEY.sign([b"m"] * count, "pkcs1v15", backend=backend)
    bases = [x for values, exponents in raised if exponents != (KEY.e,) for x in values]
    assert len({*bases, int.from_bytes(block)}) == len(bases) + 1 == 61


@pytest.mark.parametrize(("backend", "kinds"), [("gmp", 2), ("cpu", 2), ("textbook", 6)])
def test_exponents_have_one_length_and_are_blinded_where_no_method_hides_them(
    raised, backend, kinds
):
    for key in [KEY, ODD_KEYS["short d"]] * 3:
        roots(key, [5], backend)
    assert len({exponents for _, exponents in raised}) == kinds
    assert len({e.bit_length() for _, exponents in raised for e in exponents}) == 1


def test_gmp_raises_secrets_by_its_own_constant_time_routine(monkeypatch):
    moduli, secure = [], gmpy2.powmod_sec
    monkeypatch.setattr(gmpy2, "powmod_sec", lambda x, e, n: moduli.append(n) or secure(x, e, n))
    KEY.sign(b"m", backend="gmp")
    assert set(KEY.primes) <= set(moduli)


@pytest.mark.parametrize("backend", ["gmp", "cpu"])
def test_no_ring_ever_holds_the_padded_message(monkeypatch, backend):
    [block], held = KEY.public_key.encrypt_oaep([b"m"]), []
    made = Elements.__init__
    monkeypatch.setattr(Elements, "__init__", lambda x, *args: held.append(x) or made(x, *args))
    assert KEY.decrypt_oaep(block, backend=backend) == b"m"
    assert len(held) > 5
    assert pow(int.from_bytes(block), KEY.d, KEY.n) not in [v for x in held for v in x.tolist()]


def test_masks_come_off_at_every_edge():
    for n in 2**64 - 1, 2**56 + 1:
        edges = [0, 1, 255, 256, n // 2, n - 2, n - 1]
        values = [x for x in edges for _ in edges][:-3]
        masked = b"".join(((x + edges[i % 7]) % n).to_bytes(8) for i, x in enumerate(values))
        found = unmasked(masked, b"".join(s.to_bytes(8) for s in edges), n.to_bytes(8))
        assert [int.from_bytes(row.tobytes()) for row in found] == values


def test_auto_gives_openssl_single_items_under_usual_keys_alone(raised):
    for key, ours in (KEY, False), (ODD_KEYS["three primes"], True), (ODD_KEYS["no primes"], True):
        block, signature = key.public_key.encrypt_oaep(b"m"), key.sign(b"m")
        assert key.decrypt_oaep(block) == b"m"
        assert key.public_key.verify(b"m", signature) is True
        assert bool(raised) == ours
        raised.clear()
    with pytest.raises(ValueError, match="threads must be at least 1"):
        KEY.sign(b"m", threads=0)


def test_threads_in_openssl_name_the_first_invalid_ciphertext(monkeypatch, raised):
    monkeypatch.setitem(openssl._PADDING_SECONDS, True, 1e9)
    blocks = KEY.public_key.encrypt_oaep([b"m"] * 200, backend="gmp")
    raised.clear()
    blocks[10:] = [bytes(128)] * 190
    with pytest.raises(ValueError, match=r"ciphertexts\[10\]"):
        KEY.decrypt_oaep(blocks, threads=8)
    assert not raised


def _is_new_in_child(parents):
    return id(KEY._twin.key()) != parents and KEY.public_key.verify(b"m", KEY.sign(b"m"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_used_key_pickles_and_a_forked_child_gets_its_own_twin():
    signature, twin = KEY.sign(b"m", "pkcs1v15"), KEY._twin.key()
    assert pickle.loads(pickle.dumps(KEY)).sign(b"m", "pkcs1v15") == signature
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(_is_new_in_child, [id(twin)])


@pytest.mark.parametrize("count", [32, 33, 2100])
def test_the_hash_kernel_is_sha256_at_every_length_of_padding(count, monkeypatch):
    KEY.sign(b"m", backend="cpu")
    hash = hash_named("sha256")
    monkeypatch.setattr(hash, "of", None)
    for width in range(0, 200, 1 if count < 100 else 55):
        rows = np.random.default_rng(width).integers(256, size=(count, width), dtype=np.uint8)
        expected = b"".join(hashlib.sha256(row.tobytes()).digest() for row in rows)
        assert hash.of_rows(rows).tobytes() == expected
