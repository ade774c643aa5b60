"""A run's JSON files, each with its format's version and a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

from rsa_lab.atomic import write_atomically

FORMAT = 3
Json = dict[str, Any]


def write_json(path: Path, content: Json) -> None:
    body = {key: value for key, value in content.items() if key != "format"}
    sealed = {"format": FORMAT, **body, "crc32": _checksum(body)}
    write_atomically(path, json.dumps(sealed, indent=1) + "\n")


def read_json(path: Path) -> Json:
    """The file's content, with the key "edited" if it does not fit its checksum."""
    try:
        content: Json = json.loads(path.read_bytes())
        version = content.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{path} is damaged, or is not from rsa-lab") from None
    if version not in range(1, FORMAT + 1):
        raise ValueError(f"{path} has format {version!r:.20}; this rsa-lab reads up to {FORMAT}")
    if (version > 1 or "crc32" in content) and content.pop("crc32", None) != _checksum(content):
        content["edited"] = True
    return {"format": version, **content}


def _checksum(content: Json) -> int:
    return zlib.crc32(json.dumps(content).encode())
