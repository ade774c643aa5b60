"""Keys and ciphertexts as files, as bytes and as pickles."""

import copy
import io
import lzma
import math
import multiprocessing
import operator
import os
import pickle
import random
import stat
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from rsa_lab import BackendUnavailable, fhe
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.schemes.fhe import formats
from rsa_lab.schemes.fhe.formats import Header, Kind
from rsa_lab.schemes.fhe.parameters import DIMENSIONS, determinant_bits, dimension_of
from tests.arithmetic.cuda.emulator import emulator_environment

SAMPLES = Path(__file__).with_name("samples")

STRANGER = """
import pickle, sys
from pathlib import Path
from rsa_lab import fhe
for backend in sys.argv[1:]:
    public, secret = (fhe.load_key(name, backend) for name in ("public", "secret"))
    assert backend in repr(public) and backend in repr(secret)
    one = public.ciphertext_from_bytes(Path("one").read_bytes())
    results = [*public.recrypt([one & public.encrypt(1)]), ~one]
    assert secret.decrypt(results) == [1, 0]
    Path(f"{backend}.bytes").write_bytes(results[0].to_bytes())
    Path(f"{backend}.pickle").write_bytes(pickle.dumps((public, secret, results)))
    public.save(f"{backend}.public")
"""


@pytest.fixture(scope="module")
def keys():
    return fhe.generate_keys(64, seed=1, backend="cpu")


@pytest.fixture
def folder(keys, tmp_path):
    keys[0].save(tmp_path / "public")
    keys[1].save(tmp_path / "secret")
    (tmp_path / "one").write_bytes(keys[0].encrypt(1).to_bytes())
    return tmp_path


def test_the_samples_of_version_1_open(tmp_path):
    """The public key's selectors have no noise, so that it compresses."""
    content = lzma.decompress((SAMPLES / "version1.public.xz").read_bytes())
    (tmp_path / "public").write_bytes(content)
    public = fhe.load_key(tmp_path / "public", "gmp")
    secret = fhe.load_key(SAMPLES / "version1.secret", "gmp")
    one = secret.ciphertext_from_bytes((SAMPLES / "version1.one").read_bytes())
    assert secret.decrypt([one, public.recrypt(one), public.encrypt(0)]) == [1, 1, 0]
    assert secret.headroom(one) > 370
    assert one.to_bytes() == (SAMPLES / "version1.one").read_bytes()
    assert one.least_headroom == 5
    assert secret.decrypt([one & one, one ^ one, one | 0]) == [1, 0, 1]


def test_the_sample_of_version_2_opens_with_its_estimate():
    """It is the AND of two fresh ones, each of size 33."""
    secret = fhe.load_key(SAMPLES / "version1.secret", "gmp")
    one = secret.ciphertext_from_bytes(data := (SAMPLES / "version2.one").read_bytes())
    assert (data[8:10], data[-24:-16]) == (b"\0\2", struct.pack(">d", 33 * 33))
    assert (secret.decrypt(one), one.to_bytes()) == (1, data)
    assert one.least_headroom == pytest.approx(373 - math.log2(33 * 33))


@pytest.mark.parametrize("estimate", [math.nan, math.inf, -33, 0, 32, 2.0**369])
def test_an_impossible_estimate_is_refused(keys, estimate):
    header = Header.of(Kind.CIPHERTEXT, keys[0]._ring.moduli[0])._replace(version=2)
    formats.write(data := io.BytesIO(), header, [1], estimate)
    with pytest.raises(ValueError, match="damaged: no ciphertext has such an estimate"):
        keys[0].ciphertext_from_bytes(data.getvalue())


@pytest.mark.parametrize("backends", [["gmp", "textbook", "cpu"], ["cuda"]])
def test_keys_work_in_a_new_process_on_every_back_end_and_come_back(keys, folder, backends):
    environment = emulator_environment() if "cuda" in backends else None
    command = [sys.executable, "-c", STRANGER, *backends]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    for backend in backends:
        result = keys[0].ciphertext_from_bytes((folder / f"{backend}.bytes").read_bytes())
        public, secret, results = pickle.loads((folder / f"{backend}.pickle").read_bytes())
        assert secret.decrypt([result, *results, public.encrypt(1)]) == [1, 1, 0, 1]
        assert (folder / f"{backend}.public").read_bytes() == (folder / "public").read_bytes()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_work_and_draw_noise_of_their_own(keys, clone):
    public, secret = keys
    ones = [clone(public).encrypt(1), clone(public).encrypt(1), clone(public.encrypt(1))]
    assert clone(secret).decrypt(ones) == [1, 1, 1]
    assert len({one.to_bytes() for one in ones}) == 3
    assert {one.least_headroom for one in ones} == {public.encrypt(1).least_headroom}
    assert repr(clone(public)) == repr(public)


def test_a_pickle_finds_another_back_end_where_its_own_is_missing(keys, monkeypatch):
    def missing(*_):
        raise BackendUnavailable("not here")

    data = pickle.dumps((keys[1], keys[0].encrypt(1)))
    monkeypatch.setattr(CpuBackend, "ring", missing)
    monkeypatch.setattr("rsa_lab.arithmetic.choice._resting_until", {})
    secret, one = pickle.loads(data)
    assert secret.decrypt(one) == 1


def test_a_process_pool_computes_with_them(keys):
    public, secret = keys
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        both = pool.apply(operator.and_, (pool.apply(public.encrypt, [1]), public.encrypt(1)))
        assert pool.apply(secret.decrypt, [both]) == secret.decrypt(both) == 1


def test_a_seeded_generator_stays_with_its_object_and_its_process(keys, monkeypatch):
    public, secret = keys
    seeded = [fhe.PublicKey(public._ring, public._numbers, random.Random(5)) for _ in range(2)]
    assert seeded[0].encrypt(1).to_bytes() == seeded[1].encrypt(1).to_bytes()
    assert pickle.dumps(seeded[0]) == pickle.dumps(public)
    assert secret._numbers[-1] not in public._numbers
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert seeded[0].encrypt(1).to_bytes() != seeded[1].encrypt(1).to_bytes()


def test_the_forms_are_compact(keys, folder):
    width = -(-keys[0]._ring.bits // 8)
    assert (folder / "one").stat().st_size == width + 60
    assert (folder / "public").stat().st_size == 707 * width + 52
    assert 707 * determinant_bits(2048) / 8 < 70e6
    assert len(pickle.dumps(keys[0].encrypt([1] * 20))) < 22 * width
    assert tuple(dimension_of(determinant_bits(n)) for n in DIMENSIONS) == DIMENSIONS


def test_a_secret_key_is_private_and_no_file_is_replaced_unasked(keys, folder):
    assert stat.S_IMODE((folder / "secret").stat().st_mode) == 0o600
    with pytest.raises(FileExistsError):
        keys[0].save(folder / "secret")
    keys[1].save(folder / "public", overwrite=True)
    assert isinstance(fhe.load_key(folder / "public"), fhe.SecretKey)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"-----BEGIN PUBLIC KEY-----", "was not made by rsa_lab.fhe"),
        (lambda data: data[:20], "is truncated: it ends within its header"),
        (lambda data: data[:-1], "is truncated: it has"),
        (lambda data: data + b"\n", "is damaged: there are bytes after its end"),
        (lambda data: data[:12] + b"\xff" + data[13:], "is damaged: its header fails"),
        (lambda data: data[:-20] + b"\1" + data[-19:], "is damaged: its numbers fail"),
        (lambda data: data[:99] + bytes(9) + data[108:], "is damaged: its numbers fail"),
        (
            lambda data: Header(Kind.PUBLIC_KEY, 2**32 - 1, b"").pack(),
            "is damaged: its header desc",
        ),
        (lambda data: Header(9, 3000, b"").pack(), "is damaged: its header describes no key"),
    ],
)
def test_a_fault_is_named(keys, folder, change, complaint):
    with pytest.raises(ValueError, match=f"^this ciphertext {complaint}"):
        keys[0].ciphertext_from_bytes(change((folder / "one").read_bytes()))
    (folder / "public").write_bytes(change((folder / "public").read_bytes()))
    with pytest.raises(ValueError, match=f"public {complaint}"):
        fhe.load_key(folder / "public")


def test_the_wrong_thing_is_named(keys, folder):
    with pytest.raises(ValueError, match="one is a ciphertext; read it with"):
        fhe.load_key(folder / "one")
    with pytest.raises(ValueError, match="is a secret key; read it with"):
        keys[0].ciphertext_from_bytes((folder / "secret").read_bytes())
    with pytest.raises(TypeError, match="data must be bytes, not str"):
        keys[0].ciphertext_from_bytes("one")
    other = fhe.generate_keys(64, seed=2, backend="gmp")[0]
    with pytest.raises(ValueError, match="different key"):
        other.ciphertext_from_bytes((folder / "one").read_bytes())
    with (folder / "zeros").open("wb") as file:
        formats.write(file, Header(Kind.SECRET_KEY, 3000, bytes(16)), [0, 0, 0])
    with pytest.raises(ValueError, match="not those of a key"):
        fhe.load_key(folder / "zeros")
    (folder / "later").write_bytes(Header(Kind.SECRET_KEY, 3000, bytes(16), version=2).pack())
    with pytest.raises(ValueError, match="version 2, which needs a newer rsa-lab"):
        fhe.load_key(folder / "later")
    with pytest.raises(ValueError, match="version 3, which needs a newer rsa-lab"):
        keys[0].ciphertext_from_bytes(Header(Kind.CIPHERTEXT, 3000, bytes(16), version=3).pack())
