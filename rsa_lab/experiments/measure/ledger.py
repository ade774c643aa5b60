"""A run's sweeps: their samples, the code that each one ran, and whether that is still the code."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from rsa_lab.experiments.measure import digests
from rsa_lab.experiments.measure.columns import Source
from rsa_lab.experiments.measure.sweeps import Plan
from rsa_lab.experiments.measure.timer import Rig
from rsa_lab.experiments.measure.timing import EmptyCell
from rsa_lab.experiments.store.earlier import keep_a_copy
from rsa_lab.experiments.store.inputs import Opened, files_now, files_read, noting_opened
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.places import Place
from rsa_lab.experiments.store.samples import Sample, SampleLog


class Cell(NamedTuple):
    """One running of a notebook's cell, and the globals that it has bound so far."""

    id: str = ""
    bound: Collection[str] = ()


class Ledger:
    """Keeps `record["timed"]` true to samples.csv. The caller writes the record, with `save`."""

    def __init__(self, place: Place, record: Json, rig: Rig, save: Callable[[], None]) -> None:
        self._place, self._record, self.rig, self._save = place, record, rig, save
        self._timed: Json = record["timed"]
        self.log = SampleLog(place.samples)
        rig.rounds = 1 + max((sample.round or 0 for sample in self.log.samples), default=-1)
        self._plans: dict[str, Plan] = {}
        self._folder = Path.cwd()
        self.current: dict[str, Source] = {}
        """The sweeps that this process has timed, or has found true to its code."""

    def time(
        self,
        plan: Plan,
        caller: CodeType | None,
        cell: Cell,
        outdate: Callable[[str], None],
        *,
        resume: bool,
    ) -> Source:
        """Time a sweep; or with `resume`, only what is lacking, if its code is what it was.

        The globals that its own `cell` has bound are local: other cells may reuse those names.
        `outdate` is told before any samples are replaced.
        """
        name, code = plan.name, digests.code_of(plan, caller)
        local = sorted(key for key in code if digests.global_name(key) in cell.bound)
        ran = {
            "code": code,
            "work": digests.work_of(plan),
            "local": local,
            "cell": cell.id,
            "changed": "",
            "since": {},
        }
        before = self._timed.get(name, {"code": {}, "changed": "the code that it ran is not known"})
        files = files_now(before["code"], self._folder)
        why = self._difference(before["code"], code | files) or before["changed"]
        self._tell_cellmates(dict(before), code, cell)
        earlier, log = self.log.of(name), self.log
        if earlier and resume and name not in self.current:
            if why:
                self._record["retimed"][name] = why
                keep_a_copy(self._place, earlier)
                log.replace(name, [])
            else:  # A finished cell reads nothing again.
                code |= files
                ran["work"] = before["work"]
        elif earlier:  # Until it has finished, it replaces nothing.
            before["changed"], log = why, SampleLog()
        if log is self.log:
            self._timed[name] = ran
        try:
            self._save()
            with self._running(plan), noting_opened() as opened:
                note_files = partial(self._note_files, ran, opened)
                plan.measure(self.rig, log, progress=not resume, before_round=note_files)
                note_files()
            if log is not self.log:
                keep_a_copy(self._place, earlier)
                outdate(name)
                self.log.replace(name, log.samples)
                self._timed[name] = ran
        finally:
            self._save()
        self._plans[name], self.current[name] = plan, Source(name, self.log.of(name))
        return self.current[name]

    def _note_files(self, ran: Json, opened: Opened) -> None:
        """Add the files that a sweep has read for the first time, before a kill can lose them."""
        found = files_read(opened, self._folder)
        if new := {key: found[key] for key in found.keys() - ran["code"].keys()}:
            ran["code"] |= new
            ran["work"] = {x: digests.joined(w, *new.values()) for x, w in ran["work"].items()}
            self._save()

    def _tell_cellmates(self, before: Json, code: digests.Digests, cell: Cell) -> None:
        """An edit to a cell bears on all its sweeps, even if the cell stops before the last."""
        for other in self._timed.values():
            if other.get("cell", "") == before.get("cell"):
                alike = other["code"].items() & before["code"].items()
                shared = {key: digest for key, digest in alike if key in other["local"]}
                other["cell"] = cell.id
                other["changed"] = other["changed"] or self._difference(shared, code)

    @contextmanager
    def further(
        self, rebuild: Callable[[set[str], list[Sample]], None]
    ) -> Iterator[Callable[[str], Plan]]:
        """Plans for more rounds, which must be of the very code that ran. `rebuild` gets those."""
        known = len(self.log.samples)
        with ExitStack() as stack:

            @cache
            def plan_of(name: str) -> Plan:
                plan, timed = self._plans[name], self._timed[name]
                now = digests.code_of(plan) | files_now(timed["code"], self._folder)
                if why := timed["changed"] or self._difference(timed["code"], now):
                    raise EmptyCell(f"since {name} was timed, {why}")
                stack.enter_context(self._running(plan))
                return plan

            try:
                yield plan_of
            finally:
                sweeps = {sample.sweep for sample in self.log.samples[known:]}
                rebuild(sweeps, self.log.samples)

    @contextmanager
    def _running(self, plan: Plan) -> Iterator[None]:
        """What timed code does to its own state, as by filling a cache, is no edit."""
        alike, before = self._record["alike"], digests.code_of(plan)
        try:
            yield
        finally:
            for key, digest in digests.code_of(plan).items():
                if (was := before.get(key, digest)) != digest:
                    alike[digest] = alike.get(was, was)

    def compare(self, *, inherited_only: bool) -> None:
        """Note the names and files that now stand for something else. An absent one stays as noted.

        Of a sweep's local names only functions count, unless another's cell has bound them since.
        """
        sweeps = [t for n, t in self._timed.items() if not (inherited_only and n in self.current)]
        followed = [timed["code"].keys() - timed["local"] for timed in sweeps]
        keys = set().union(*followed)
        now = digests.present(keys) | files_now(keys, self._folder) if sweeps else {}
        local = [(key, timed["code"][key]) for timed in sweeps for key in timed["local"]]
        functions = digests.present(dict(local), only_code=True) if local else {}
        reused = {k for k, x in local if k in functions and not self._difference({k: x}, functions)}
        for timed, keys in zip(sweeps, followed, strict=True):
            known = timed["since"] | {key: now[key] for key in keys & now.keys()}
            for key in functions.keys() & timed["local"]:
                known[key] = timed["code"][key] if key in reused else functions[key]
            timed["since"] = {key: x for key, x in known.items() if x != timed["code"][key]}

    @property
    def out_of_date(self) -> dict[str, str]:
        """The sweeps that ran other code than there is now, each with what has changed."""
        found = {
            name: timed["changed"] or self._difference(timed["code"], timed["since"])
            for name, timed in self._timed.items()
        }
        return {name: why for name, why in found.items() if why}

    def _difference(self, before: digests.Digests, now: digests.Digests) -> str:
        return digests.what_changed(before, now, self._record["alike"])
