"""Big-integer batch arithmetic on CPU and GPU, and the cryptosystems of five papers on top of it.

This is a laboratory, which nobody has audited: protect nothing with it.
"""

from typing import TYPE_CHECKING, Any

import numpy.ma  # noqa: F401  Or NumPy would import it in mid-call, within reach of Ctrl-C.

from rsa_kernels import loading
from rsa_lab import fhe, pmkrsa
from rsa_lab.arithmetic.operations.modular import mulmod, powmod
from rsa_lab.arithmetic.operations.primality import is_prime
from rsa_lab.arithmetic.operations.products import multiply
from rsa_lab.arithmetic.operations.user_limbs import from_limbs, to_limbs
from rsa_lab.arithmetic.residues import Residues
from rsa_lab.errors import BackendUnavailable
from rsa_lab.schemes.keys.generation import generate_key
from rsa_lab.schemes.keys.reading import load_key
from rsa_lab.schemes.rsa import PrivateKey, PublicKey

if TYPE_CHECKING:
    from rsa_lab.experiments.bench.comparison import compare
    from rsa_lab.experiments.present.saved import load_run

__all__ = [
    "BackendUnavailable",
    "PrivateKey",
    "PublicKey",
    "Residues",
    "compare",
    "fhe",
    "from_limbs",
    "generate_key",
    "is_prime",
    "load_key",
    "load_run",
    "mulmod",
    "multiply",
    "pmkrsa",
    "powmod",
    "to_limbs",
]

# These need pandas and matplotlib, so they are loaded on first use.
_LAZY = {
    "compare": "rsa_lab.experiments.bench.comparison",
    "load_run": "rsa_lab.experiments.present.saved",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rsa_lab' has no attribute {name!r}")
    return getattr(loading.load(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
