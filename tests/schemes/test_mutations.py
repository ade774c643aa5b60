"""However a stored thing is damaged, it gives the right value or a ValueError, in little memory."""

import io
import lzma
import random
import tracemalloc
import zlib
from pathlib import Path

import pytest

from rsa_lab import fhe, generate_key, pmkrsa
from rsa_lab.schemes import container
from rsa_lab.schemes.fhe import formats
from rsa_lab.schemes.pmkrsa import layout

TEXT = random.Random(0).randbytes(500)
FHE_SAMPLES = Path(__file__).parent / "fhe/samples"


def mutated(data, header_bytes, source):
    """What disks, editors and transfers do; or a header that lies under a good checksum."""
    at = source.randrange(source.choice([header_bytes, len(data)]))
    span = source.choice([1, 2, 8, 100, 4096])
    start, middle, end = data[:at], data[at : at + span], data[at + span :]
    fields = bytearray(data[: header_bytes - 4])
    fields[at % len(fields)] = source.choice([0, 1, 0x7F, 0xFF])
    return source.choice(
        [
            start + bytes([data[at] ^ 1 << source.randrange(8)]) + data[at + 1 :],
            start + bytes(len(middle)) + end,
            start + b"\xff" * len(middle) + end,
            start + source.randbytes(len(middle)) + end,
            start + middle + middle + end,
            start + end,
            start,
            data + middle,
            data.replace(b"\n", b"\r\n"),
            bytes(fields) + zlib.crc32(fields).to_bytes(4) + data[header_bytes:],
        ]
    )


@pytest.fixture
def seeded_randomness(monkeypatch):
    monkeypatch.setattr("os.urandom", random.Random(1).randbytes)


def encrypted_file(_):
    key, sealed = generate_key(768, seed=1, backend="gmp"), io.BytesIO()
    seal = container.sealing(key.public_key, len(TEXT), "gmp", 1)
    container.write(io.BytesIO(TEXT), sealed, key.public_key, seal, lambda _: None)

    def read(data):
        unseal, plain = container.unsealing(key, len(data), "gmp", 1), io.BytesIO()
        container.read(io.BytesIO(data), plain, key, unseal, lambda _: None)
        return plain.getvalue()

    return sealed.getvalue(), container.HEADER_BYTES, read, TEXT


def pmkrsa_ciphertext(_):
    keys = pmkrsa.generate_keys(3, 512, seed=1, backend="gmp")
    data = pmkrsa.encrypt(TEXT, [key.public_key for key in keys], backend="gmp")
    return data, layout.HEADER_BYTES, lambda data: pmkrsa.decrypt(data, keys, backend="gmp"), TEXT


def fhe_ciphertext(_):
    secret = fhe.load_key(FHE_SAMPLES / "version1.secret", "gmp")
    data = (FHE_SAMPLES / "version1.one").read_bytes()
    return data, formats.HEADER_BYTES, lambda it: secret.ciphertext_from_bytes(it).to_bytes(), data


def fhe_key(data, folder):
    def read(content):
        (folder / "key").write_bytes(content)
        fhe.load_key(folder / "key", "gmp").save(folder / "copy", overwrite=True)
        return (folder / "copy").read_bytes()

    return data, formats.HEADER_BYTES, read, data


def fhe_secret_key(folder):
    return fhe_key((FHE_SAMPLES / "version1.secret").read_bytes(), folder)


def fhe_public_key(folder):
    return fhe_key(lzma.decompress((FHE_SAMPLES / "version1.public.xz").read_bytes()), folder)


@pytest.mark.usefixtures("seeded_randomness")
@pytest.mark.parametrize(
    ("make", "tries"),
    [
        (encrypted_file, 400),
        (pmkrsa_ciphertext, 400),
        (fhe_ciphertext, 400),
        (fhe_secret_key, 200),
        (fhe_public_key, 40),
    ],
)
def test_damage_gives_the_right_value_or_a_clear_error(make, tries, tmp_path):
    data, header_bytes, read, value = make(tmp_path)
    assert read(data) == value
    source, complaints = random.Random(2), []
    for _ in range(tries):
        damaged = mutated(data, header_bytes, source)
        tracemalloc.start()
        try:
            assert read(damaged) == value
        except ValueError as error:
            complaints.append(str(error))
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 1_000_000 + 4 * len(data)
    causes = ("damaged", "truncated", "too long", "empty", "not ", "version", "key")
    assert [said for said in complaints if not any(cause in said for cause in causes)] == []
    assert len(complaints) > tries / 2
