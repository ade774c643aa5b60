"""What a notebook needs to measure a paper. docs/adding-a-paper.md is the guide."""

from rsa_lab.experiments.claims import contradicted, not_testable, reproduced, reproduced_if
from rsa_lab.experiments.columns import stack
from rsa_lab.experiments.implementations import on_cpu, on_gmp, on_gpu, on_textbook
from rsa_lab.experiments.keys import seeded_key
from rsa_lab.experiments.plots import Plot
from rsa_lab.experiments.run import start_run
from rsa_lab.experiments.timing import EmptyCell, Timed, Trial

__all__ = [
    "EmptyCell",
    "Plot",
    "Timed",
    "Trial",
    "contradicted",
    "not_testable",
    "on_cpu",
    "on_gmp",
    "on_gpu",
    "on_textbook",
    "reproduced",
    "reproduced_if",
    "seeded_key",
    "stack",
    "start_run",
]
