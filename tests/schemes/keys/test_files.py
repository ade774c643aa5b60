import base64
import json
import re
import shlex
import stat
import subprocess
import textwrap
from urllib.parse import quote

import pytest

from rsa_lab import PrivateKey, PublicKey, generate_key, load_key
from rsa_lab.schemes.key_forms import PRIVATE_FORMS, PUBLIC_FORMS, public_bytes
from tests.openssl import openssl, run_tool
from tests.vectors import vector_path


@pytest.fixture(scope="module")
def key():
    made = generate_key(1024, seed=1)
    return PrivateKey(made.n, made.e, made.d, sorted(made.primes, reverse=True))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """A key made by OpenSSL, and its modulus."""
    path = tmp_path_factory.mktemp("openssl") / "key"
    openssl("genrsa", "-out", path, 1024)
    return path, modulus_by_openssl(path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def modulus_by_openssl(path, *options):
    return int(openssl("rsa", "-in", path, "-noout", "-modulus", *options).split(b"=")[1], 16)


def test_the_published_keys_load():
    folder = vector_path("keys")
    for entry in json.loads((folder / "index.json").read_text()):
        if entry["modulus"] is None:
            with pytest.raises(ValueError, match="not an RSA key but EC"):
                load_key(folder / entry["file"])
            continue
        key = load_key(folder / entry["file"], entry["password"])
        assert key.n == int(entry["modulus"], 16)
        assert isinstance(key, PrivateKey if "private" in entry["form"] else PublicKey)


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        (PrivateKey, "pkcs8 -topk8 -nocrypt -in"),
        (PrivateKey, "pkcs8 -topk8 -nocrypt -outform DER -in"),
        (PrivateKey, "pkcs8 -topk8 -passout pass:sesame -in"),
        (PrivateKey, "pkcs8 -topk8 -passout pass:sesame -outform DER -in"),
        (PrivateKey, "rsa -traditional -in"),
        (PrivateKey, "rsa -traditional -outform DER -in"),
        (PrivateKey, "rsa -traditional -aes128 -passout pass:sesame -in"),
        (PrivateKey, "rsa -text -in"),
        (PrivateKey, "pkcs8 -topk8 -passout pass: -in"),
        (PrivateKey, "pkcs12 -export -nocerts -passout pass:sesame -inkey"),
        (PrivateKey, "pkcs12 -export -nocerts -passout pass: -inkey"),
        (PublicKey, "req -new -subj /CN=test -key"),
        (PublicKey, "req -new -subj /CN=test -outform DER -key"),
        (PublicKey, "rsa -pubout -in"),
        (PublicKey, "rsa -pubout -outform DER -in"),
        (PublicKey, "rsa -RSAPublicKey_out -in"),
        (PublicKey, "rsa -RSAPublicKey_out -outform DER -in"),
        (PublicKey, "req -x509 -subj /CN=test -text -key"),
        (PublicKey, "req -x509 -subj /CN=test -outform DER -key"),
    ],
)
def test_we_read_what_openssl_writes(theirs, path, kind, command):
    path.write_bytes(openssl(*command.split(), theirs[0]))
    key = load_key(path, "sesame")
    assert (type(key), key.n) == (kind, theirs[1])
    assert load_key(path.read_bytes(), "sesame" if "sesame" in command else None) == key


def test_bundles_of_certificates_give_their_key(theirs, path):
    path.write_bytes(openssl("req", "-x509", "-subj", "/CN=test", "-key", theirs[0]))
    for command in ("crl2pkcs7 -nocrl -certfile", "pkcs12 -export -nokeys -passout pass: -in"):
        assert load_key(openssl(*command.split(), path)) == load_key(theirs[0]).public_key


def test_what_keeps_a_pkcs12_file_shut_is_named(theirs):
    data = openssl("pkcs12", "-export", "-nocerts", "-passout", "pass:sesame", "-inkey", theirs[0])
    for content, password, complaint in [
        (data, None, "protected by a password"),
        (data, "wrong", "wrong password"),
        (data, b"\xff", "wrong password"),
        (data[:-30], "sesame", "truncated or damaged"),
    ]:
        with pytest.raises(ValueError, match=f"^the bytes given: .*{complaint}"):
            load_key(content, password)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("openssl rsa -traditional -aes192 -passout pass:sesame -in key", "AES-192-CBC"),
        ("openssl pkcs8 -topk8 -v2 camellia128 -passout pass:sesame -in key", "Camellia"),
        ("openssl rsa -outform MSBLOB -in key", "Microsoft key blob"),
        ("openssl rsa -pubout -outform MSBLOB -in key", "Microsoft key blob"),
        ("ssh-keygen -e -f key", "RFC 4716"),
    ],
)
def test_another_form_or_cipher_is_named_with_a_command_that_converts_it(
    key, tmp_path, monkeypatch, command, name
):
    monkeypatch.chdir(tmp_path)
    key.save("key")
    (tmp_path / "FILE").write_bytes(run_tool(*shlex.split(command)))
    with pytest.raises(ValueError, match=f"^FILE: .*{name}.*is not read") as raised:
        load_key("FILE", "sesame")
    cure = str(raised.value).split("`")[1]
    passwords = " -passin pass:sesame -passout pass:sesame" * ("sesame" in command)
    subprocess.run(cure + passwords, shell=True, check=True, capture_output=True)
    assert load_key("NEW", "sesame").public_key == key.public_key


@pytest.mark.parametrize(
    ("cipher", "password", "complaint"),
    [
        ("aes128-cbc", "sesame", "encrypted with aes128-cbc.*ssh-keygen -p"),
        ("aes256-gcm@openssh.com", "wrong", "wrong password"),
    ],
)
def test_other_ciphers_of_openssh(path, cipher, password, complaint):
    run_tool(
        "ssh-keygen", "-t", "rsa", "-b", 1024, "-a", 1, "-N", "sesame", "-Z", cipher, "-f", path
    )
    with pytest.raises(ValueError, match=complaint):
        load_key(path, password)


def test_an_openssh_certificate_gives_its_key(key, path):
    key.save(path)
    key.public_key.save(f"{path}.pub", form="openssh")
    run_tool("ssh-keygen", "-s", path, "-I", "test", f"{path}.pub")
    assert load_key(f"{path}-cert.pub") == key.public_key


@pytest.mark.parametrize("mark", ["#", "  # ", "// ", "@revoked * "])
def test_a_key_that_is_commented_out_does_not_count(key, mark):
    old, new = (public_bytes(n, key.e, "openssh") for n in (key.n + 2, key.n))
    assert load_key(mark.encode() + old + b"\n" + new) == key.public_key
    with pytest.raises(ValueError, match="only key is commented out"):
        load_key(mark.encode() + old)


def test_bare_base64_is_read(key):
    der, line = (public_bytes(key.n, key.e, form) for form in ("spki-der", "openssh"))
    assert load_key(base64.encodebytes(der)) == load_key(line.split()[1]) == key.public_key


def test_a_keys_text_is_not_taken_for_a_name_or_shown(key):
    pem = public_bytes(key.n, key.e, "spki").decode()
    for text in (pem, "".join(pem.splitlines()[1:-1]), '{"kty": "RSA"}'):
        with pytest.raises(ValueError, match=r"^a str is a file's name.*\.encode\(\)$"):
            load_key(text)


def der_sequence(*numbers):
    def tagged(tag, data):
        length = len(data).to_bytes(-(-len(data).bit_length() // 8))
        return bytes([tag] + [0x80 + len(length)] * (len(data) > 127)) + length + data

    return tagged(0x30, b"".join(tagged(2, x.to_bytes(x.bit_length() // 8 + 1)) for x in numbers))


@pytest.mark.parametrize("e", [1, 65536, 2**1024 + 1], ids=["1", "even", "above n"])
def test_a_file_with_an_unusable_exponent_names_it(key, e):
    with pytest.raises(ValueError, match=r"\be (must be|is) "):  # When depends on `cryptography`.
        load_key(der_sequence(key.n, e)).encrypt_oaep(b"m")


HUGE = 2**500_000 + 1


@pytest.mark.parametrize(
    "numbers",
    [(HUGE, 3), (HUGE + 2, HUGE), (0, HUGE * (HUGE + 2), 3, 3, HUGE, HUGE + 2, 3, 3, 3)],
    ids=["modulus", "exponent", "private"],
)
def test_an_absurdly_long_key_is_refused(numbers):
    with pytest.raises(ValueError, match="at most 32,768 bits"):
        load_key(der_sequence(*numbers))


@pytest.mark.parametrize("password", ["", "sesame"])
def test_we_read_what_ssh_keygen_writes(path, password):
    run_tool("ssh-keygen", "-t", "rsa", "-b", 1024, "-a", 1, "-N", password, "-f", path)
    key = load_key(path, password)
    assert key.public_key == load_key(f"{path}.pub")
    assert key.decrypt_raw(pow(42, key.e, key.n)) == 42
    if password:
        with pytest.raises(ValueError, match="protected by a password"):
            load_key(path)
        with pytest.raises(ValueError, match="wrong password"):
            load_key(path, "wrong")


@pytest.mark.parametrize("form", PRIVATE_FORMS)
def test_a_saved_private_key_is_private_and_standard(key, path, form):
    key.save(path, form=form)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert load_key(path) == key
    if form == "openssh":
        run_tool("ssh-keygen", "-p", "-N", "", "-m", "PEM", "-f", path)
    assert b"RSA key ok" in openssl("rsa", "-in", path, "-check", "-noout")
    assert modulus_by_openssl(path) == key.n


@pytest.mark.parametrize("form", PUBLIC_FORMS)
def test_a_saved_public_key_is_standard(key, path, form):
    key.public_key.save(path, form=form)
    assert load_key(path) == key.public_key
    if form == "openssh":
        path.write_bytes(run_tool("ssh-keygen", "-e", "-m", "PKCS8", "-f", path))
    assert modulus_by_openssl(path, "-RSAPublicKey_in" if "pkcs1" in form else "-pubin") == key.n


@pytest.mark.parametrize("form", ["pkcs8", "pkcs8-der", "pkcs1"])
def test_a_password_protects_a_saved_key(key, path, form):
    key.save(path, form=form, password="pässword")
    assert load_key(path, "pässword".encode()) == key
    assert modulus_by_openssl(path, "-passin", "pass:pässword") == key.n
    with pytest.raises(ValueError, match="protected by a password, and none was given"):
        load_key(path)
    with pytest.raises(ValueError, match="wrong password"):
        load_key(path, "password")


def test_a_key_without_its_primes_is_saved_with_them(key, path):
    PrivateKey(key.n, key.e, key.d).save(path)
    assert load_key(path) == key


def test_saving_replaces_a_file_only_when_told(key, path):
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        key.save(path)
    assert path.read_text() == "precious"
    key.save(path, overwrite=True)
    assert (load_key(path), stat.S_IMODE(path.stat().st_mode)) == (key, 0o600)
    assert list(path.parent.iterdir()) == [path]


def test_what_cannot_be_saved_is_refused(key, path):
    with pytest.raises(ValueError, match="only a key of two primes"):
        generate_key(512, prime_count=3, seed=1).save(path)
    with pytest.raises(ValueError, match="unknown form 'spki'"):
        key.save(path, form="spki")
    with pytest.raises(ValueError, match="password is empty"):
        key.save(path, password="")
    assert not path.exists()


LAYOUTS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 and a stray byte": lambda text: f"\n{text}".encode("utf-16") + b"\n",
    "chinese around": lambda text: f"亅密钥\n{text}".encode("gbk"),
    "indented": lambda text: textwrap.indent(text, " \t\xa0").encode(),
    "blank lines": lambda text: f"\n{text}".replace("\n", " \n\n").encode(),
    "text around": lambda text: f"Clé: -----\n{text}\nRegards\n".encode("latin-1"),
    "one line": lambda text: text.replace("\n", " ").encode(),
    "in json": lambda text: json.dumps({"key": text}).encode(),
    "in json of php": lambda text: json.dumps([text]).replace("/", "\\/").encode(),
    "in json of .net": lambda text: json.dumps([text]).replace("+", "\\u002B").encode(),
    "in json of gson": lambda text: json.dumps([text]).replace("=", "\\u003d").encode(),
    "in json twice over": lambda text: json.dumps([json.dumps({"key": text})]).encode(),
    "json lines": lambda text: json.dumps(text.splitlines(), indent=1).encode(),
    "java strings": lambda text: " +\n".join(map(json.dumps, text.splitlines(True))).encode(),
    "in xml": lambda text: "<key>{}</key>".format(text.replace("\n", "&#13;\n")).encode(),
    "in a url": lambda text: quote(text).encode(),
    "quoted in a mail": lambda text: textwrap.indent(text, "> > ").encode(),
    "twice": lambda text: 2 * f"{text}\n".encode(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_the_text_changes_nothing(key, path, layout):
    for saved, options in [
        (key, {}),
        (key, {"form": "pkcs1", "password": "sesame"}),
        (key, {"form": "openssh"}),
        (key.public_key, {}),
        (key.public_key, {"form": "openssh"}),
    ]:
        saved.save(path, overwrite=True, **options)
        path.write_bytes(LAYOUTS[layout](path.read_text()))
        assert load_key(path, "sesame") == saved


def test_a_private_key_is_found_behind_its_certificate(theirs, path):
    certificate = openssl("req", "-x509", "-subj", "/CN=test", "-key", theirs[0])
    path.write_bytes(certificate + theirs[0].read_bytes())
    assert load_key(path) == load_key(theirs[0])


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("genrsa -primes 3 1024", "multi-prime"),
        ("genrsa -primes 3 -traditional 1024", "multi-prime"),
        ("genrsa -primes 3 -aes128 -passout pass:sesame 1024", "multi-prime"),
        ("genpkey -algorithm ed25519", "not an RSA key but Ed25519"),
        ("ecparam -genkey -name prime256v1", "not an RSA key but EC"),
        ("ecparam -name prime256v1", "EC PARAMETERS, which is not a key"),
    ],
)
def test_another_kind_of_key_is_named(path, command, complaint):
    path.write_bytes(openssl(*command.split()))
    with pytest.raises(ValueError, match=complaint):
        load_key(path, "sesame")


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: "", "is empty"),
        (lambda text: "hello", "not a key in PEM, DER or OpenSSH form"),
        (lambda text: text[:400], "truncated or damaged"),
        (lambda text: text[:400] + "!" + text[400:], "not valid Base64"),
        (lambda text: text[:400] + text[465:], "block is damaged"),
        (lambda text: text[:100] + "AAAA" + text[104:], "damaged"),
        (lambda text: text + text.replace("A", "B", 9).replace("PRIVB", "PRIVA"), "holds 2 keys"),
        (lambda text: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5", "not an RSA key but ssh-ed25519"),
        (lambda text: textwrap.indent(text, "# "), "commented out"),
        (lambda text: '{"kty": "RSA", "e": "AQAB"}', "JSON Web Key is damaged: its n is missing"),
        (lambda text: "PuTTY-User-Key-File-3: ssh-rsa", "PuTTY key.*puttygen"),
        (lambda text: text + " " * 2**20, "at most 1 MB"),
    ],
)
def test_a_file_with_no_usable_key_is_named_with_its_fault(key, path, damage, complaint):
    key.save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}: .*{complaint}"):
        load_key(path)
