"""The exceptions that more than one layer raises or catches."""

from functools import cache
from importlib import import_module


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message gives the cause and the cure."""


def without_compiler(error: ImportError) -> BackendUnavailable:
    return BackendUnavailable(f"Numba does not work ({error}); mend that, or use backend='gmp'")


@cache
def require_compiler() -> None:
    """BackendUnavailable, unless Numba loads and is turned on."""
    try:
        import_module("rsa_kernels.jit")
    except ImportError as error:
        raise without_compiler(error) from error


class NotInvertible(ValueError):
    """Item `index` of a batch shares a factor with its modulus."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index

    def __str__(self) -> str:
        return f"item {self.index} has no inverse: it shares a factor with its modulus"
