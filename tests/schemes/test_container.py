import hashlib
import io
import math
import random
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from rsa_lab import PrivateKey, generate_key
from rsa_lab.schemes import container
from rsa_lab.schemes.container import HEADER_BYTES, ContainerError
from tests.openssl import openssl, openssl_oaep

PRIMES = (
    0xCFECDBD3FC58109C361E77559E552C06A54B1171CD3E550588339459F6AB2159B9978DD381BE871E9852B106A72C3981,
    0xE2E645B86619B6B553E26B78F9DA539AEE3961360861F30931D3782801A2F17AE050752A993046E9585FE5DA0D42C785,
)
KEY = PrivateKey(math.prod(PRIMES), 65537, pow(65537, -1, math.prod(p - 1 for p in PRIMES)), PRIMES)
BLOCK, CAPACITY = 96, 30
TEXT = random.Random(0).randbytes(200)


def encrypted(data, key=KEY.public_key):
    target, seal = io.BytesIO(), replace(container.sealing(key, 0, "gmp", 1), round_blocks=3)
    container.write(io.BytesIO(data), target, key, seal, lambda _: None)
    return target.getvalue()


def decrypted(data, key=KEY):
    target, unseal = io.BytesIO(), replace(container.unsealing(key, 0, "gmp", 1), round_blocks=2)
    container.read(io.BytesIO(data), target, key, unseal, lambda _: None)
    return target.getvalue()


def parts(data):
    starts = range(HEADER_BYTES, len(data), BLOCK)
    return data[:HEADER_BYTES], [data[at : at + BLOCK] for at in starts]


def rewritten(header, at, field):
    """The header with one field changed, and its checksum put right."""
    fields = header[:at] + field + header[at + len(field) : -4]
    return fields + zlib.crc32(fields).to_bytes(4)


def test_the_sample_of_version_1_is_read():
    sample = (Path(__file__).parent / "samples" / "version1.rsa").read_bytes()
    assert decrypted(sample).startswith(b"A sample of format version 1, which every later")


def test_every_length_comes_back_across_the_edges_of_blocks_and_rounds():
    for size in range(len(TEXT)):
        sealed = encrypted(TEXT[:size])
        assert len(sealed) == HEADER_BYTES + math.ceil((size + 32) / CAPACITY) * BLOCK
        assert decrypted(sealed) == TEXT[:size]


def test_openssl_reads_the_file_as_documented(tmp_path):
    KEY.save(tmp_path / "key")
    header, blocks = parts(encrypted(TEXT))
    public = openssl("pkey", "-in", tmp_path / "key", "-pubout", "-outform", "DER")
    fields = b"\x89RSALAB\n\0\1\0\x60" + len(blocks).to_bytes(8) + hashlib.sha256(public).digest()
    assert header == fields + zlib.crc32(fields).to_bytes(4)
    stream = b"".join(openssl_oaep("-decrypt", tmp_path / "key", block) for block in blocks)
    assert stream == TEXT + hashlib.sha256(TEXT).digest()


def test_a_file_tells_nothing_of_its_plaintext_but_a_rough_length():
    (header, blocks), (_, again) = parts(encrypted(TEXT)), parts(encrypted(TEXT))
    assert header == parts(encrypted(bytes(len(TEXT) + 1)))[0]
    assert not set(blocks) & set(again)


def test_a_flipped_bit_anywhere_is_named_as_damage():
    sealed = encrypted(b"short")
    for at in range(len(sealed)):
        with pytest.raises(ContainerError, match="damaged"):
            decrypted(sealed[:at] + bytes([sealed[at] ^ 1 << at % 8]) + sealed[at + 1 :])


def test_a_cut_anywhere_is_named_as_truncation():
    sealed = encrypted(TEXT[:40])
    for at in range(len(sealed)):
        with pytest.raises(ContainerError, match="truncated"):
            decrypted(sealed[:at])


def test_blocks_that_are_moved_repeated_foreign_or_dropped_are_noticed():
    header, (first, second, *rest) = parts(encrypted(TEXT))
    foreign = parts(encrypted(TEXT[::-1]))[1][0]
    for blocks in (
        [second, first, *rest],
        [first, first, *rest],
        [foreign, second, *rest],
        rest,
        [],
    ):
        with pytest.raises(ContainerError, match="missing, out of order or from another file"):
            decrypted(rewritten(header, 12, len(blocks).to_bytes(8)) + b"".join(blocks))


def test_other_faults_are_each_named():
    sealed = encrypted(TEXT)
    with pytest.raises(ContainerError, match="wrong key"):
        decrypted(sealed, generate_key(768, seed=1))
    with pytest.raises(ContainerError, match="bytes after its last block"):
        decrypted(sealed + b"\n")
    with pytest.raises(ContainerError, match="not made by rsa-lab encrypt"):
        decrypted(TEXT)
    with pytest.raises(ContainerError, match="format version 2"):
        decrypted(rewritten(sealed[:HEADER_BYTES], 8, b"\0\2") + sealed[HEADER_BYTES:])
    with pytest.raises(ValueError, match="at least 768 bits, not 512"):
        encrypted(TEXT, generate_key(512, seed=1).public_key)
