import pickle
import random
from collections import defaultdict

import numpy as np
import pytest

from rsa_lab import PrivateKey, PublicKey, generate_key
from rsa_lab.arithmetic.choice import choose_backend
from rsa_lab.schemes.rsa import decryption, encryption
from tests.cluster.tasks import SmallChunks
from tests.vectors import vector_rows

BACKENDS = ["gmp", "cpu", "textbook"]
TOY = PrivateKey(55, 7, 23, (11, 5))


def rows_by_key(name):
    groups = defaultdict(list)
    for row in vector_rows(name):
        n, e, d, p, q = (int(row[field], 16) for field in "nedpq")
        groups[PrivateKey(n, e, d, (p, q))].append(row)
    return groups.items()


@pytest.mark.parametrize("crt", [True, False])
@pytest.mark.parametrize("backend", BACKENDS)
def test_raw_rsa_matches_the_published_vector(backend, crt):
    ((key, (row,)),) = rows_by_key("rsa_raw.jsonl")
    m, c = int(row["m"], 16), int(row["c"], 16)
    assert key.public_key.encrypt_raw([m], backend=backend) == [c]
    assert key.decrypt_raw([c], crt=crt, backend=backend) == [m]


@pytest.mark.parametrize("crt", [True, False])
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_private_operation_gives_back_published_signatures(backend, crt):
    for key, rows in rows_by_key("signature.jsonl"):
        signatures = [int(row["signature"], 16) for row in rows]
        padded = [pow(signature, key.e, key.n) for signature in signatures]
        assert key.public_key.encrypt_raw(signatures, backend=backend) == padded
        assert key.decrypt_raw(padded, crt=crt, backend=backend) == signatures


@pytest.mark.parametrize("crt", [True, False])
@pytest.mark.parametrize("backend", [*BACKENDS, SmallChunks()])
def test_every_block_of_a_toy_key_comes_back_even_multiples_of_a_prime(backend, crt):
    ciphertexts = TOY.public_key.encrypt_raw(range(55), backend=backend)
    assert ciphertexts == [pow(m, 7, 55) for m in range(55)]
    assert TOY.decrypt_raw(ciphertexts, crt=crt, backend=backend) == list(range(55))


@pytest.mark.parametrize("prime_count", [2, 3])
@pytest.mark.parametrize("backend", [*BACKENDS, SmallChunks()])
def test_blocks_go_from_bytes_to_bytes(backend, prime_count):
    key = generate_key(521, prime_count=prime_count, seed=1)
    blocks = [bytes(65), b"\xff" * 65, *(random.Random(i).randbytes(65) for i in range(9))]
    chosen = choose_backend(backend, 1, encryption(key).job(len(blocks)))
    sealed = encryption(key).of_bytes(b"".join(blocks), 65, 66, chosen)
    assert sealed == b"".join(pow(int.from_bytes(b), key.e, key.n).to_bytes(66) for b in blocks)
    assert decryption(key).of_bytes(sealed, 66, 65, chosen) == b"".join(blocks)
    assert decryption(key).of_bytes(b"", 66, 65, chosen) == b""


def test_one_integer_gives_one_and_a_batch_gives_a_list():
    assert TOY.public_key.encrypt_raw(7) == 28
    assert TOY.decrypt_raw(np.array([28, 2])) == [7, 8]
    assert TOY.decrypt_raw([]) == []


def test_a_key_without_primes_still_decrypts():
    assert PrivateKey(55, 7, 23).decrypt_raw([28, 2]) == [7, 8]


@pytest.mark.parametrize("value", [-1, 55])
def test_a_block_out_of_range_is_named_by_its_index(value):
    with pytest.raises(ValueError, match=r"messages\[1\] is not in \[0, n\)"):
        TOY.public_key.encrypt_raw([1, value])
    with pytest.raises(ValueError, match=r"ciphertexts\[2\] is not in \[0, n\)"):
        TOY.decrypt_raw([1, 2, value])


@pytest.mark.parametrize(
    ("numbers", "complaint"),
    [
        ((1, 7, 23), "n must be at least 2"),
        ((55, 0, 23), "e must be positive"),
        ((55, 7, 0), "d must be positive"),
        ((55, 7, 23, (11, 7)), "do not multiply to n"),
        ((55, 7, 23, (55, 1)), "do not multiply to n"),
        ((121, 7, 3, (11, 11)), "must be distinct"),
        ((55, 7, 24, (11, 5)), "not the inverse of e"),
    ],
)
def test_an_inconsistent_key_is_refused(numbers, complaint):
    with pytest.raises(ValueError, match=complaint):
        PrivateKey(*numbers)


def test_a_key_is_made_of_integers():
    with pytest.raises(TypeError, match="n must be an integer, not float"):
        PublicKey(55.0, 7)
    assert PrivateKey(np.int64(55), 7, 23, [11, 5]) == TOY == pickle.loads(pickle.dumps(TOY))


def test_no_text_of_a_private_key_shows_a_secret():
    key = generate_key(256, seed=1)
    text = f"{key} {key!r} {decryption(key)} {decryption(key, crt=False)!r}"
    for secret in (key.d, *key.primes, *decryption(key).exponents):
        assert str(secret) not in text
        assert f"{secret:x}" not in text
