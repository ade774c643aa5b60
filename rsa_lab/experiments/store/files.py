"""Where a run's files lie, and how they are written so that no interruption damages one."""

import csv
import fcntl
import io
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rsa_lab.atomic import draft_of

FORMAT = 2
PROFILES = ("smoke", "quick", "paper")
PACKAGE = Path(__file__).parents[2]
STAGED = ".partial"

Json = dict[str, Any]
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+(e[-+]?\d+)?$)[-=+@\t\r]")
"""The start of text that a spreadsheet would run, perhaps behind quotes that say it is text."""


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with all of `content`, or leave it as it was. A link is not followed."""
    if path.is_symlink():
        path.unlink()
    with draft_of(path, overwrite=True) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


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


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which a quote stands before whatever a spreadsheet would take for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def as_written(cell: str) -> str:
    """A cell without the quote that `as_csv` may have put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_csv(path: Path, content: bytes) -> list[list[str]]:
    """The rows of a file that `as_csv` wrote."""
    try:
        reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), strict=True)
        rows = [list(map(as_written, row)) for row in reader if row]
    except (csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if uneven := [at for at, row in enumerate(rows, 1) if len(row) != len(rows[0])]:
        raise ValueError(f"{path} is damaged: row {uneven[0]} does not fit the headings")
    return rows


def try_lock(descriptor: int) -> bool:
    """Take a lock that lasts until the descriptor is closed; False if another process has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # Some cluster file systems have no locks.
    return True


def refuse_links(run: Path) -> None:
    """A run may come from anyone. Through a link, reading or writing it would reach other files."""
    run = run.resolve()
    figures = run.parent.parent / "figures" / run.name
    for path in (*run.rglob("*"), figures, *figures.rglob("*")):
        if path.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
            raise ValueError(f"{path} is a link or a special file, which no run holds; remove it")


def checkout() -> Path | None:
    """The source tree that the package runs from, if it does."""
    return PACKAGE.parent if (PACKAGE.parent / "notebooks").is_dir() else None


def default_root() -> Path:
    """The current folder; but anywhere under the checkout's notebooks, the checkout."""
    tree, here = checkout(), Path.cwd()
    return tree if tree and here.is_relative_to(tree / "notebooks") else here


def check_run_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@+ -]{0,99}", name):
        raise ValueError(f"{name!r} cannot name a run: use letters, digits, '-', '_' and '.'")
    return name


def check_file_name(name: str) -> str:
    """The name of a notebook, a table or a figure."""
    if not re.fullmatch(r"[\w-]+", name) or name in ("samples", "claims", "latex"):
        raise ValueError(f"{name!r} cannot name a result: use other letters, digits, _ and -")
    return name


@dataclass(frozen=True)
class Place:
    """The two folders of one notebook in one run."""

    results: Path
    figures: Path

    @classmethod
    def of(cls, root: Path, run: str, slug: str) -> "Place":
        return cls(root / "results" / run / slug, root / "figures" / run / slug)

    @property
    def record(self) -> Path:
        return self.results / "record.json"

    @property
    def samples(self) -> Path:
        return self.results / "samples.csv"

    @property
    def claims(self) -> Path:
        return self.results / "claims.csv"

    @property
    def unfinished(self) -> Path:
        """The samples of a sweep that is being timed again."""
        return self.results / "samples.partial.csv"

    @property
    def holds_timings(self) -> bool:
        return self.samples.is_file() and len(self.samples.read_bytes().splitlines()) > 1

    def beside(self, suffix: str) -> "Place":
        results, figures = (path.with_name(path.name + suffix) for path in self.folders)
        return replace(self, results=results, figures=figures)

    def create(self) -> None:
        for folder in self.folders:
            folder.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        for folder in self.folders:
            if folder.exists():
                shutil.rmtree(folder)

    def move_to(self, target: "Place") -> None:
        for folder, final in zip(self.folders, target.folders, strict=True):
            folder.rename(final)

    def __str__(self) -> str:
        return os.path.relpath(self.results)

    @property
    def folders(self) -> tuple[Path, Path]:
        return self.results, self.figures
