"""Results that newer ones replace. They are kept in a run of their own, until asked to go.

Whoever is about to drop a sample comes here first, so this alone decides what is set aside.
"""

import contextlib
import itertools
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from rsa_lab.experiments.store.places import STAGED, Place
from rsa_lab.experiments.store.records import read_record, write_manifest
from rsa_lab.experiments.store.samples import Sample, read_samples

_EARLIER = re.compile(r"(.+)\.earlier-\d+")


def keep_a_copy(place: Place, samples: Iterable[Sample]) -> None:
    """Copy a result aside, unless these samples of it are kept already."""
    if not _kept(place, samples):
        _set_aside(place, copy=True)


def vacate(place: Place) -> None:
    """Empty a place. It moves aside, unless each file is ours and each sample kept elsewhere."""
    try:
        ours = set()
        if place.record.exists():
            ours = {place.record, place.samples, place.results / "notebook.ipynb"}
            ours |= place.findings(read_record(place.record))
        kept = place.files <= ours and _kept(place, read_samples(place.samples))
    except ValueError:  # Damaged, and perhaps worth mending.
        kept = False
    if not kept:
        _set_aside(place, copy=False)
    place.remove()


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


def _kept(place: Place, samples: Iterable[Sample]) -> bool:
    """Whether one other result has them all: the next attempt or the last, or one set aside.

    The files are asked each time, since `rsa-lab clean` may have run.
    """
    run, slug = place.results.parent, place.results.name.removesuffix(STAGED)
    runs = run.parent.glob(f"{run.name}.earlier-*")
    others = [run / slug, run / f"{slug}{STAGED}", *(other / slug for other in runs)]
    timings = {sample for sample in samples if sample.seconds is not None}
    for folder in (folder for folder in others if timings and folder != place.results):
        with contextlib.suppress(ValueError, OSError):
            ids = {read_record(each / place.record.name)["id"] for each in (folder, place.results)}
            if len(ids) == 1 and timings <= {*read_samples(folder / place.samples.name)}:
                return True
    return not timings


def _set_aside(place: Place, *, copy: bool) -> None:
    run, slug = place.results.parent, place.results.name.removesuffix(STAGED)
    names = (f"{run.name}.earlier-{number}" for number in itertools.count(1))
    places = (Place.of(run.parents[1], name, slug) for name in names)
    target = next(p for p in places if not any(folder.exists() for folder in p.folders))
    for source, folder in zip(place.folders, target.folders, strict=True):
        if source.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if copy else shutil.move)(source, folder)
    write_manifest(target.results.parent)
    shown = f"results/{target.results.parent.name}/{slug}"
    print(
        f"The earlier result is kept in {shown}; `rsa-lab clean` removes such copies.", flush=True
    )
