import random

import numpy as np
import pytest

from rsa_lab import generate_key
from rsa_lab.schemes.hashes import HASHES, hash_named
from rsa_lab.schemes.oaep import Padding
from tests.cluster.tasks import SmallChunks
from tests.openssl import openssl_oaep
from tests.schemes.test_rsa import BACKENDS, rows_by_key


@pytest.fixture(scope="module")
def key():
    return generate_key(1201, seed=1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_published_vectors_encrypt_and_decrypt(backend):
    for key, rows in rows_by_key("oaep.jsonl"):
        messages, seeds, ciphertexts = (
            [bytes.fromhex(row[field]) for row in rows]
            for field in ("message", "seed", "ciphertext")
        )
        assert key.decrypt_oaep(ciphertexts, hash="sha1", backend=backend) == messages
        width = len(ciphertexts[0])
        padded = [pow(int.from_bytes(c), key.d, key.n).to_bytes(width) for c in ciphertexts]
        assert Padding(width, "sha1").pad(messages, b"".join(seeds)) == b"".join(padded)


@pytest.mark.parametrize(("hash", "mgf_hash"), [(h, HASHES[i - 2]) for i, h in enumerate(HASHES)])
@pytest.mark.parametrize("backend", ["auto", "gmp"])
def test_openssl_reads_our_blocks_and_we_read_its(key, tmp_path, hash, mgf_hash, backend):
    key.save(tmp_path / "key")
    ours = {"hash": hash, "mgf_hash": mgf_hash, "label": b"a label"}
    theirs = {**ours, "hash": hash.replace("_", "-"), "mgf_hash": mgf_hash.replace("_", "-")}
    message = b"\0\1 leading zero"
    ciphertext = key.public_key.encrypt_oaep(message, **ours, backend=backend)
    assert openssl_oaep("-decrypt", tmp_path / "key", ciphertext, **theirs) == message
    ciphertext = openssl_oaep("-encrypt", tmp_path / "key", message, **theirs)
    assert key.decrypt_oaep(ciphertext, **ours, backend=backend) == message


@pytest.mark.parametrize("backend", ["cpu", SmallChunks()])
def test_messages_of_every_length_come_back(key, backend):
    messages = [random.Random(size).randbytes(size) for size in range(151 - 66 + 1)]
    messages += [bytes(85), b"\1" * 85, b"\0", b"ends in zeros\0\0"]
    ciphertexts = key.public_key.encrypt_oaep(iter(messages), backend=backend)
    assert key.decrypt_oaep(map(bytearray, ciphertexts), backend=backend) == messages
    assert key.decrypt_oaep(key.public_key.encrypt_oaep([])) == []


def test_equal_messages_get_different_ciphertexts(key):
    assert len(set(key.public_key.encrypt_oaep([b"same"] * 10, backend=SmallChunks()))) == 10


def forged(key, *, first=b"\0", data_mask=0):
    """The ciphertext of an empty message, with its first byte or its unmasked data altered."""
    padding = Padding(151)
    block = bytearray(padding.pad([b""], bytes(32)))
    block[33:] = (int.from_bytes(block[33:]) ^ data_mask).to_bytes(118)
    seed = hash_named("sha256").masks(np.array([block[33:]], np.uint8), 32).tobytes()
    return key.public_key.encrypt_raw(int.from_bytes(first + seed + block[33:])).to_bytes(151)


@pytest.mark.parametrize("backend", ["auto", SmallChunks()])
def test_every_padding_failure_has_the_same_message(key, backend):
    good = forged(key)
    assert key.decrypt_oaep(good) == b""
    failures = [
        forged(key, first=b"\1"),
        forged(key, data_mask=1),  # No 01 after the zeros.
        forged(key, data_mask=3),  # 02 in its place.
        forged(key, data_mask=2 << 80),  # A stray byte among the zeros.
        forged(key, data_mask=1 << 900),  # The label's hash.
        key.public_key.encrypt_oaep(b"", label=b"other"),
        key.public_key.encrypt_oaep(b"", mgf_hash="sha1"),
        good[1:],
        b"\0" + good,
        (int.from_bytes(good) + key.n).to_bytes(151),
        bytes(151),
    ]
    complaints = set()
    for bad in failures:
        with pytest.raises(ValueError, match=r"ciphertexts\[4\] does not decrypt") as caught:
            key.decrypt_oaep([good] * 4 + [bad, good], backend=backend)
        complaints.add(repr(caught.value) + str(caught.value))
    assert len(complaints) == 1


@pytest.mark.parametrize(
    ("messages", "options", "error", "complaint"),
    [
        ([b"", bytes(86)], {}, ValueError, r"messages\[1\] has 86 bytes.* at most 85"),
        ([b"", "text"], {}, TypeError, r"messages\[1\] must be bytes, not str"),
        ("text", {}, TypeError, "messages must be bytes, not str"),
        ([3], {}, TypeError, r"messages\[0\] must be bytes, not int"),
        ({b"a", b"b"}, {}, TypeError, "messages must be bytes, not set"),
        ([b""], {"label": "text"}, TypeError, "label must be bytes"),
        ([b""], {"hash": "md5"}, ValueError, "unknown hash 'md5'"),
    ],
)
def test_a_mistaken_argument_is_named(key, messages, options, error, complaint):
    with pytest.raises(error, match=complaint):
        key.public_key.encrypt_oaep(messages, **options)


def test_a_key_too_short_for_the_hash_is_named():
    with pytest.raises(ValueError, match="too short for OAEP with SHA-512, which alone takes 1040"):
        generate_key(1024, seed=1).public_key.encrypt_oaep([b""], hash="SHA-512")
