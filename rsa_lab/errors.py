"""The exceptions that more than one layer raises or catches."""

from functools import cache

from rsa_kernels.loading import load, load_all


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message gives the cause and the cure."""


def without_compiler(error: ImportError) -> BackendUnavailable:
    return BackendUnavailable(f"Numba does not work ({error}); mend that, or use backend='gmp'")


@cache
def require_compiler(*packages: str) -> None:
    """Load Numba and the modules of these packages; BackendUnavailable if it is broken or off."""
    try:
        load("rsa_kernels.jit")
        load_all(*packages)
    except ImportError as error:
        raise without_compiler(error) from error


class NotInvertible(ValueError):
    """Item `index` of a batch shares a factor with its modulus."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index

    def __str__(self) -> str:
        return f"item {self.index} has no inverse: it shares a factor with its modulus"
