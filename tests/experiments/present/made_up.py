"""Made-up runs of the five papers. Every timing is invented, and each page of them says so.

They borrow the reference run's sweeps, tables, figures and claims, and so have the real shapes.
"""

import random
import statistics
from collections import defaultdict
from pathlib import Path

from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.store.claims import read_claims, write_claims
from rsa_lab.experiments.store.paper import paper_slugs
from rsa_lab.experiments.store.places import Place
from rsa_lab.experiments.store.records import read_record, write_manifest
from rsa_lab.experiments.store.samples import TOTAL, SampleLog, read_samples
from rsa_lab.experiments.store.seals import write_record

REFERENCE = Path(__file__).parents[3] / "results/reference-cpu"
DOUBTFUL = ("ayub-1", "wang-1", "liu-8", "fadhil-7")
NODE_SPEED = 2
"""How many times as fast the node's cores are as the laptop's."""


def h100(root):
    """The paper profile on 64 cores and a card, where every claim is decided."""
    machine = {"cpu": "Made-up server", "cores": 64, "physical_cores": 64, "gpu": "Made-up H100"}
    return _run(root, "made-up-h100", "paper", machine, _on_the_node, _decided)


def laptop(root):
    """The quick profile on two busy cores, with Wang's work at half the dimension."""
    machine = {"cpu": "Made-up laptop", "cores": 2, "physical_cores": 2, "gpu": "none"}
    return _run(root, "made-up-quick", "quick", machine, _on_the_laptop, _left_open)


def _run(root, name, profile, machine, timings, judged):
    noise = random.Random(name)
    for slug in paper_slugs():
        source, place = Place(REFERENCE / slug, root), Place.of(root, name, slug)
        place.create()
        samples = list(timings(_cells(read_samples(source.samples)), noise))
        SampleLog(place.samples).add(samples)
        claims = [
            claim._replace(kind="doubtful" if claim.id in DOUBTFUL else claim.kind)
            for claim in read_claims(source.claims)
        ]
        write_claims(place.claims, [judged(claim, slug) for claim in claims])
        record = read_record(source.record)
        smaller = slug == "wang2012" and profile == "quick"
        record["machine"] |= machine
        record["control"] = []
        record["profile"], record["timed"] = profile, {}
        for sample in samples:
            blank = {"code": {}, "work": {}, "since": {}, "local": [], "changed": ""}
            timed = record["timed"].setdefault(sample.sweep, blank)
            halved = smaller and "operand_kbits" not in sample.row
            timed["work"][sample.implementation] = "half" if halved else "whole"
        if smaller:
            record["parameters"]["dimension"] = 1024
            for table in record["tables"].values():
                table["title"] = table["title"].replace("dimension 2048", "dimension 1024")
        write_record(place, record)
    write_manifest(root / "results" / name)
    return root / "results" / name


def _cells(samples):
    """For each cell its first sample, and a time for each part: its own, or else its row's."""
    first, times = {}, defaultdict(lambda: defaultdict(list))
    for sample in samples:
        first.setdefault(sample[:3], sample)
        for key in (sample[:3], sample[:2]) if sample.seconds is not None else ():
            times[key][sample.part].append(sample.seconds)
    for cell, sample in first.items():
        parts = times[cell] or times[cell[:2]] or {TOTAL: [0.01]}
        yield sample, {part: statistics.median(seconds) for part, seconds in parts.items()}


def _rounds(sample, parts, count, speed, noise, **fields):
    for number in range(count):
        slow = 1 + noise.expovariate(25)
        for part in sorted(parts, key=TOTAL.__eq__):
            timing = {"part": part, "seconds": slow * parts[part] / speed, "calls": 1}
            yield sample._replace(repeat=number, round=number, **timing, **fields)


def _on_the_node(cells, noise):
    for sample, parts in cells:
        speed = 40 if sample.seconds is None else 16 if CROWDED in sample.note else NODE_SPEED
        yield from _rounds(sample, parts, 9, speed, noise, note="", workers=1, cores=None)


def _on_the_laptop(cells, noise):
    for sample, parts in cells:
        if "key_bits=6144" in sample.row:
            continue
        if sample.seconds is None:
            yield sample
            continue
        note = "reduced (quick profile)" + f" | {CROWDED}" * (CROWDED in sample.note)
        workers, cores = (2, 1.1) if sample.implementation == "threaded" else (1, None)
        yield from _rounds(sample, parts, 3, 1, noise, note=note, workers=workers, cores=cores)


def _decided(claim, slug):
    if claim.verdict not in ("inconclusive", "not testable here"):
        return claim
    reason = "This verdict is made up."
    return claim._replace(verdict="reproduced", measured="made up", reason=reason, remedy="")


def _left_open(claim, slug):
    command = f"`rsa-lab reproduce {slug} --profile paper`"
    if claim.verdict == "inconclusive":
        return claim._replace(remedy=f"While the machine has nothing else to do, run {command}.")
    if claim.verdict == "not testable here":
        needs = "an NVIDIA GPU" if "GPU" in claim.claim else "32 physical cores"
        return claim._replace(remedy=f"On a machine with {needs}, run {command}.")
    return claim
