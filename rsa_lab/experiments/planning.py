"""From what the user asked for to a list of tasks. Every mistake is found before any work."""

import ast
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsa_lab.experiments.columns import sweeps_in
from rsa_lab.experiments.machine import HARDWARE, default_profile, describe_machine
from rsa_lab.experiments.notebooks import Notebook
from rsa_lab.experiments.papers import find_paper, paper_slugs
from rsa_lab.experiments.records import COMPLETE, for_profile, new_record, read_record
from rsa_lab.experiments.samples import SampleLog, read_samples
from rsa_lab.experiments.storage import STAGED, Json, Place, write_json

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
    """If the earlier result's samples are kept: the sweeps that are timed again."""

    @property
    def injected(self) -> Json:
        """What papermill must set: the profile, and whatever differs from that profile."""
        profile = self.record["profile"]
        defaults = _defaults(self.notebook, profile)
        changed = {k: v for k, v in self.record["parameters"].items() if v != defaults.get(k)}
        return {"profile": profile, **changed}

    def prepare(self) -> None:
        """Make the working folders and the record, so that `--resume` knows of this task."""
        if self.resumed:
            self.working.create()
            return
        self.final.beside(STAGED).remove()
        self.working.remove()
        self.working.create()
        if self.retimed is not None:
            kept = [s for s in read_samples(self.final.samples) if s.sweep not in self.retimed]
            SampleLog(self.working.samples).add(kept)
        write_json(self.working.record, self.record)


def plan(request: Request) -> list[Task]:
    wanted: dict[str, list[str]] = {}
    for text in request.names or _default_names(request):
        name, _, items = text.partition(":")
        wanted.setdefault(name, []).extend(items.split(","))
    notebooks = {name: Notebook.find(name) for name in wanted}
    valid = sorted(
        {p for notebook in notebooks.values() for p in notebook.parameters} - {"profile"}
    )
    if unknown := [name for name in request.overrides if name not in valid]:
        raise ValueError(f"unknown parameter {unknown[0]!r}: choose from {', '.join(valid)}")
    if len({notebook.slug for notebook in notebooks.values()}) < len(notebooks):
        raise ValueError("two of these notebooks have the same name, and would share a folder")
    # An empty item stands for the whole notebook.
    return [
        _task(request, notebooks[n], items if all(items) else []) for n, items in wanted.items()
    ]


def _default_names(request: Request) -> list[str]:
    """The papers; but to resume, whichever notebooks were left unfinished."""
    records = sorted(request.folder.glob("*/record.json")) if request.resume else []
    unfinished = [path.parent.stem for path in records if read_record(path)["status"] != COMPLETE]
    return unfinished or paper_slugs()


def _task(request: Request, notebook: Notebook, only: list[str]) -> Task:
    if "profile" not in notebook.parameters:
        raise ValueError(f"{notebook.slug} has no `profile` parameter: open it in JupyterLab")
    final = Place.of(request.root, request.run, notebook.slug)
    staged = final.beside(STAGED)
    if request.resume and (latest := next((p for p in (staged, final) if p.record.exists()), None)):
        return _resumed_task(request, notebook, only, final, latest)
    earlier = read_record(final.record) if final.record.exists() else None
    profile = request.profile or default_profile()
    parameters = _overridden(_defaults(notebook, profile), request.overrides)
    record = new_record(notebook.slug, profile, parameters, "waiting")
    seconds = find_paper(notebook.slug).seconds.get(profile, _GUESS_SECONDS)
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
        elif only and not (earlier["only"] and {*earlier["only"]} <= {*only}):
            raise ValueError(
                f"run {request.run!r} holds more of {notebook.slug}, measured with {difference}; "
                "name another run with --run"
            )
    worth_keeping = earlier and (earlier["status"] == COMPLETE or read_samples(final.samples))
    working = staged if worth_keeping else final
    cells = notebook.only(only) if only else notebook
    return Task(cells, {**record, "only": only}, final, working, seconds, retimed=retimed)


def _resumed_task(
    request: Request, notebook: Notebook, only: list[str], final: Place, working: Place
) -> Task:
    """What the request leaves unsaid is as it was; what it says must agree."""
    record = read_record(working.record)
    asked = {
        "profile": request.profile or record["profile"],
        "parameters": _overridden(record["parameters"], request.overrides),
        "machine": describe_machine(),
    }
    if difference := _difference(record, asked):
        raise ValueError(
            f"cannot resume {notebook.slug}: it was begun with {difference}; "
            "leave out --resume, or name another run with --run"
        )
    if record["only"] and request.names and not (only and {*only} <= {*record["only"]}):
        wider = only and sorted({*only, *record["only"]})
        record = {**record, "only": wider, "status": "waiting"}
    cells = notebook.only(record["only"]) if record["only"] else notebook
    seconds = find_paper(notebook.slug).seconds.get(record["profile"], _GUESS_SECONDS)
    left = max(seconds - record["seconds"], seconds / 10)
    return Task(cells, record, final, working, left, resumed=True)


def _difference(earlier: Json, now: Json) -> str:
    """The first setting in which two records differ, in words; or ""."""
    before, after = (
        {"profile": r["profile"], **r["parameters"], **{k: r["machine"][k] for k in HARDWARE}}
        for r in (earlier, now)
    )
    changed = (name for name in {**before, **after} if before.get(name) != after.get(name))
    return next((f"{name} = {before.get(name)}, not {after.get(name)}" for name in changed), "")


def _defaults(notebook: Notebook, profile: str) -> Json:
    """As a record holds them: JSON has no tuples."""
    defaults: Json = json.loads(json.dumps(for_profile(notebook.parameters, profile)))
    del defaults["profile"]
    return defaults


def _overridden(parameters: Json, overrides: Mapping[str, str]) -> Json:
    return {
        name: parse_value(name, overrides[name], value) if name in overrides else value
        for name, value in parameters.items()
    }


def parse_value(name: str, text: str, like: Any) -> Any:
    """Read `text` as a value of the same kind as `like`. For a list, brackets are optional."""
    text = text.strip()
    if isinstance(like, list) and not (like and isinstance(like[0], list | dict)):
        items = [item for item in text.strip("[]()").split(",") if item.strip()]
        if not items:
            raise ValueError(f"{name} needs at least one value")
        return [parse_value(name, item, like[0] if like else None) for item in items]
    if isinstance(like, str):
        return text.strip("'\"")
    try:
        value = json.loads(json.dumps(ast.literal_eval(text.title() if text.isalpha() else text)))
    except (ValueError, SyntaxError, TypeError):
        value = text
    kinds = (int, float) if isinstance(like, float) else (type(like),)
    if like is not None and type(value) not in kinds:
        raise ValueError(f"{name} takes values such as {like}, not {text!r}")
    if type(like) in (int, float) and value <= 0 < like and name != "seed":
        raise ValueError(f"{name} must be positive, not {text}")
    return value
