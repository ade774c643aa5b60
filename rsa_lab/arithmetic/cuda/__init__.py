"""The `cuda` back end. Importing it loads neither Numba nor any CUDA library."""

from rsa_lab.arithmetic.cuda.backend import CudaBackend
from rsa_lab.arithmetic.cuda.card import Card, find_card, select_card
from rsa_lab.arithmetic.cuda.selfcheck import SelfCheckFailed
from rsa_lab.arithmetic.cuda.speed import (
    estimate_seconds,
    measure_multiply_rate,
    multiply_ceiling,
    power_ceiling,
    startup_seconds,
)

__all__ = [
    "Card",
    "CudaBackend",
    "SelfCheckFailed",
    "estimate_seconds",
    "find_card",
    "measure_multiply_rate",
    "multiply_ceiling",
    "power_ceiling",
    "select_card",
    "startup_seconds",
]
