"""Keys that state their own PSS parameters, as OpenSSL makes them."""

import pytest

from rsa_lab import generate_key, load_key
from tests.openssl import openssl

PASSWORD = "pass:sesame"


@pytest.fixture(
    scope="module", params=[("sha256", "sha1", 20), ("sha384", "sha512", 0), ("sha1", "sha1", 33)]
)
def stated(request, tmp_path_factory):
    """The file of such a key, its hash, and OpenSSL's signature of b"m"."""
    path, names = tmp_path_factory.mktemp("pss") / "key", ("md", "mgf1_md", "saltlen")
    options = [f"rsa_pss_keygen_{n}:{value}" for n, value in zip(names, request.param, strict=True)]
    flags = [word for option in ("rsa_keygen_bits:1024", *options) for word in ("-pkeyopt", option)]
    openssl("genpkey", "-algorithm", "RSA-PSS", *flags, "-out", path)
    hash = request.param[0]
    return path, hash, openssl("dgst", f"-{hash}", "-sign", path, stdin=b"m")


@pytest.mark.parametrize(
    "command",
    [
        "pkey -in",
        "pkey -pubout -outform DER -in",
        f"pkey -aes128 -passout {PASSWORD} -in",
        f"pkcs8 -topk8 -v2 aes256 -v2prf hmacWithSHA1 -outform DER -passout {PASSWORD} -in",
        "req -new -subj /CN=test -key",
        "req -x509 -subj /CN=test -key",
    ],
)
def test_a_sound_signature_is_true_with_no_options(stated, command):
    path, hash, signature = stated
    public = load_key(openssl(*command.split(), path), "sesame").public_key
    assert public.verify([b"m", b"n"], [signature] * 2) == [True, False]
    assert public.verify(b"m", signature, hash=hash) is True
    assert public.verify(b"m", signature, mgf_hash="sha224") is False


def test_a_pkcs12_file_states_what_its_certificate_does(stated):
    path, _, signature = stated
    certificate = openssl("req", "-x509", "-subj", "/CN=test", "-key", path)
    bundle = openssl("pkcs12", "-export", "-passout", PASSWORD, "-inkey", path, stdin=certificate)
    assert load_key(bundle, "sesame").public_key.verify(b"m", signature) is True


@pytest.mark.parametrize("form", ["pkcs8", "pkcs8-der", "spki", "spki-der"])
def test_a_saved_key_states_the_same_and_openssl_takes_our_signature(stated, tmp_path, form):
    (path, hash, signature), copy, ours = stated, tmp_path / "copy", tmp_path / "signature"
    key = load_key(path)
    ours.write_bytes(key.sign(b"m"))
    for options in [{}, {"password": "sesame"}] if "pkcs8" in form else [{}]:
        (key if "pkcs8" in form else key.public_key).save(
            copy, form=form, overwrite=True, **options
        )
        assert load_key(copy, "sesame").public_key.verify(b"m", signature) is True
        action = "-prverify" if "pkcs8" in form else "-verify"
        command = "dgst", f"-{hash}", "-passin", PASSWORD, action, copy, "-signature", ours
        assert openssl(*command, stdin=b"m") == b"Verified OK\n"


def test_how_a_certificate_is_signed_says_nothing_of_its_key(tmp_path):
    key = generate_key(1024, seed=1, backend="gmp")
    key.save(tmp_path / "key")
    command = "req -x509 -subj /CN=test -sha384 -sigopt rsa_padding_mode:pss -key"
    public = load_key(openssl(*command.split(), tmp_path / "key"))
    assert public.verify(b"m", key.sign(b"m")) is True
