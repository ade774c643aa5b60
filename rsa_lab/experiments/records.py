"""record.json, which describes one notebook's result, and manifest.json, which lists a run's."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rsa_lab.experiments.machine import describe_code, describe_machine
from rsa_lab.experiments.papers import find_paper
from rsa_lab.experiments.storage import PROFILES, STAGED, Json, read_json, write_json

COMPLETE = "complete"
_IN_MANIFEST = ("status", "profile", "parameters", "only", "started", "seconds")


def for_profile(parameters: Mapping[str, Any], profile: str) -> Json:
    """The parameters, with each dict of a value per profile reduced to this profile's value."""
    if profile not in PROFILES:
        raise ValueError(f"unknown profile {profile!r}: choose from {', '.join(PROFILES)}")
    return {
        name: value[profile] if isinstance(value, dict) and {*value} == {*PROFILES} else value
        for name, value in parameters.items()
    }


def new_record(slug: str, profile: str, parameters: Json, status: str) -> Json:
    paper = find_paper(slug)
    return {
        "paper": {"title": paper.title, "citation": paper.citation, "hardware": paper.hardware},
        "status": status,
        "profile": profile,
        "parameters": parameters,
        "only": [],
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": 0,
        "code": describe_code(),
        "machine": describe_machine(),
        "tables": {},
        "figures": {},
    }


def read_records(run: Path) -> dict[str, Json]:
    """The record of each notebook in a run's folder, by slug."""
    paths = sorted(run.glob("*/record.json"))
    return {path.parent.name: read_record(path) for path in paths if not path.parent.suffix}


def read_record(path: Path) -> Json:
    record = read_json(path)
    if missing := {*_IN_MANIFEST, "paper", "code", "machine", "tables", "figures"} - {*record}:
        raise ValueError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}")
    return record


def write_manifest(run: Path) -> None:
    """Sum up the records. The top level speaks of the latest; a notebook says where it differs."""
    records = read_records(run)
    if not records:
        return
    latest = max(records.values(), key=lambda record: record["started"])
    notebooks = {
        slug: {key: record[key] for key in _IN_MANIFEST}
        | {key: record[key] for key in ("code", "machine") if record[key] != latest[key]}
        for slug, record in records.items()
    }
    statuses = [record["status"] for record in records.values()]
    for path in run.glob(f"*{STAGED}/record.json"):
        statuses.append(read_record(path)["status"])
        notebooks.setdefault(path.parent.stem, {})["next_attempt"] = statuses[-1]
    manifest = {
        "status": next((status for status in statuses if status != COMPLETE), COMPLETE),
        "profile": latest["profile"],
        "seed": latest["parameters"].get("seed"),
        **latest["code"],
        "machine": latest["machine"],
        "notebooks": notebooks,
    }
    write_json(run / "manifest.json", manifest)
