"""Public known-answer vectors. They are not ours to ship, so tests skip where they are absent."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("RSA_LAB_VECTORS") or Path(__file__).parents[2] / "shared" / "vectors")


def vector_path(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"no {name}: set RSA_LAB_VECTORS to a folder of known-answer vectors")
    return FOLDER / name


def vector_rows(name):
    return [json.loads(line) for line in vector_path(name).read_text().splitlines()]


def vector_columns(name, *fields):
    """The named hexadecimal fields of a vector file, each as a list of ints."""
    rows = vector_rows(name)
    return [[int(row[field], 16) for row in rows] for field in fields]
