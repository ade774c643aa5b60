"""The `cuda` back end. Importing it loads neither Numba nor any CUDA library."""

from rsa_lab.arithmetic.cuda.backend import CudaBackend
from rsa_lab.arithmetic.cuda.costs import (
    measure_multiply_rate,
    multiply_ceiling,
    power_ceiling,
)
from rsa_lab.arithmetic.cuda.runtime.card import Card, find_card, select_card
from rsa_lab.arithmetic.cuda.selfcheck import SelfCheckFailed

__all__ = [
    "Card",
    "CudaBackend",
    "SelfCheckFailed",
    "find_card",
    "measure_multiply_rate",
    "multiply_ceiling",
    "power_ceiling",
    "select_card",
]
