"""Results that newer ones replace. They move to a run of their own, until asked to go."""

import itertools
import re
import shutil
from pathlib import Path

from rsa_lab.experiments.store.places import STAGED, Place
from rsa_lab.experiments.store.records import write_manifest

_EARLIER = re.compile(r"(.+)\.earlier-\d+")


def set_aside(place: Place, *, copy: bool = False) -> str:
    """Move or copy a result to the run `<run>.earlier-N`. Returns the line that says so."""
    run, slug = place.results.parent, place.results.name.removesuffix(STAGED)
    names = (f"{run.name}.earlier-{number}" for number in itertools.count(1))
    places = (Place.of(run.parents[1], name, slug) for name in names)
    target = next(p for p in places if not any(folder.exists() for folder in p.folders))
    for source, folder in zip(place.folders, target.folders, strict=True):
        if source.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if copy else shutil.move)(source, folder)
    write_manifest(target.results.parent)
    return f"The earlier result is kept in {target}; `rsa-lab clean` removes such copies."


def remove_earlier(root: Path, runs: list[str]) -> list[Path]:
    """`rsa-lab clean`: remove what was set aside from these runs, or from all."""
    removed = []
    for folder in sorted([*root.glob("results/*"), *root.glob("figures/*")]):
        if (found := _EARLIER.fullmatch(folder.name)) and (
            not runs or {*runs} & {*found.group(0, 1)}
        ):
            shutil.rmtree(folder)
            removed.append(folder)
    return removed
