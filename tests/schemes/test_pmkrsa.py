import hashlib
import math
import random
import zlib
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import PrivateKey, PublicKey, generate_key
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.schemes.pmkrsa import scheme as pmkrsa
from rsa_lab.schemes.pmkrsa.layout import HEADER_BYTES, Layout
from rsa_lab.schemes.pmkrsa.matrix import encrypt_matrix
from rsa_lab.schemes.rsa import key_of_primes

KEYS = pmkrsa.generate_keys(3, 256, seed=1, backend="gmp")
PUBLIC = [key.public_key for key in KEYS]
TEXT = random.Random(1).randbytes(1000)
on_every_backend = pytest.mark.parametrize("backend", ["gmp", "cpu", "textbook", "auto"])


def round_trip(data, keys, **options):
    ciphertext = pmkrsa.encrypt(data, [key.public_key for key in keys], **options)
    return pmkrsa.decrypt(ciphertext, keys, **options)


def halves(ciphertext, keys):
    """(key, C*, C_R) for each chunk, read as the manual describes and by no code of ours."""
    rows, width = len(keys), int.from_bytes(ciphertext[16:20])
    body = ciphertext[80:]
    values = [int.from_bytes(body[at : at + width]) for at in range(0, len(body), width)]
    for column in range(0, len(values), 2 * rows):
        for row, key in enumerate(keys):
            yield key, values[column + row], values[column + rows + row]


@on_every_backend
@given(data=st.binary(max_size=200), before=st.integers(0, 50), after=st.integers(0, 50))
def test_any_bytes_round_trip(backend, data, before, after):
    data = bytes(before) + data + bytes(after)
    assert round_trip(data, KEYS, backend=backend) == data


@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 47, 48, 49, 96])
def test_lengths_around_a_chunk_and_a_column_round_trip(length):
    assert round_trip(b"\xff" * length, KEYS) == b"\xff" * length


@on_every_backend
def test_the_ciphertext_is_the_papers_two_matrices(backend):
    ciphertext = pmkrsa.encrypt(TEXT, PUBLIC, backend=backend)
    blinds = set()
    for index, (key, c_star, c_r) in enumerate(halves(ciphertext, KEYS)):
        m = int.from_bytes(TEXT[16 * index : 16 * index + 16].ljust(16, b"\0"))
        r = pow(c_r, key.d, key.n)
        assert r.bit_length() <= 128
        assert c_star == pow(m * r, key.e, key.n)
        blinds.add(r)
    assert len(blinds) == 63
    assert pmkrsa.encrypt(TEXT, PUBLIC, backend=backend) != ciphertext


@on_every_backend
def test_blinds_are_invertible_even_where_most_numbers_are_not(backend):
    keys = [generate_key(16, prime_count=5, seed=seed) for seed in range(3)]
    ciphertext = pmkrsa.encrypt(TEXT, [key.public_key for key in keys], backend=backend)
    assert all(math.gcd(c_r, key.n) == 1 for key, _, c_r in halves(ciphertext, keys))
    assert pmkrsa.decrypt(ciphertext, keys, backend=backend) == TEXT


def test_one_bad_blind_in_the_odd_column_is_replaced(monkeypatch):
    draws = iter([b"\1" * 16 * 8 + bytes(16), b"\2" * 16])
    monkeypatch.setattr("os.urandom", lambda count: next(draws))
    assert round_trip(TEXT[:144], KEYS) == TEXT[:144]


@on_every_backend
@pytest.mark.parametrize(
    "keys",
    [
        [KEYS[0]],
        [KEYS[0], generate_key(129, e=3, seed=1), generate_key(521, e=17, seed=1)],
        [KEYS[0], generate_key(256, prime_count=3, seed=1)],
        [PrivateKey(key.n, key.e, key.d) for key in KEYS],
    ],
    ids=["one key", "mixed lengths and exponents", "mixed prime counts", "no primes"],
)
def test_any_set_of_keys_will_do(backend, keys):
    assert round_trip(TEXT, keys, backend=backend) == TEXT


@dataclass(frozen=True)
class ShortChunks(GmpBackend):
    def chunk_items(self, bits):
        return 13


def test_the_format_does_not_depend_on_how_the_work_is_cut_up():
    assert pmkrsa.decrypt(pmkrsa.encrypt(TEXT, PUBLIC, backend=ShortChunks()), KEYS) == TEXT
    assert pmkrsa.decrypt(pmkrsa.encrypt(TEXT, PUBLIC), KEYS, backend=ShortChunks()) == TEXT


def test_full_width_chunks_halve_the_ciphertext():
    layout = replace(Layout.plan(len(TEXT), PUBLIC), chunk_bytes=31)
    ciphertext = encrypt_matrix(TEXT, PUBLIC, layout, GmpBackend())
    assert len(ciphertext) < 2.2 * len(TEXT)
    assert pmkrsa.decrypt(ciphertext, KEYS) == TEXT


def test_any_buffer_is_taken_as_its_bytes():
    words = np.arange(40, dtype=np.uint32)
    for data in (bytearray(TEXT), memoryview(TEXT)[::3], words, words[:0].reshape(0, 2)):
        assert round_trip(data, KEYS) == bytes(data)


SAMPLE_KEYS = [
    PrivateKey(13284901375519775773, 65537, 870024515500958193, (3872056511, 3430967843)),
    PrivateKey(10317694832227035317, 65537, 2455051536313883393, (3896069557, 2648231681)),
]


def test_a_stored_version_1_ciphertext_still_decrypts():
    sample = bytes.fromhex(
        "504d4b5253410001000000020000000400000008000000000000000bf16bb25c6c388a4da310dcc2f132f8c1"
        "44636f205870560c7b5ca8f6147f63ed337ad2c8a91d49e252f3e8ac157c273f644b45603a53872c2573fdfa"
        "0000000000000000ad5cf6d8533a7bb74f876874dbbbcf5b"
    )
    assert pmkrsa.decrypt(sample, SAMPLE_KEYS) == b"\0version 1\0"


def test_a_stored_version_2_ciphertext_still_decrypts():
    sample = bytes.fromhex(
        "504d4b5253410002000000020000000400000008000000000000000bf16bb25c6c388a4da310dcc2f132f8c1"
        "1e025040bd15d49e408563e66956d72fdcae20d4c529037e27f8e7de54aad00dcf79e9022985c8ec2155d927"
        "86adc9547ba92fae59926eaa08880d853867ce29ec166a1fa5abe34dce02bb1e000000000000000003c0e4cb"
        "ee39401c84d30fd9918e37ae"
    )
    assert pmkrsa.decrypt(sample, SAMPLE_KEYS) == b"\0version 2\0"


def test_the_digest_is_one_that_an_outsider_could_compute():
    ciphertext = pmkrsa.encrypt(TEXT, PUBLIC)
    assert ciphertext[48:80] == hashlib.sha256(ciphertext[:48] + ciphertext[80:]).digest()


def with_field(ciphertext, at, field):
    fields = ciphertext[:at] + field + ciphertext[at + len(field) : 44]
    return fields + zlib.crc32(fields).to_bytes(4) + ciphertext[48:]


def test_damage_that_leaves_every_chunk_valid_is_an_error():
    ciphertext, other = (pmkrsa.encrypt(data, PUBLIC) for data in (TEXT[:90], TEXT[90:180]))
    head, a, b = ciphertext[:80], ciphertext[80:272], ciphertext[272:]
    doubled = int.from_bytes(a[:32]) * pow(2, KEYS[0].e, KEYS[0].n) % KEYS[0].n
    for damaged in [
        head + b + a,
        head + a + a,
        head + bytes(32) + a[32:] + b,
        head + a[96:128] + a[32:] + b,
        head + doubled.to_bytes(32) + a[32:] + b,
        head + a + other[272:],
        head + other[80:],
        with_field(ciphertext, 20, (91).to_bytes(8)),
        with_field(ciphertext, 12, (17).to_bytes(4)),
        with_field(head + a, 20, (48).to_bytes(8)),
    ]:
        with pytest.raises(ValueError, match="does not match its digest"):
            pmkrsa.decrypt(damaged, KEYS)


@pytest.mark.parametrize("length", [0, 1, 90])
def test_another_version_number_does_not_slip_past_the_digest(length):
    ciphertext = pmkrsa.encrypt(TEXT[:length], PUBLIC)
    for version, complaint in [(0, "version 0"), (1, "too long"), (3, "version 3")]:
        with pytest.raises(ValueError, match=complaint):
            pmkrsa.decrypt(with_field(ciphertext, 6, version.to_bytes(2)), KEYS)


def test_every_toy_key_that_we_make_is_taken():
    for bits in (16, 17, 24, 40, 255):
        assert round_trip(b"toy", pmkrsa.generate_keys(60, bits, seed=1, backend="gmp")) == b"toy"


def test_what_was_encrypted_for_a_weak_key_still_decrypts():
    weak = PrivateKey(KEYS[0].n, 1, 1)
    assert pmkrsa.decrypt(pmkrsa.encrypt_as_published(TEXT, [weak.public_key]), [weak]) == TEXT


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (KEYS[::-1], "another order"),
        (pmkrsa.generate_keys(3, 256, seed=2, backend="gmp"), "other keys"),
        (KEYS[:2], "needs 3 keys, not 2"),
        ([key_of_primes(key.e, key.d + 2, key.primes) for key in KEYS], "does not decrypt"),
    ],
)
def test_wrong_keys_are_an_error(keys, message):
    with pytest.raises(ValueError, match=message):
        pmkrsa.decrypt(pmkrsa.encrypt(TEXT, PUBLIC), keys)


def test_every_truncation_is_an_error():
    ciphertext = pmkrsa.encrypt(TEXT[:60], PUBLIC)
    for length in range(len(ciphertext)):
        with pytest.raises(ValueError, match="truncated"):
            pmkrsa.decrypt(ciphertext[:length], KEYS)
    with pytest.raises(ValueError, match="too long"):
        pmkrsa.decrypt(ciphertext + b"\0", KEYS)


def test_a_flipped_bit_anywhere_is_an_error():
    ciphertext = pmkrsa.encrypt(TEXT[:40], PUBLIC)
    for place in range(len(ciphertext)):
        damaged = bytearray(ciphertext)
        damaged[place] ^= 1
        with pytest.raises(ValueError, match=r"damaged|not a PMKRSA|format version"):
            pmkrsa.decrypt(damaged, KEYS, backend="gmp")


@on_every_backend
def test_a_zeroed_body_is_an_error(backend):
    ciphertext = pmkrsa.encrypt_as_published(TEXT, PUBLIC)
    with pytest.raises(ValueError, match="damaged"):
        pmkrsa.decrypt(
            ciphertext[:HEADER_BYTES].ljust(len(ciphertext), b"\0"), KEYS, backend=backend
        )


def test_a_header_that_would_drop_plaintext_is_an_error():
    ciphertext = pmkrsa.encrypt_as_published(b"abc", PUBLIC)
    shortened = replace(Layout.read(ciphertext), plaintext_bytes=2).header()
    with pytest.raises(ValueError, match="damaged"):
        pmkrsa.decrypt(shortened + ciphertext[HEADER_BYTES:], KEYS)


@pytest.mark.parametrize(
    ("data", "keys", "error", "message"),
    [
        ("text", PUBLIC, TypeError, "data must be bytes, not str"),
        (5, PUBLIC, TypeError, "data must be bytes, not int"),
        (np.array([b"a", b"bc"]), PUBLIC, TypeError, "trailing zero"),
        (np.array([b"a"], object), PUBLIC, TypeError, "data must be bytes"),
        (b"", [PUBLIC[0], PublicKey(KEYS[1].n, 2)], ValueError, r"public_keys\[1\].*e is even"),
        (b"", [PublicKey(257 * 263, 1)], ValueError, "e is 1"),
        (b"", [PublicKey(65537, 3)], ValueError, "n is prime"),
        (b"", [PublicKey(3 * KEYS[0].n, 65537)], ValueError, "has a factor"),
        (b"", [], ValueError, "at least one key"),
        (b"", PUBLIC[0], TypeError, "a list of PublicKey"),
        (b"", KEYS, TypeError, r"public_keys\[0\] must be a PublicKey"),
        (b"", [PublicKey(55, 7)], ValueError, "at least 16 bits"),
    ],
)
def test_mistaken_arguments_are_named(data, keys, error, message):
    with pytest.raises(error, match=message):
        pmkrsa.encrypt(data, keys)
