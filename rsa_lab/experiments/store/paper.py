"""A paper: a folder that holds a paper.toml and published/*.csv.

Ours lie in experiments/papers. A reader's own lies beside its notebook.
"""

import copy
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rsa_lab.experiments.store.published import read_published
from rsa_lab.experiments.store.shapes import NUMBER, check_shape

PROFILES = ("smoke", "quick", "paper")
FOLDER = Path(__file__).parents[1] / "papers"
_SHAPE = {
    "title": str,
    "citation?": str,
    "hardware?": str,
    "seconds?": {"*": NUMBER},
    "gpu_seconds?": {"*": NUMBER},
    "headline?": (str, list),
    "tables?": {"*": str},
    "terms?": {"*": str},
    "limits?": {"*": {"least?": NUMBER, "most?": NUMBER, "among?": list, "several?": bool}},
    "published_at?": {"*": dict},
}


@dataclass(frozen=True)
class Paper:
    """What a paper.toml says."""

    slug: str
    title: str
    folder: Path | None = None
    citation: str = ""
    hardware: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    """Roughly how long each profile takes, for the estimate of the time remaining."""
    gpu_seconds: dict[str, float] = field(default_factory=dict)
    """What its GPU cells add to that on a machine with a card."""
    headline: str | list[str] = ""
    """The claim that stands for the paper; of several, the first that could be tested."""
    tables: dict[str, str] = field(default_factory=dict)
    """The title of each table, by its number."""
    terms: dict[str, str] = field(default_factory=dict)
    limits: dict[str, dict[str, Any]] = field(default_factory=dict)
    published_at: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By table or figure, the parameters under which its published values were measured."""

    def printed(self, table: str) -> str:
        """A published table, such as "table3", as CSV text; or "" if there is none."""
        path = self.folder and self.folder / "published" / f"{table}.csv"
        return read_published(path) if path and path.exists() else ""

    def tidied(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """A copy with lists for ranges and arrays, and for one value where several are taken."""
        tidy = {}
        for name, value in copy.deepcopy(dict(parameters)).items():
            value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            if self.limits.get(name, {}).get("several") and isinstance(value, int | float | str):
                value = [value]
            tidy[name] = list(value) if isinstance(value, range) and not value[100_000:] else value
        return tidy

    def check(self, parameters: Mapping[str, Any]) -> None:
        """Refuse, before anything is timed, a parameter past its limits or an unreadable table."""
        for path in self.folder.glob("published/[!.]*.csv") if self.folder else ():
            read_published(path)
        for name in self.limits.keys() & parameters.keys():
            given, limit = parameters[name], self.limits[name]
            for value in given if isinstance(given, list | tuple | range) else [given]:
                if allowed := _broken(limit, value):
                    raise ValueError(f"{self.slug} needs {name} to be {allowed}, not {value!r}")

    def other_setting(self, result: str, parameters: Mapping[str, Any]) -> str:
        """Where a table or figure was published under other parameters: those, in words."""
        theirs = self.published_at.get(result, {})
        return ", ".join(f"{k} = {v}" for k, v in theirs.items() if parameters.get(k, v) != v)


def _broken(limit: Mapping[str, Any], value: Any) -> str:
    """The limit in words if the value is outside it, or else ""."""
    if "among" in limit and value not in limit["among"]:
        return f"one of {', '.join(map(str, limit['among']))}"
    bounds = {word: limit[word] for word in ("least", "most") if word in limit}
    if bounds and (
        isinstance(value, str) or not limit.get("least", value) <= value <= limit.get("most", value)
    ):
        return " and ".join(f"at {word} {bound:,}" for word, bound in bounds.items())
    return ""


def paper_slugs() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/paper.toml"))


def find_paper(slug: str, beside: Path | None = None) -> Paper:
    """The paper of that name: in the folder `beside`, or else one of ours.

    A notebook that reproduces none gets one with only a title.
    """
    for folder in (home / slug for home in (beside, FOLDER) if home):
        if (path := folder / "paper.toml").is_file():
            try:
                content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
                check_shape(content, _SHAPE)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None
            return Paper(slug, folder=folder, **content)
    return Paper(slug, slug)
