"""What the lessons import. Students keep copies of them, so these names and their uses stay."""

from rsa_lab.experiments.runner.doctor import doctor as _doctor
from rsa_lab.experiments.teaching import gpu, pictures, tuning
from rsa_lab.experiments.teaching.bare_gates import unguarded
from rsa_lab.experiments.teaching.checking import check
from rsa_lab.experiments.teaching.controls import explore
from rsa_lab.experiments.teaching.ladder import Ladder, multiplies
from rsa_lab.experiments.teaching.racing import race

__all__ = [
    "Ladder",
    "check",
    "explore",
    "gpu",
    "multiplies",
    "pictures",
    "race",
    "this_machine",
    "tuning",
    "unguarded",
]


def this_machine() -> None:
    """Try each back end and MPI, and print what works here, as `rsa-lab doctor` does."""
    _doctor()
