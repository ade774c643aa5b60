"""From what the user asked for to a list of tasks. Every mistake is found before any work."""

import contextlib
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rsa_lab.experiments.measure.columns import sweeps_in
from rsa_lab.experiments.measure.digests import our_code
from rsa_lab.experiments.measure.machine import (
    default_profile,
    describe_machine,
    describe_setting,
    hardware_change,
)
from rsa_lab.experiments.present.saved import read_result
from rsa_lab.experiments.runner.notebooks import Notebook, notebooks_folder, slug_of, split_items
from rsa_lab.experiments.runner.overrides import overridden, parameters_for
from rsa_lab.experiments.store.anonymous import real_path, stored_path
from rsa_lab.experiments.store.claims import INCONCLUSIVE, read_claims
from rsa_lab.experiments.store.earlier import vacate
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import paper_slugs
from rsa_lab.experiments.store.places import STAGED, Place, refuse_links
from rsa_lab.experiments.store.records import COMPLETE, new_record, read_record
from rsa_lab.experiments.store.samples import SampleLog, read_samples
from rsa_lab.experiments.store.seals import write_record

_GUESS_SECONDS = 60


@dataclass(frozen=True)
class Request:
    """The arguments of `rsa-lab reproduce`."""

    names: Sequence[str]
    profile: str | None
    overrides: Mapping[str, str]
    root: Path
    run: str
    resume: bool
    required: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        return self.root / "results" / self.run


@dataclass(frozen=True)
class Task:
    """One notebook to run. It works beside an earlier result, which it replaces once complete."""

    notebook: Notebook
    record: Json
    final: Place
    working: Place
    expected_seconds: float
    resumed: bool = False
    retimed: frozenset[str] | None = None
    """If the earlier result's samples are kept: the sweeps that are timed again in any case."""
    edited: bool = False
    """Whether the notebook's code is other than that of the attempt which it resumes."""

    @property
    def injected(self) -> Json:
        """What the notebook is given: the profile, and the parameters as the record has them."""
        # Each name is written into a cell, so none is taken from a stored record.
        known = self.notebook.parameters
        stored = {k: v for k, v in self.record["parameters"].items() if k in known}
        return {**stored, "profile": self.record["profile"]}

    def prepare(self) -> None:
        """Make the working folders and the record, so that `--resume` knows of this task."""
        if self.resumed:
            self.working.create()
            return
        for place in {self.final.beside(STAGED), self.working}:
            vacate(place)
        self.working.create()
        if self.retimed is not None:
            kept = [s for s in read_samples(self.final.samples) if s.sweep not in self.retimed]
            SampleLog(self.working.samples).add(kept)
        write_record(self.working, self.record)


def plan(request: Request) -> list[Task]:
    refuse_links(request.folder)
    wanted: dict[str, list[str]] = {}
    for name, items in map(split_items, request.names):
        wanted.setdefault(name, []).extend(items.split(","))
    wanted = wanted or {str(path): [] for path in _default_notebooks(request)}
    notebooks = {name: Notebook.find(name) for name in wanted}
    valid = sorted(
        {p for notebook in notebooks.values() for p in notebook.parameters} - {"profile"}
    )
    if unknown := [name for name in request.overrides if name not in valid]:
        raise ValueError(f"unknown parameter {unknown[0]!r}: choose from {', '.join(valid)}")
    if len({notebook.slug for notebook in notebooks.values()}) < len(notebooks):
        raise ValueError("two of these notebooks have the same name, and would share a folder")
    # An empty item stands for the whole notebook.
    tasks = [
        _task(request, notebooks[n], items if all(items) else []) for n, items in wanted.items()
    ]
    for notebook, task in zip(notebooks.values(), tasks, strict=True):
        notebook.paper.check(task.record["parameters"])
    return tasks


def _default_notebooks(request: Request) -> list[Path]:
    """Our papers; but to resume, the notebooks that the run holds."""
    held = {}
    for folder in sorted(request.folder.glob("*/")) if request.resume else []:
        with contextlib.suppress(ValueError, OSError):  # A damaged one is named at the end.
            record = read_record(folder / "record.json")
            path = _notebook_of(request, folder.stem, record)
            held[folder.stem] = path if record["status"] != COMPLETE or path.is_file() else None
    for slug in (slug for slug, path in held.items() if not path):
        print(f"{slug} is left as it is: name its notebook to check it for edits", file=sys.stderr)
    ours = [notebooks_folder() / f"{slug}.ipynb" for slug in paper_slugs()]
    return list(filter(None, held.values())) if held else ours


def _notebook_of(request: Request, slug: str, record: Json) -> Path:
    """The notebook that a record names, but never one that came inside a run."""
    runs = [(request.root / folder).resolve() for folder in ("results", "figures")]
    for folder in (request.root, Path()) if "notebook" in record else ():
        path = real_path(str(record["notebook"]), folder).resolve()
        fits = (slug_of(path), path.suffix) == (slug, ".ipynb") and path.is_file()
        if fits and not any(map(path.is_relative_to, runs)):
            return path
    return (Path() if "notebook" in record else notebooks_folder()) / f"{slug}.ipynb"


def _readable(place: Place) -> Json | None:
    """The record of what is there, unless it cannot be built on."""
    if not place.record.exists():
        return None
    try:
        record = read_record(place.record)
        if record["status"] == COMPLETE:
            return read_result(place, marked=False).record
        read_samples(place.samples)
    except ValueError as error:
        print(f"{error}; {place.results.stem} is timed anew", file=sys.stderr)
        return None
    return record


def _task(request: Request, notebook: Notebook, only: list[str]) -> Task:
    final = Place.of(request.root, request.run, notebook.slug)
    staged = final.beside(STAGED)
    if request.resume and (begun := _readable(staged)):
        return _resumed_task(request, notebook, only, final, staged, begun)
    earlier = _readable(final)
    if request.resume and earlier:
        return _resumed_task(request, notebook, only, final, final, earlier)
    profile = request.profile or default_profile()
    parameters = parameters_for(notebook, profile, request.overrides)
    record = new_record(notebook.paper, profile, parameters, "waiting", describe_setting())
    record |= {"overrides": _own(request.overrides, notebook), **_naming(request, notebook)}
    seconds = _expected_seconds(notebook, profile)
    retimed = None
    if only:
        notebook.only(only)  # Refuses an unknown item.
    if earlier and earlier["status"] == COMPLETE:
        difference = _difference(earlier, record)
        seconds = seconds if difference else earlier["seconds"]
        if only and not difference:  # The rest of the result is rebuilt from its own samples.
            made = {**earlier["tables"], **earlier["figures"]}
            retimed = frozenset(sweeps_in([made.get(item) for item in only]))
            only = earlier["only"] and sorted({*only, *earlier["only"]})
            record |= {key: earlier[key] for key in ("id", "control", "timed", "alike")}
        elif only and not (earlier["only"] and {*earlier["only"]} <= {*only}):
            raise ValueError(
                f"run {request.run!r} holds more of {notebook.slug}, measured with {difference}; "
                "name another run with --run"
            )
    keeps = earlier and earlier["status"] == COMPLETE
    working = staged if keeps or final.holds_timings else final
    cells = notebook.only(only) if only else notebook
    return Task(cells, {**record, "only": only}, final, working, seconds, retimed=retimed)


def _resumed_task(
    request: Request,
    notebook: Notebook,
    only: list[str],
    final: Place,
    working: Place,
    record: Json,
) -> Task:
    """What the request leaves unsaid is as it was; what it says must agree."""
    asked = {
        "profile": request.profile or record["profile"],
        "parameters": overridden(record["parameters"], request.overrides, notebook.axes),
        "machine": describe_machine(),
    }
    if difference := _difference(record, asked):
        raise ValueError(
            f"cannot resume {notebook.slug}: it was begun with {difference}; "
            "leave out --resume, or name another run with --run"
        )
    now = {**describe_setting(), **_naming(request, notebook), "retimed": {}}
    if "overrides" in record:  # So that an edit to the parameters' cell applies.
        overrides = _own({**record["overrides"], **request.overrides}, notebook)
        now["parameters"] = parameters_for(notebook, record["profile"], overrides)
    if record["only"] and request.names and not (only and {*only} <= {*record["only"]}):
        now["only"] = only and sorted({*only, *record["only"]})
    elif _needs_nothing(record, now, final):
        return Task(notebook, record, final, final, 0, resumed=True)
    finished, edited = record["status"] == COMPLETE, record.get("source") != now["source"]
    record = {**record, **now, "status": "waiting"}
    cells = notebook.only(record["only"]) if record["only"] else notebook
    seconds = _expected_seconds(notebook, record["profile"])
    left = max(seconds - record["seconds"], seconds / 4)
    if finished and working == final:  # It stays whole until the next attempt is.
        return Task(
            cells, record, final, final.beside(STAGED), left, retimed=frozenset(), edited=edited
        )
    return Task(cells, record, final, working, left, resumed=True, edited=edited)


def _needs_nothing(record: Json, now: Json, place: Place) -> bool:
    """Whether one of our own notebooks is complete, unedited since, and has no claim to time.

    A reader's may import or read anything, so only running it can tell what has changed.
    """
    if record["status"] != COMPLETE or "notebook" in now or record.get("source") != now["source"]:
        return False
    return all(claim.verdict != INCONCLUSIVE for claim in read_claims(place.claims))


def _naming(request: Request, notebook: Notebook) -> Json:
    """For the record: a checksum of the notebook's code, and its path if it is not ours."""
    code = [our_code(), *(cell.source for cell in notebook.code_cells)]
    found: Json = {"source": zlib.crc32("\0".join(code).encode())}
    if notebook.path.parent.resolve() != notebooks_folder().resolve():
        found["notebook"] = stored_path(notebook.path.resolve(), request.root.resolve())
    return found


def _own(overrides: Mapping[str, str], notebook: Notebook) -> dict[str, str]:
    return {name: text for name, text in overrides.items() if name in notebook.parameters}


def _expected_seconds(notebook: Notebook, profile: str) -> float:
    paper, has_card = notebook.paper, default_profile() == "paper"
    return paper.seconds.get(profile, _GUESS_SECONDS) + has_card * paper.gpu_seconds.get(profile, 0)


def _difference(earlier: Json, now: Json) -> str:
    """The first setting in which two records differ, in words; or ""."""
    before, after = ({"profile": r["profile"], **r["parameters"]} for r in (earlier, now))
    changed = (name for name in after if before.get(name) != after[name])
    settings = (f"{name} = {before.get(name)}, not {after.get(name)}" for name in changed)
    return next(settings, "") or hardware_change(earlier["machine"], now["machine"])
