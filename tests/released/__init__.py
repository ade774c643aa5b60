"""Release 0.1.0 as its users have it: its list of public names, and its notebooks unchanged."""

import pkgutil
import zipfile
from pathlib import Path

from rsa_lab.experiments.bench.comparison import Comparison
from rsa_lab.experiments.measure.columns import Column
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.run import Run

RELEASED_LINES = Path(__file__).with_name("public_api.txt").read_text().splitlines()
RETURNED = [Column, Comparison, Implementation, Run, Sweep]
"""Classes that users meet only as results, so that their methods count and their makers do not."""


def resolve(name):
    """What a listed name, such as "Run.claim" or "rsa_lab.powmod", stands for today."""
    modules = {kind.__name__: f"{kind.__module__}:" for kind in RETURNED}
    return pkgutil.resolve_name(modules.get(name.partition(".")[0], "") + name)


def released_notebooks(folder):
    """Unpack them into a folder, and give their paths."""
    with zipfile.ZipFile(Path(__file__).with_name("notebooks.zip")) as archive:
        archive.extractall(folder)
    return sorted(folder.rglob("*.ipynb"))
