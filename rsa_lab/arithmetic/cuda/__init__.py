"""The `cuda` back end. Importing it loads neither Numba nor any CUDA library."""

from rsa_lab.arithmetic.cuda.backend import CudaBackend
from rsa_lab.arithmetic.cuda.card import Card, find_card, select_card

__all__ = ["Card", "CudaBackend", "find_card", "select_card"]
