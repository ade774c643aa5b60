"""What a report says first: the machine, what it lacked, and how far to trust the timings."""

import statistics
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rsa_lab.experiments.measure.columns import from_samples
from rsa_lab.experiments.measure.machine import NONE
from rsa_lab.experiments.measure.rounds import BUSY
from rsa_lab.experiments.measure.timing import CROWDED, EMULATED
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.samples import TOTAL


class Machine(NamedTuple):
    summary: str
    cautions: list[str]
    facts: Json


def machines(runs: Mapping[str, Mapping[str, Result]]) -> dict[str, Machine]:
    """One for each run, or for each machine of a run that was made on several."""
    found = {}
    for run, results in runs.items():
        groups: dict[str, dict[str, Result]] = {}
        for slug, result in results.items():
            groups.setdefault(repr(result.record["machine"]), {})[slug] = result
        for group in groups.values():
            facts = _facts([result.record for result in group.values()])
            name = run if len(groups) == 1 else f"{run}: {', '.join(group)}"
            found[name] = Machine(_summary(facts), list(_cautions(facts, group)), facts)
    return found


def _facts(records: list[Json]) -> Json:
    """The machine that the records share, and every version of the code that they name."""
    facts: Json = dict(records[0]["machine"])
    for name in records[0]["code"]:
        values = (record["code"].get(name) for record in records)
        facts[name] = ", ".join(dict.fromkeys(str(v) for v in values if v is not None)) or None
    packages: Json = facts.pop("packages", {})
    return facts | packages


def _summary(facts: Json) -> str:
    threads = facts.get("cores")
    cores = facts.get("physical_cores", threads)
    parts = [
        facts.get("cpu"),
        f"{cores} core{'s' * (cores != 1)}" + f" ({threads} threads)" * (threads != cores),
        facts.get("vector_unit"),
        f"{facts.get('memory_gb')} GB",
        facts.get("gpu") != NONE and facts.get("gpu"),
    ]
    return ", ".join(str(part) for part in parts if part)


def _cautions(facts: Json, results: Mapping[str, Result]) -> Iterator[str]:
    notes = {sample.note for result in results.values() for sample in result.samples}
    yield from _busy(results)
    if facts.get("gpu") == NONE:
        yield "No GPU: nothing could be timed on one."
    if any(EMULATED in note for note in notes):
        yield "No real GPU: kernels were checked on an emulator, and not timed."
    if any(CROWDED in note for note in notes):
        yield "Too few cores for some rows: the tables mark them as having more workers than cores."
    if facts.get("mpi") == NONE:
        yield "No MPI: nothing could be timed across processes."
    if "generic" in str(facts.get("gmp")):
        yield "GMP does not know this CPU and runs generic routines, which flatters gains over it."
    for profile in sorted({result.record["profile"] for result in results.values()} - {"paper"}):
        yield f"The {profile} profile: fewer rows and rounds, or smaller sizes, than the papers'."
    drifts = {slug: result.drift for slug, result in results.items() if result.drift is not None}
    if drifts:
        worst = max(drifts, key=drifts.__getitem__)
        yield f"Drift: a fixed job's time varied by up to {drifts[worst]:.0%}, during {worst}."


def _busy(results: Mapping[str, Result]) -> Iterator[str]:
    """Where other programs had the cores, and how many the control got at worst."""
    slugs: dict[str, None] = {}
    given = []
    for slug, result in results.items():
        for sweep in {sample.sweep for sample in result.samples if sample.cores is not None}:
            for entry in from_samples(result.samples, sweep, TOTAL, "median").entries.values():
                if BUSY in entry.notes:
                    rounds = entry.rounds.values()
                    cores = statistics.median(each.cores for each in rounds)
                    given.append((cores, max(each.workers for each in rounds)))
                    slugs[slug] = None
    if given:
        cores, workers = min(given, key=lambda pair: pair[0] / pair[1])
        yield (
            f"A busy machine: other programs had some of the cores during {', '.join(slugs)}. "
            f"At worst, {workers} threads of a control job got {cores:.1f} cores' worth. The "
            "tables mark the timings that this touched, and it counts against no paper."
        )
