"""Password files: the bytes that lock a key, and the keys that they open."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from rsa_lab import generate_key, load_key
from rsa_lab.commands.cli import main
from rsa_lab.text import as_text

LOCKED_WITH = [
    (b"a", b"a"),
    (b"!@#$%^&*\r\n", b"!@#$%^&*"),
    (b"coding: latin-1 \xc3\xa9\n", b"coding: latin-1 \xc3\xa9"),
    (b"+/v8abc\n", b"+/v8abc"),
    ("€5".encode(), "€5".encode()),
    ("é\n".encode("utf-8-sig"), "é".encode()),
    ("上不\r\nmore".encode("utf-16"), "上不".encode()),
    ("\ufeffпароль".encode("utf-16-be"), "пароль".encode()),
    (b"s\xe9same\n", b"s\xe9same"),
    (b"\x81\x00\xfe\x9d\n\xff", b"\x81\x00\xfe\x9d"),
    (b"s\xc3\xa9same\ncaf\xe9", b"s\xc3\xa9same"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain").write_text("text")


def opens(content, password):
    generate_key(768, seed=1, backend="gmp").save("key", password=password)
    Path("password").write_bytes(content)
    command = "encrypt --key key --password-file password --backend gmp plain sealed"
    return main(command.split()) == 0


@pytest.mark.parametrize(("content", "password"), LOCKED_WITH)
def test_a_new_key_is_locked_with_unicode_text_or_else_the_bytes(content, password):
    Path("password").write_bytes(content)
    assert main(["keygen", "key", "--bits", "768", "--password-file", "password"]) == 0
    assert load_key("key", password).public_key == load_key("key.pub")


@pytest.mark.parametrize(
    ("content", "password"),
    [
        *LOCKED_WITH,
        ("sesame\r\n".encode("utf-16") + b"\n", b"sesame"),
        (b"\xef\xbb\xbfs\xe9same", b"s\xe9same"),
        ("ab".encode("utf-32"), b"\0a\0b\0"),
    ],
)
def test_a_key_that_the_first_release_locked_still_opens(content, password):
    assert opens(content, password)


def test_a_password_saved_in_windows_1252_opens_a_key_locked_with_its_text():
    assert opens("sé €\r\n".encode("cp1252"), "sé €")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sèsame".encode(), "wrong password"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf", "is empty"),
        ("\r\nsesame".encode("utf-16"), "is empty"),
    ],
)
def test_a_password_that_does_not_open_the_key_is_named(content, cause, capsys):
    assert not opens(content, "sésame")
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_very_short_unicode_text_is_never_taken_for_another(encoding):
    source = random.Random(1)
    for length in [*range(9)] * 40:
        text = "".join(source.choices("aZ5 !$,\n\x1béü߀±中я😀", k=length))
        assert as_text(text.encode(encoding)) == text


def test_importing_the_package_does_not_load_the_decoder():
    code = "import sys, rsa_lab; sys.exit('charset_normalizer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
