"""Keeping two processes from writing one result."""

import contextlib
import fcntl
import itertools
import os
from pathlib import Path

from rsa_lab.experiments.store.places import Place, default_root
from rsa_lab.experiments.store.records import read_record

INTERACTIVE_RUN = "notebook"
_locked: set[Path] = set()


def try_lock(descriptor: int) -> bool:
    """Take a lock that lasts until the descriptor is closed; False if another process has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # Some cluster file systems have no locks.
    return True


def own_place(slug: str, notebook: str) -> Place:
    """By hand: the paper's folder, or a numbered one if another notebook or kernel has that."""
    base = notebook if notebook.startswith(slug) else slug  # As in "fadhil2014-Copy1".
    names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    places = (Place.of(default_root(), INTERACTIVE_RUN, name) for name in names)
    return next(p for p in places if not _belongs_to_another(p, notebook) and _lock(p))


def _belongs_to_another(place: Place, notebook: str) -> bool:
    with contextlib.suppress(ValueError, OSError):
        owner = read_record(place.record).get("notebook")
        return bool(notebook and owner and owner != notebook)
    return False


def _lock(place: Place) -> bool:
    """Hold the place for as long as this process lives."""
    path = place.results.with_name(f".{place.results.name}.lock")
    if path not in _locked or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        if not try_lock(descriptor):
            os.close(descriptor)
            return False
        _locked.add(path)
    return True
