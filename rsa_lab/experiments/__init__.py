"""What a notebook needs to measure a paper. docs/adding-a-paper.md is the guide."""

from rsa_lab.experiments.measure.answers import exceeds
from rsa_lab.experiments.measure.columns import stack
from rsa_lab.experiments.measure.implementations import (
    on_cpu,
    on_function,
    on_gmp,
    on_gpu,
    on_textbook,
)
from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.experiments.measure.timing import EmptyCell, Timed, Trial
from rsa_lab.experiments.measure.verdicts import (
    contradicted,
    inconclusive,
    not_testable,
    reproduced,
    reproduced_if,
)
from rsa_lab.experiments.present.plots import Plot
from rsa_lab.experiments.start import start_run

__all__ = [
    "EmptyCell",
    "Plot",
    "Timed",
    "Trial",
    "contradicted",
    "exceeds",
    "inconclusive",
    "not_testable",
    "on_cpu",
    "on_function",
    "on_gmp",
    "on_gpu",
    "on_textbook",
    "reproduced",
    "reproduced_if",
    "seeded_key",
    "stack",
    "start_run",
]
