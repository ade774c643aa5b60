"""A finished run, read back: its tables and figures are rebuilt from its samples."""

import csv
import io
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.measure.columns import sweeps_in
from rsa_lab.experiments.measure.control import drift_of
from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.stale import marked_stale
from rsa_lab.experiments.present.tables import Table
from rsa_lab.experiments.store.claims import NOT_TESTABLE, Claim, read_claims
from rsa_lab.experiments.store.csv_files import as_written
from rsa_lab.experiments.store.json_files import Json, read_json
from rsa_lab.experiments.store.places import Place, check_file_name, default_root, refuse_links
from rsa_lab.experiments.store.records import COMPLETE, read_record
from rsa_lab.experiments.store.samples import Sample, read_samples
from rsa_lab.experiments.store.seals import edited_files

ALTERED = "altered"
"""The status of a result whose files do not fit their checksums."""
_MISFITS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    csv.Error,
)


@dataclass(frozen=True)
class Result:
    """What one notebook left."""

    place: Place
    record: Json
    samples: list[Sample]
    tables: dict[str, Table]
    figures: dict[str, Figure]
    claims: list[Claim]
    stale: bool = False
    """Whether any table, figure or claim is marked so."""

    @property
    def headline(self) -> Claim | None:
        """The claim that stands for the paper: the first named one that could be tested."""
        named, by_id = self.record["paper"]["headline"], {claim.id: claim for claim in self.claims}
        ids = [named] if isinstance(named, str) else map(str, named)
        found = [by_id[id] for id in ids if id in by_id]
        found = found or [claim for claim in self.claims if claim.kind == "main"][:1]
        return min(found, key=lambda claim: claim.verdict == NOT_TESTABLE, default=None)

    @property
    def findings(self) -> Iterator[tuple[str, str, Any]]:
        """Each table, figure and claim, after its section of the record and its name."""
        yield from (("tables", name, table) for name, table in self.tables.items())
        yield from (("figures", name, figure) for name, figure in self.figures.items())
        yield from (("claims", claim.id, claim) for claim in self.claims)

    @property
    def drift(self) -> float | None:
        return drift_of(self.record["control"])


@dataclass(frozen=True, repr=False)
class SavedRun:
    """A run as DataFrames. In `samples` and `claims`, the column `paper` has the slug."""

    manifest: Json
    samples: pd.DataFrame
    claims: pd.DataFrame
    tables: dict[str, dict[str, pd.DataFrame]]
    """As in `tables["fadhil2014"]["table3"]`."""
    published: dict[str, dict[str, pd.DataFrame]]

    def __repr__(self) -> str:
        return f"<saved run of {', '.join(self.tables)}>"


def load_run(path: str | os.PathLike[str]) -> SavedRun:
    """Read a run, given its folder or its name under results/. None of its code is run."""
    folder = find_run(path, default_root())
    results = read_results(folder).items()
    samples = [(slug, *sample) for slug, result in results for sample in result.samples]
    claims = [(slug, *claim) for slug, result in results for claim in result.claims]
    if (manifest := read_json(folder / "manifest.json")).get("edited"):
        _say_edited(folder / "manifest.json")
    return SavedRun(
        manifest,
        pd.DataFrame(samples, columns=["paper", *Sample._fields]),
        pd.DataFrame(claims, columns=["paper", *Claim._fields]),
        {slug: {n: _frame(t.to_csv()) for n, t in r.tables.items()} for slug, r in results},
        {s: {n: _frame(t.printed) for n, t in r.tables.items() if t.printed} for s, r in results},
    )


def find_run(name: str | os.PathLike[str], root: Path) -> Path:
    for folder in (Path(name).expanduser(), root / "results" / name):
        if (folder / "manifest.json").is_file():
            read_json(folder / "manifest.json")  # Refuses a format that we do not know.
            return folder.resolve()
    known = ", ".join(sorted(path.parent.name for path in root.glob("results/*/manifest.json")))
    advice = f"choose from {known}, or give" if known else "run `rsa-lab reproduce`, or give"
    raise ValueError(f"no run {os.fspath(name)!r}: {advice} a folder that holds a manifest.json")


def read_results(folder: Path, *, skip_damaged: bool = False) -> dict[str, Result]:
    """Each notebook's result by its slug. All are checked before any is returned."""
    refuse_links(folder)
    results = {}
    files = (*folder.glob("*/record.json"), *folder.glob("*/samples.csv"))
    for slug in sorted({path.parent.name for path in files if not path.parent.suffix}):
        place = Place(folder / slug, folder.parent.parent / "figures" / folder.name / slug)
        try:
            results[slug] = read_result(place)
        except ValueError as error:
            line = f"{error}; restore the file, remove its folder, or reproduce {slug} again"
            if not skip_damaged:
                raise ValueError(line) from None
            print(f"Left out of the report: {line}", file=sys.stderr)
    return results


def read_result(place: Place, *, marked: bool = True) -> Result:
    """One notebook's result. With `marked`, whatever is stale says so."""
    if not place.record.exists():
        raise ValueError(f"{place.record} is missing")
    record = read_record(place.record)
    edited = edited_files(place, record, finished=record["status"] == COMPLETE)
    samples, claims = read_samples(place.samples), read_claims(place.claims)
    if edited:
        record["status"] = ALTERED
        for path in edited if marked else ():
            _say_edited(path)
    if place.samples in edited:
        for section, names in record["sweeps"].items():
            record["stale"][section] = dict.fromkeys(names, "samples.csv was edited")

    def why(section: str, name: str) -> str:
        return str(record["stale"].get(section, {}).get(name, "")) if marked else ""

    def rebuilt(section: str, kind: Any) -> Iterator[tuple[str, Any]]:
        for name, stored in record[section].items():
            try:
                check_file_name(name)
                if lost := sweeps_in(stored) - {sample.sweep for sample in samples}:
                    raise ValueError(f"there is no sweep {min(lost)!r}, as if it were cut short")
                yield name, marked_stale(kind.from_json(name, stored, samples), why(section, name))
            except _MISFITS as error:
                # The recipe of a stale result need not fit the samples that have replaced its own.
                if edited or name not in record["stale"].get(section, {}):
                    raise ValueError(
                        f"cannot rebuild {name!r} of {place.record} from {place.samples}: {error}"
                    ) from None

    tables, figures = dict(rebuilt("tables", Table)), dict(rebuilt("figures", Figure))
    if record["format"] == 1 and record["status"] == COMPLETE and samples:
        _refuse_cut_format_1(place, tables)
    claims = [marked_stale(claim, why("claims", claim.id)) for claim in claims]
    return Result(place, record, samples, tables, figures, claims, any(record["stale"].values()))


def write_table(place: Place, table: Table) -> None:
    write_atomically(place.results / f"{table.name}.csv", table.to_csv())


def write_figure(place: Place, figure: Figure, styles: Mapping[str, int]) -> bytes:
    """Returns its PNG."""
    from rsa_lab.experiments.present.drawing import save_figure  # Loads matplotlib.

    return save_figure(figure, styles, place.figures)


def _refuse_cut_format_1(place: Place, tables: dict[str, Table]) -> None:
    """It has no seals. But its last line was whole, and its tables' files show their lengths."""
    whole = place.samples.read_bytes().endswith(b"\n")
    for name, table in tables.items():
        if (path := place.results / f"{name}.csv").exists():
            whole &= path.read_bytes().count(b"\n") <= table.to_csv().count("\n")
    if not whole:
        raise ValueError(f"{place.samples} is cut short")


def _say_edited(path: Path) -> None:
    print(f"{path} was edited or damaged after it was written", file=sys.stderr)


def _frame(text: str) -> pd.DataFrame:
    frame = (
        pd.read_csv(io.StringIO(text), dtype={"note": str})
        .fillna({"note": ""})
        .rename(columns=as_written)
    )
    for name in (name for name in frame if frame[name].dtype.kind == "O"):
        frame[name] = frame[name].replace(
            {x: as_written(x) for x in frame[name] if str(x)[:1] == "'"}
        )
    return frame
