import array
import io
import mmap
import tempfile

import numpy as np
import pandas as pd
import pytest

from rsa_lab import generate_key, pmkrsa

KEY = generate_key(1024, seed=1, backend="gmp")
PUBLIC = KEY.public_key
TEXT = b"one\ntwo\n\0\0"
USES = {
    "sign": KEY.sign,
    "verify messages": lambda x: PUBLIC.verify(x, [bytes(128)]),
    "verify signatures": lambda x: PUBLIC.verify([b""], x),
    "encrypt": PUBLIC.encrypt_oaep,
    "decrypt": KEY.decrypt_oaep,
    "label": lambda x: PUBLIC.encrypt_oaep(b"", label=x),
}
every_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


@every_use
def test_an_open_file_is_not_taken_for_a_batch_of_lines(use, tmp_path):
    (path := tmp_path / "file").write_bytes(TEXT)
    with path.open("rb") as plain, tempfile.NamedTemporaryFile() as wrapped:
        for file in (plain, wrapped, io.BytesIO(TEXT), io.StringIO()):
            with pytest.raises(TypeError, match=r"read\(\)"):
                use(file)
        assert plain.tell() == 0


@every_use
def test_a_container_that_changes_its_bytes_is_refused(use):
    cut = np.array([TEXT])
    for operand in (cut, cut[0], list(cut), cut.reshape(1, 1), cut.astype(object).reshape(1, 1)):
        with pytest.raises(TypeError, match=r"trailing zero|one column|not list"):
            use(operand)
    octets = np.frombuffer(TEXT, np.uint8)
    for operand in (octets, octets[:0], array.array("B"), pd.Series(octets), [octets]):
        with pytest.raises(TypeError, match="must be bytes"):
            use(operand)
    for operand in (pd.DataFrame({b"name": [TEXT]}), memoryview(np.array([TEXT], object))):
        with pytest.raises(TypeError, match="must be bytes"):
            use(operand)


def test_a_map_or_a_view_is_one_message_with_all_its_bytes():
    with mmap.mmap(-1, len(TEXT)) as mapped:
        mapped.write(TEXT)
        spaced = bytes(byte for each in TEXT for byte in (each, 7))
        for whole in (mapped, bytearray(TEXT), memoryview(spaced)[::2], memoryview(TEXT).cast("H")):
            assert KEY.sign(whole, "pkcs1v15") == KEY.sign(TEXT, "pkcs1v15")
            assert KEY.decrypt_oaep(PUBLIC.encrypt_oaep([whole])) == [TEXT]
            assert pmkrsa.decrypt(pmkrsa.encrypt(whole, [PUBLIC]), [KEY]) == TEXT


def test_columns_of_objects_keep_their_trailing_zeros():
    for column in (np.array([TEXT, b""], object), pd.Series([TEXT, b""], index=[5, 3])):
        assert KEY.decrypt_oaep(pd.Series(PUBLIC.encrypt_oaep(column))) == [TEXT, b""]


def test_a_buffer_that_a_generator_fills_again_is_read_each_time():
    def pieces(buffer):
        for letter in b"abc":
            buffer[0] = letter
            yield buffer

    assert KEY.decrypt_oaep(PUBLIC.encrypt_oaep(pieces(bytearray(1)))) == [b"a", b"b", b"c"]
