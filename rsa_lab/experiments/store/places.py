"""Where a run's files lie, and what they may be called."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from rsa_lab.experiments.store.checkout import checkout
from rsa_lab.experiments.store.json_files import Json

STAGED = ".partial"


def refuse_links(run: Path) -> None:
    """A run may come from anyone. Through a link, reading or writing it would reach other files."""
    run = run.resolve()
    figures = run.parent.parent / "figures" / run.name
    for path in (*run.rglob("*"), figures, *figures.rglob("*")):
        if path.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
            raise ValueError(f"{path} is a link or a special file, which no run holds; remove it")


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
    def holds_timings(self) -> bool:
        return self.samples.is_file() and len(self.samples.read_bytes().splitlines()) > 1

    def beside(self, suffix: str) -> "Place":
        results, figures = (path.with_name(path.name + suffix) for path in self.folders)
        return replace(self, results=results, figures=figures)

    def create(self) -> None:
        for folder in self.folders:
            folder.mkdir(parents=True, exist_ok=True)

    def findings(self, record: Json) -> set[Path]:
        """The files that a notebook makes again from its samples. Any others may be a reader's."""
        tables = {self.results / f"{name}.csv" for name in record["tables"]}
        figures = {self.figures / f"{n}.{end}" for n in record["figures"] for end in ("png", "svg")}
        return {self.claims, *tables, *figures} & self.files - {self.samples}

    @property
    def files(self) -> set[Path]:
        """All but the hidden ones, which editors and file browsers leave."""
        return {path for folder in self.folders for path in folder.glob("[!.]*")}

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
