"""Where a notebook that is run by hand keeps its results, apart from any other notebook's."""

import itertools
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from rsa_lab.experiments.live.origins import Origins
from rsa_lab.experiments.measure.machine import hardware_change
from rsa_lab.experiments.present.saved import Result, read_result
from rsa_lab.experiments.store.json_files import FORMAT, Json
from rsa_lab.experiments.store.locks import try_lock
from rsa_lab.experiments.store.places import Place, default_root
from rsa_lab.experiments.store.records import INTERACTIVE, read_record

INTERACTIVE_RUN = "notebook"
_locked: set[Path] = set()


@cache
def origins_of(shell: Any) -> Origins:
    return Origins(shell)


def notebook_name(shell: Any) -> str:
    """The file that Jupyter started this kernel for, without its folder; or ""."""
    session = Path(shell.user_ns.get("__session__", "") if shell else "")
    return re.sub(r"[^\w-]", "-", session.stem) if session.suffix == ".ipynb" else ""


def own_place(slug: str, notebook: str) -> Place:
    """The paper's folder, or a numbered one if another notebook or kernel has that."""
    base = notebook if notebook.startswith(slug) else slug  # As in "fadhil2014-Copy1".
    names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    places = (Place.of(default_root(), INTERACTIVE_RUN, name) for name in names)
    return next(p for p in places if not _belongs_to_another(p, notebook) and _lock(p))


def result_to_go_on_from(place: Place, record: Json) -> Result | None:
    """What an earlier kernel left there, if it is whole and was set up as `record` is."""
    try:
        result = read_result(place, marked=False)
    except (ValueError, OSError):
        return None
    before = result.record
    alike = all(before[key] == record[key] for key in ("profile", "parameters", "code"))
    ours = (before["status"], before["format"]) == (INTERACTIVE, FORMAT)
    moved = hardware_change(before["machine"], record["machine"])
    return result if alike and ours and not moved else None


def _belongs_to_another(place: Place, notebook: str) -> bool:
    try:
        return bool(notebook) and read_record(place.record).get("notebook", "") not in (
            "",
            notebook,
        )
    except (ValueError, OSError):
        return False


def _lock(place: Place) -> bool:
    """Hold the place for as long as this kernel lives."""
    path = place.results.with_name(f".{place.results.name}.lock")
    if path not in _locked or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        if not try_lock(descriptor):
            os.close(descriptor)
            return False
        _locked.add(path)
    return True
