"""A run may be handed to anyone, so what it stores names no user, host or folder of theirs."""

import os
import re
import socket
import sys
import tempfile
from pathlib import Path

from rsa_lab.experiments.store.checkout import PACKAGE

_BEGINS = r"(?:(?<![\w.+/])|(?<=\dm)|(?<=\\[nrt])|(?<=://))"
"""A path may also follow a colour code, an escaped line end, or file://."""
_ENDS = r"(?![\w-]|\.\w|[\w+/]{80})"
"""A picture's base64 can spell /root/ too."""


def without_names(text: str, *folders: Path) -> str:
    """With "..." for these folders, the machine's own, and the names of the user and the host."""
    known = {*folders, Path.cwd(), _home(), PACKAGE.parent}
    known |= {*map(Path, (tempfile.gettempdir(), sys.prefix, sys.base_prefix))}
    paths = {form for folder in known for form in (str(folder), os.path.realpath(folder))} - {"/"}
    longest_first = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    text = re.sub(f"{_BEGINS}(?:{longest_first}){_ENDS}", "...", text)
    if user := re.escape(_home().name):  # As in /scratch/alice/data.
        text = re.sub(rf"(?<=\w/){user}{_ENDS}", "...", text)
    host = re.escape(socket.gethostname().partition(".")[0])  # As MPI's launchers print it.
    return re.sub(rf"(?<=\w@){host}\b[\w.-]*|(?<=\[){host}[\w.-]*(?=:\d)", "...", text)


def stored_path(path: Path, start: Path) -> str:
    """The way from `start` to a file, with ~ for each folder that is named as the user's home."""
    parts = Path(os.path.relpath(path, start)).parts
    return str(Path(*("~" if part == _home().name else part for part in parts)))


def real_path(stored: str, start: Path) -> Path:
    return start.joinpath(*(_home().name if part == "~" else part for part in Path(stored).parts))


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111  Path.home() raises where there is none.
