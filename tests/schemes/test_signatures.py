import random
from itertools import groupby

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding as paddings

from rsa_lab import PrivateKey, generate_key
from rsa_lab.schemes import signatures
from rsa_lab.schemes.rsa import key_of_primes
from tests.vectors import vector_rows

MESSAGES = [b"", b"a", random.Random(0).randbytes(1000)]
HASHES = {"sha1": hashes.SHA1, "sha224": hashes.SHA224, "sha256": hashes.SHA256}
HASHES |= {"sha384": hashes.SHA384, "sha512": hashes.SHA512, "SHA-512/256": hashes.SHA512_256}


@pytest.fixture(scope="module")
def key():
    return generate_key(1024, seed=1, backend="gmp")


@pytest.fixture(params=["auto", "gmp"])
def backend(request):
    """Small batches go to OpenSSL under "auto", and both ways must give the same answers."""
    return request.param


@pytest.mark.parametrize("bits", [1280, 1281, 1282, 1287])
@pytest.mark.parametrize("padding", ["pss", "pkcs1v15"])
def test_openssl_takes_our_signatures_and_we_take_its(tmp_path, bits, padding, backend):
    key = generate_key(bits, seed=1, backend="gmp")
    key.save(tmp_path / "key")
    theirs = serialization.load_pem_private_key((tmp_path / "key").read_bytes(), None)
    for name, kind in HASHES.items():
        pss = paddings.PSS(paddings.MGF1(kind()), paddings.PSS.DIGEST_LENGTH)
        scheme, options = (
            pss if padding == "pss" else paddings.PKCS1v15(),
            {"padding": padding, "hash": name, "backend": backend},
        )
        for message, signature in zip(MESSAGES, key.sign(MESSAGES, **options), strict=True):
            theirs.public_key().verify(signature, message, scheme, kind())
        signed = [theirs.sign(message, scheme, kind()) for message in MESSAGES]
        assert key.public_key.verify(MESSAGES, signed, **options) == [True] * 3
        assert key.public_key.verify(MESSAGES, signed[::-1], **options) == [False, True, False]


@pytest.mark.parametrize("backend", ["gmp", "cpu"])
def test_the_published_vectors_are_verified_and_made_again(monkeypatch, backend):
    def numbers(row):
        return [int(row[name], 16) for name in "nedpq"], row["scheme"], row["hash"]

    for ((n, e, d, p, q), padding, hash), group in groupby(vector_rows("signature.jsonl"), numbers):
        key, rows = PrivateKey(n, e, d, (p, q)), list(group)
        messages, expected, salts = (
            [bytes.fromhex(row.get(name, "")) for row in rows]
            for name in ("message", "signature", "salt")
        )
        options = {"padding": padding, "hash": hash, "salt_length": rows[0].get("salt_length")}
        assert key.public_key.verify(messages, expected, **options) == [True] * len(rows)
        options["backend"] = backend
        assert key.public_key.verify(messages, expected, **options) == [True] * len(rows)
        monkeypatch.setattr(signatures, "urandom", lambda _, salts=salts: b"".join(salts))
        assert key.sign(messages, **options) == expected


@pytest.mark.parametrize("padding", ["pss", "pkcs1v15"])
def test_no_changed_byte_of_a_block_is_accepted(key, padding, backend):
    [block] = key.public_key.encrypt_raw([int.from_bytes(key.sign(b"m", padding))])
    changed = [block ^ 1 << bit for bit in [*range(0, 1024, 8), 1022, 1023]]
    forged = [s.to_bytes(128) for s in key.decrypt_raw([x for x in changed if x < key.n])]
    assert not any(key.public_key.verify(b"m", s, padding, backend=backend) for s in forged)
    found = key.public_key.verify([b"m"] * len(forged), forged, padding, backend="cpu")
    assert found == [False] * len(forged)


def test_a_signature_of_the_wrong_length_or_range_is_false(key, backend):
    good = key.sign(b"m")
    beyond = (int.from_bytes(good) + key.n).to_bytes(129)
    wrong = [b"", good[1:], b"\0" + good, beyond, key.n.to_bytes(128), b"\xff" * 128]
    found = key.public_key.verify([b"m"] * 7, [*wrong, good], backend=backend)
    assert found == [False] * 6 + [True]


def test_a_signature_without_its_leading_zero_is_false(key, backend):
    """OpenSSL alone would take it."""
    messages = [i.to_bytes(2) for i in range(1500)]
    pairs = zip(messages, key.sign(messages, salt_length=0), strict=True)
    message, signature = next(pair for pair in pairs if pair[1][0] == 0)
    assert key.public_key.verify(message, signature, backend=backend) is True
    assert key.public_key.verify(message, signature[1:], backend=backend) is False


def test_a_batch_may_mix_lengths_of_salt(key):
    messages = [i.to_bytes(1) for i in range(120)]
    signed = [key.sign(m, salt_length=(0, 32, 32, 94)[m[0] % 4]) for m in messages]
    messages[5] = b"other"
    assert key.public_key.verify(messages, signed, backend="cpu") == [i != 5 for i in range(120)]


@pytest.mark.parametrize("length", [0, 7, 94])
def test_any_salt_length_is_taken_unless_one_is_named(key, length, backend):
    signature, verify = key.sign(b"m", salt_length=length, backend=backend), key.public_key.verify
    found = [verify(b"m", signature, salt_length=n, backend=backend) for n in (None, length, 8)]
    assert found == [True, True, False]


def test_a_wrong_signature_is_never_returned(key):
    with pytest.raises(RuntimeError, match="failed its check"):
        key_of_primes(key.e, key.d + 2, key.primes).sign(b"m", backend="gmp")


def test_mistakes_are_named(key):
    for options, message in [
        ({"salt_length": 95}, "salt of 0 to 94 bytes"),
        ({"hash": "sha512"}, "salt of 0 to 62 bytes, and salt_length is 64"),
        ({"padding": "oaep"}, "unknown padding"),
        ({"padding": "pkcs1v15", "salt_length": 1}, "'pss' alone"),
    ]:
        with pytest.raises(ValueError, match=message):
            key.sign(b"m", **options)
    with pytest.raises(TypeError, match=r"messages\[1\] must be bytes"):
        key.sign([b"m", "m"])
    with pytest.raises(ValueError, match="2 messages and 1 signatures"):
        key.public_key.verify([b"a", b"b"], [b""])
    assert key.sign([]) == key.public_key.verify([], []) == []


def test_the_mask_may_have_a_hash_of_its_own(key, tmp_path, backend):
    key.save(tmp_path / "key")
    theirs = serialization.load_pem_private_key((tmp_path / "key").read_bytes(), None)
    scheme = paddings.PSS(paddings.MGF1(hashes.SHA1()), 32), hashes.SHA256()
    theirs.public_key().verify(key.sign(b"m", mgf_hash="sha1", backend=backend), b"m", *scheme)
    signature = theirs.sign(b"m", *scheme)
    assert key.public_key.verify(b"m", signature, mgf_hash="SHA-1", backend=backend) is True
    assert key.public_key.verify(b"m", signature) is False
    with pytest.raises(ValueError, match="'pss' alone"):
        key.sign(b"m", "pkcs1v15", mgf_hash="sha1")


@pytest.mark.parametrize("messages", [[b"m"], b"m"])
def test_a_batch_of_verdicts_is_not_one_truth_value(key, messages):
    verdicts = key.public_key.verify(messages, [bytes(128)])
    assert verdicts == [False]
    with pytest.raises(TypeError, match="all"):
        bool(verdicts)
