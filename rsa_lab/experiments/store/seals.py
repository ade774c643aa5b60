"""What a record notes of the CSV files beside it, to tell if one is cut short or edited."""

import zlib
from pathlib import Path

from rsa_lab.experiments.store.json_files import Json, write_json
from rsa_lab.experiments.store.places import Place


def write_record(place: Place, record: Json) -> None:
    """Write record.json, vouching for samples.csv and claims.csv as they now are."""
    seals = {}
    for path in (place.samples, place.claims):
        content = _content(path)
        seals[path.name] = {
            "lines": content.count(b"\n"),
            "bytes": len(content),
            "crc32": zlib.crc32(content),
        }
    write_json(place.record, {**record, "files": seals})


def edited_files(place: Place, record: Json, *, finished: bool) -> list[Path]:
    """The files that differ from their seals. One that has lost lines is an error."""
    edited = [place.record] if record.get("edited") else []
    for path in (place.samples, place.claims):
        if seal := record["files"].get(path.name):
            content = _content(path)
            if (lines := content.count(b"\n")) < seal["lines"]:
                raise ValueError(f"{path} is cut short: it has {lines} of {seal['lines']} lines")
            # An unfinished notebook may have appended samples since.
            if zlib.crc32(content if finished else content[: seal["bytes"]]) != seal["crc32"]:
                edited.append(path)
    return edited


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
