"""Keys inside other text: JSON, a DNS record, a configuration file, a program's source."""

import base64
import html
import json
import re
from typing import Any
from urllib.parse import unquote

from rsa_lab.schemes import der

_BASE64 = r"[A-Za-z0-9+/\s]"
_ESCAPED = {"r": "\r", "n": "\n", "t": "\t"}


def unescaped(text: str) -> str:
    """The text without the escapes of JSON, HTML and URLs, and with PEM in Base64 decoded."""
    text = re.sub(r"(?<!\\)\\+u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    text = re.sub(r"(?<!\\)\\+([rnt/;\"])", lambda found: _ESCAPED.get(found[1], found[1]), text)
    text = unquote(html.unescape(text))
    return re.sub(f"LS0tLS1CRUdJTi{_BASE64}+", lambda run: _decoded(run[0]).decode("latin_1"), text)


def unquoted(body: str) -> str:
    """The lines of a PEM block that was written as a string for each line, or quoted in a mail."""
    return re.sub(r"""["']\s*(?:[+,]\s*)?b?["']|(?m:^[> ]+)""", "\n", body)


def structures(text: str) -> list[bytes]:
    """Each whole DER sequence that stands in the text as Base64, such as a DKIM record's p=."""
    joined = re.sub(r'"\s*"', "", text)  # DNS cuts a record into strings of 255 characters.
    found = []
    for data in map(_decoded, re.findall(f"(?<![A-Za-z0-9+/])M[E-I]{_BASE64}{{96,}}", joined)):
        body = der.body_at(data, 0)
        if body and body[0] in (der.INTEGER, der.OBJECT_ID, der.SEQUENCE):  # Else it is prose.
            found.append(der.element(der.SEQUENCE, body))
    if not found and re.search(r"\bk=ed25519\b", joined):
        raise ValueError("not an RSA key but Ed25519, in a DKIM record")
    if not found and "v=DKIM1" in joined and re.search(r'\bp=\s*(?:[;"]|\Z)', joined):
        raise ValueError("a DKIM record whose key is revoked: its p= is empty")
    return found


def web_keys(text: str) -> list[tuple[int, ...]]:
    """The numbers of each JSON Web Key (RFC 7518): n and e, then any d, then any primes."""
    if not re.search(r'"kty"\s*:', text):
        return []
    objects: list[dict[str, Any]] = []
    try:
        json.loads(text, object_hook=objects.append)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"a JSON Web Key, in text that is not valid JSON: {error}") from None
    keys = [each for each in objects if "kty" in each]
    numbers = [_numbers(key) for key in keys if str(key["kty"]).startswith("RSA")]
    if keys and not numbers:
        raise ValueError(f"not an RSA key but a JSON Web Key of type {keys[0]['kty']}")
    return numbers


def _numbers(key: dict[str, Any]) -> tuple[int, ...]:
    if key.get("oth"):
        raise ValueError("a multi-prime RSA key; only keys of two primes can be read")
    names = "ne" if not key.get("d") else "nedpq" if key.get("p") else "ned"
    for name in names:
        if not (isinstance(key.get(name), str) and re.fullmatch(r"[\w+/-]+=*", key[name], re.A)):
            raise ValueError(f"the JSON Web Key is damaged: its {name} is missing or not Base64")
    return tuple(int.from_bytes(base64.urlsafe_b64decode(key[name] + "==")) for name in names)


def _decoded(run: str) -> bytes:
    """As many bytes as these letters of Base64 give; words after a key may be among them."""
    letters = "".join(run.split())
    return base64.b64decode(letters[: -1 if len(letters) % 4 == 1 else None] + "==")
