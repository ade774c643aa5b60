"""`start_run`: find a notebook's place, and go on from what is there or set that aside."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rsa_lab.experiments.measure.machine import describe_setting, hardware_change
from rsa_lab.experiments.measure.timing import Host
from rsa_lab.experiments.present.saved import Result, read_result
from rsa_lab.experiments.run import HOME_VARIABLE, PLACE_VARIABLE, Run
from rsa_lab.experiments.store.earlier import vacate
from rsa_lab.experiments.store.json_files import FORMAT, Json
from rsa_lab.experiments.store.locks import own_place
from rsa_lab.experiments.store.paper import find_paper
from rsa_lab.experiments.store.places import Place, check_file_name, refuse_links
from rsa_lab.experiments.store.records import (
    INTERACTIVE,
    as_json,
    for_profile,
    new_record,
    read_record,
    write_manifest,
)

_runs: dict[Place, Run] = {}


def start_run(slug: str, profile: str = "", **parameters: Any) -> Run:
    """Begin a notebook's results. A parameter may be a dict with a value for each profile.

    The profile defaults to that of `rsa-lab reproduce`, or "quick". Outside it, results go to
    the run named "notebook". Under the same parameters that goes on as it was; under others, what
    it held is set aside.
    """
    return start_run_on(Host(), slug, profile, **parameters)


def start_run_on(host: Host, slug: str, profile: str = "", /, **parameters: Any) -> Run:
    if prepared := os.environ.get(PLACE_VARIABLE):
        place = Place(*map(Path, json.loads(prepared)))
        record = read_record(place.record)
        profile = profile or record["profile"]
    profile = profile or "quick"
    paper = find_paper(check_file_name(slug), Path(os.environ.get(HOME_VARIABLE, ".")).resolve())
    chosen = paper.tidied(for_profile(parameters, profile))
    paper.check(chosen)
    stored, earlier = {name: as_json(value) for name, value in chosen.items()}, None
    if prepared:
        record |= {"profile": profile, "parameters": stored | record["parameters"]}
        if place in _runs:  # As after a second set-up cell.
            earlier = read_result(place, marked=False)
    else:
        record = new_record(paper, profile, stored, INTERACTIVE, describe_setting())
        record["notebook"] = _notebook_name()
        place = own_place(slug, record["notebook"])
        refuse_links(place.results.parent)
        earlier = _result_to_go_on_from(place, record)
    run = _runs.get(place)
    if not (run and earlier and run._findings.place and run._record["id"] == earlier.record["id"]):
        if run:
            run._retire()
        if earlier:
            record = earlier.record | {"code": record["code"]}
        elif not prepared:
            vacate(place)
        place.create()
        run = _runs[place] = Run(place, record, earlier, host, run)
    run._set_up(paper, profile, chosen)
    if not prepared:
        write_manifest(place.results.parent)
        print(f"Results go to {place}, and figures to the same name under figures/.")
    return run


def _notebook_name() -> str:
    """The file that Jupyter started this kernel for, without its folder; or ""."""
    session = Path(vars(sys.modules["__main__"]).get("__session__", ""))
    return re.sub(r"[^\w-]", "-", session.stem) if session.suffix == ".ipynb" else ""


def _result_to_go_on_from(place: Place, record: Json) -> Result | None:
    """What was left there by hand, if it is whole and was set up as `record` is."""
    with suppress(ValueError, OSError):
        before = (result := read_result(place, marked=False)).record
        alike = all(before[key] == record[key] for key in ("profile", "parameters", "status"))
        moved = hardware_change(before["machine"], record["machine"])
        return result if alike and before["format"] == FORMAT and not moved else None
    return None
