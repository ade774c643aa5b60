"""record.json, which describes one notebook's result, and manifest.json, which lists a run's."""

import contextlib
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rsa_lab.experiments.store.json_files import Json, read_json, write_json
from rsa_lab.experiments.store.paper import PROFILES, Paper
from rsa_lab.experiments.store.places import STAGED
from rsa_lab.experiments.store.shapes import NUMBER, check_shape

COMPLETE, INTERACTIVE = "complete", "interactive"
SECTIONS = ("tables", "figures", "claims")
_OF_THE_PAPER = ("title", "citation", "hardware", "headline", "terms")
_IN_MANIFEST = ("status", "profile", "parameters", "only", "started", "seconds")
_FACT = (str, int, float, type(None))
_SHAPE = {
    "paper": {
        "title": str,
        "citation": str,
        "hardware": str,
        "headline": (str, list),
        "terms": {"*": str},
    },
    "status": str,
    "profile": str,
    "parameters": dict,
    "only": [str],
    "started": str,
    "seconds": NUMBER,
    "code": {"*": _FACT},
    "machine": {
        **dict.fromkeys(("cpu", "system", "gpu", "mpi", "gmp"), str),
        "cores": int,
        "physical_cores?": int,
        "memory_gb": NUMBER,
        "packages": {"*": str},
        "*": _FACT,
    },
    "control": [NUMBER],
    "tables": {"*": {"title": str, "published": str, "columns": {"*": list}}},
    "figures": {
        "*": {
            "caption": str,
            "plots": [{"x": str, "y": str, "title": str, "log": str, "*": object}],
        }
    },
    "sweeps": {"*": {"*": [str]}},
    "stale": {"*": {"*": str}},
    "replaced": {"*": {"*": str}},
    "timed": {
        "*": {
            **{key: {"*": str} for key in ("code", "work", "since")},
            "local": [str],
            "changed": str,
            "cell?": str,
        }
    },
    **{key: {"*": str} for key in ("alike", "retimed", "overrides?")},
    "files": {"*": {"lines": int, "bytes": int, "crc32": int}},
    "notebook?": str,
    "*": object,
}


def for_profile(parameters: Mapping[str, Any], profile: str) -> Json:
    """The parameters, with each dict of a value per profile reduced to this profile's value."""
    if profile not in PROFILES:
        raise ValueError(f"unknown profile {profile!r}: choose from {', '.join(PROFILES)}")
    return {
        name: value[profile] if isinstance(value, dict) and {*value} == {*PROFILES} else value
        for name, value in parameters.items()
    }


def as_json(value: Any) -> Any:
    """A parameter as a record holds it. The runner also sends this function's text to a kernel."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str | bool | float | None):
        return value
    if isinstance(value, dict):
        return {str(as_json(key)): as_json(item) for key, item in value.items()}
    if isinstance(value, range) and value[100_000:]:
        raise TypeError(f"{value} is too long for a parameter")
    if isinstance(value, list | tuple | range | set):
        return [as_json(item) for item in (sorted(value) if isinstance(value, set) else value)]
    if hasattr(value, "__index__"):  # Python's JSON refuses an integer of over 4,300 digits.
        return hex(value) if int(value).bit_length() > 14_000 else int(value)
    raise TypeError(
        f"a parameter must be a number, text, or a list or dict of those: {value!r:.40}"
    )


def describe_paper(paper: Paper) -> Json:
    return {key: getattr(paper, key) for key in _OF_THE_PAPER}


def new_record(paper: Paper, profile: str, parameters: Json, status: str, setting: Json) -> Json:
    """`setting` describes the code and the machine."""
    return {
        "id": secrets.token_hex(8),
        "paper": describe_paper(paper),
        "status": status,
        "profile": profile,
        "parameters": parameters,
        "only": [],
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": 0,
        **setting,
        **_nothing_yet(),
    }


def _nothing_yet() -> Json:
    keys = (
        "tables",
        "figures",
        "sweeps",
        "stale",
        "replaced",
        "timed",
        "alike",
        "retimed",
        "files",
    )
    return {"control": [], **{key: {} for key in keys}}


def read_record(path: Path) -> Json:
    """A record, with empty values for whatever its format did not have."""
    record: Json = {"id": "", **_nothing_yet(), **read_json(path)}
    if isinstance(record.get("paper"), dict):
        record["paper"] = {"headline": "", "terms": {}, **record["paper"]}
    try:
        check_shape(record, _SHAPE)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return record


def write_manifest(run: Path) -> None:
    """Sum up the records. The top level speaks of the latest; a notebook says where it differs."""
    readable = {}
    for path in sorted(run.glob("*/record.json")):
        with contextlib.suppress(ValueError):  # Whoever reads that result is told.
            readable[path.parent] = read_record(path)
    records = {folder.name: record for folder, record in readable.items() if not folder.suffix}
    if not records:
        return
    latest = max(records.values(), key=lambda record: record["started"])
    notebooks = {
        slug: {key: record[key] for key in _IN_MANIFEST}
        | {key: record[key] for key in ("code", "machine") if record[key] != latest[key]}
        for slug, record in records.items()
    }
    statuses = [record["status"] for record in records.values()]
    for folder in (folder for folder in readable if folder.suffix == STAGED):
        statuses.append(readable[folder]["status"])
        notebooks.setdefault(folder.stem, {})["next_attempt"] = statuses[-1]
    manifest = {
        "status": next((status for status in statuses if status != COMPLETE), COMPLETE),
        "profile": latest["profile"],
        "seed": latest["parameters"].get("seed"),
        **latest["code"],
        "machine": latest["machine"],
        "notebooks": notebooks,
    }
    write_json(run / "manifest.json", manifest)
