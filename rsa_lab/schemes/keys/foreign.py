"""Sound key files that `cryptography` does not read: their names, and how to convert them."""

import re

_FORMS = [
    (rb"---- BEGIN SSH2 ", "an RFC 4716 (SSH2) key", "`ssh-keygen -i -f FILE > NEW`"),
    (rb"PuTTY-User-Key-File-", "a PuTTY key", "`puttygen FILE -O private-openssh -o NEW`"),
    (
        rb"<RSAKeyValue",
        "an XML key of .NET",
        "PowerShell's `$k = [Security.Cryptography.RSA]::Create(); "
        "$k.FromXmlString((gc -Raw FILE))` "
        "and `$k.ExportRSAPrivateKeyPem()` or `$k.ExportRSAPublicKeyPem()`",
    ),
    (
        rb"-----BEGIN PGP ",
        "an OpenPGP block",
        "`gpg --import FILE; gpg --export-ssh-key ID! > NEW`",
    ),
    (
        rb"-----BEGIN TRUSTED CERT",
        "OpenSSL's trusted certificate",
        "`openssl x509 -in FILE -out NEW`",
    ),
    (
        rb"\A(?:\xfe\xed\xfe\xed|\xce\xce\xce\xce)",
        "a Java key store",
        "`keytool -importkeystore -srckeystore FILE -destkeystore NEW -deststoretype PKCS12`",
    ),
    (rb"\A\x1e\xf1\xb5\xb0", "a Microsoft PVK key", "`openssl rsa -inform PVK -in FILE -out NEW`"),
    (
        rb"\A\x07\x02.{6}RSA2",
        "a Microsoft key blob",
        "`openssl rsa -inform MSBLOB -in FILE -out NEW`",
    ),
    (
        rb"\A\x06\x02.{6}RSA1",
        "a Microsoft key blob",
        "`openssl rsa -pubin -inform MSBLOB -in FILE -out NEW`",
    ),
]
_CIPHERS = {  # By the start of their object identifiers.
    "1.2.392.200011.": "Camellia",
    "1.2.410.200046.": "ARIA",
    "1.2.156.10197.": "SM4",
    "1.2.840.113549.1.5.": "DES or RC2",
    "1.2.840.113549.1.12.1.": "RC2, RC4 or two-key Triple DES",
    "1.2.840.113549.2.": "a rare password hash",
    "1.3.14.3.2.": "DES",
    "2.16.840.1.101.3.4.1.": "AES in a mode other than CBC",
}


def refuse_foreign_form(content: bytes) -> None:
    for pattern, name, command in _FORMS:
        if re.search(pattern, content, re.S):
            raise ValueError(f"{name}, which is not read; convert it with {command}")


def foreign_cipher(error: Exception, data: bytes) -> ValueError | None:
    """The refusal, if the error that `cryptography` gave for `data` is about its cipher."""
    if not re.search(r"(?i)(unknown|unsupported) (cipher|key encryption|KDF)", str(error)):
        return None
    said = str(error).rpartition(" ")[2].removeprefix("b'").removesuffix("'")
    name = next(
        (f"{name} ({said})" for oid, name in _CIPHERS.items() if said.startswith(oid)), said
    )
    if header := re.search(rb"DEK-Info: ([\w-]+)", data):
        name = header[1].decode()
    command = "openssl pkey -provider default -provider legacy -aes256 -in FILE -out NEW"
    if b"BEGIN OPENSSH" in data:
        command = "ssh-keygen -p -Z aes256-ctr -f FILE"
    return ValueError(f"encrypted with {name}, which is not read; convert it with `{command}`")
