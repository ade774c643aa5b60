"""The papers. Each is a folder here that holds a paper.toml, published/*.csv and its workloads."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Paper:
    """What a paper.toml says."""

    slug: str
    title: str
    citation: str = ""
    hardware: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    """Roughly how long each profile takes, for the estimate of the time remaining."""
    tables: dict[str, str] = field(default_factory=dict)
    """The title of each table, by its number."""

    def printed(self, table: str) -> str:
        """A published table, such as "table3", as CSV text; or "" if there is none."""
        path = FOLDER / self.slug / "published" / f"{table}.csv"
        return path.read_text(encoding="utf-8") if path.exists() else ""


def paper_slugs() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/paper.toml"))


def find_paper(slug: str) -> Paper:
    """The paper of that name. A notebook that reproduces none gets one with only a title."""
    if slug not in paper_slugs():
        return Paper(slug, slug)
    return Paper(slug, **tomllib.loads((FOLDER / slug / "paper.toml").read_text(encoding="utf-8")))
