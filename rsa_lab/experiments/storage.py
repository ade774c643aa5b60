"""Where a run's files lie, and how they are written so that no interruption damages one."""

import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rsa_lab.atomic import draft_of

FORMAT = 1
PROFILES = ("smoke", "quick", "paper")
PACKAGE = Path(__file__).parents[1]
STAGED = ".partial"

Json = dict[str, Any]


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with all of `content`, or leave it as it was."""
    with draft_of(path, overwrite=True) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, content: Json) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **content}, indent=1) + "\n")


def read_json(path: Path) -> Json:
    try:
        content: Json = json.loads(path.read_bytes())
        version = content["format"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged, or is not from rsa-lab") from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {version}; this rsa-lab reads format {FORMAT}")
    return content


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

    def beside(self, suffix: str) -> "Place":
        results, figures = (path.with_name(path.name + suffix) for path in self._folders)
        return replace(self, results=results, figures=figures)

    def create(self) -> None:
        for folder in self._folders:
            folder.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        for folder in self._folders:
            if folder.exists():
                shutil.rmtree(folder)

    def move_to(self, target: "Place") -> None:
        """Take the target's place. Its files go only once ours have arrived."""
        earlier = target.beside(".earlier")
        earlier.remove()
        for new, final, old in zip(self._folders, target._folders, earlier._folders, strict=True):
            if final.exists():
                final.rename(old)
            new.rename(final)
        earlier.remove()

    @property
    def _folders(self) -> tuple[Path, Path]:
        return self.results, self.figures
