"""A finished run, read back: its tables and figures are rebuilt from its samples."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rsa_lab.experiments.claims import Claim, read_claims
from rsa_lab.experiments.plots import Figure
from rsa_lab.experiments.records import read_records
from rsa_lab.experiments.samples import Sample, read_samples
from rsa_lab.experiments.storage import Json, Place, check_file_name, default_root, read_json
from rsa_lab.experiments.tables import Table


@dataclass(frozen=True)
class Result:
    """What one notebook left."""

    place: Place
    record: Json
    samples: list[Sample]
    tables: dict[str, Table]
    figures: dict[str, Figure]
    claims: list[Claim]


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
    return SavedRun(
        read_json(folder / "manifest.json"),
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


def read_results(folder: Path) -> dict[str, Result]:
    results = {}
    for slug, record in read_records(folder).items():
        place = Place(folder / slug, folder.parent.parent / "figures" / folder.name / slug)
        samples = read_samples(place.samples)
        try:
            tables = {n: Table.from_json(n, t, samples) for n, t in record["tables"].items()}
            figures = {n: Figure.from_json(n, f, samples) for n, f in record["figures"].items()}
            for name in (*tables, *figures):
                check_file_name(name)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"cannot rebuild {place.results} from its samples: {error}") from None
        results[slug] = Result(place, record, samples, tables, figures, read_claims(place.claims))
    return results


def _frame(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text)).fillna({"note": ""})
