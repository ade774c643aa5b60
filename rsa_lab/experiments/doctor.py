"""`rsa-lab doctor`: what this machine can run, found by running it."""

from collections.abc import Callable, Iterable

from rsa_kernels.cache import cache_folder
from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.modular import powmod
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.world import describe_mpi
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.implementations import Implementation
from rsa_lab.experiments.machine import default_profile, describe_code, describe_machine
from rsa_lab.experiments.timing import WrongResult


def _try_backend(name: str) -> str:
    bases, modulus = list(range(2, 18)), 2**1024 - 105
    backend = Implementation(name, threads=1, knobs={}).backend()
    if powmod(bases, 65537, modulus, backend=backend) != [pow(x, 65537, modulus) for x in bases]:
        raise WrongResult(f"back end {name} gave a wrong result")
    return "works"


def _try_cuda() -> str:
    card = find_card()
    major, minor = card.compute_capability
    memory = f"{card.memory_bytes / 2**30:.0f} GB"
    return f"{_try_backend('cuda')}: {card.name}, compute capability {major}.{minor}, {memory}"


_OPTIONAL: dict[str, Callable[[], str]] = {
    "cuda": _try_cuda,
    "mpi": lambda: f"works: {describe_mpi()}",
}
_ABSENT = (BackendUnavailable, ClusterError)


def require(names: Iterable[str]) -> None:
    """Raise BackendUnavailable unless each of "cuda" and "mpi" that is named really works."""
    for name in names:
        if name not in _OPTIONAL:
            raise ValueError(f"cannot require {name!r}: choose from {', '.join(_OPTIONAL)}")
        try:
            _OPTIONAL[name]()
        except _ABSENT as error:
            raise BackendUnavailable(f"{name} is required, but: {error}") from None


def doctor() -> int:
    """Print a line for each part. The status is 1 if one is broken; a missing GPU or MPI is not."""
    machine = describe_machine()
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    _print("rsa-lab", f"{describe_code()['version']} on {machine['system']}")
    _print("machine", f"{machine['cpu']}, {machine['cores']} cores, {machine['memory_gb']} GB")
    _print("packages", packages)
    _print("peers", f"{machine['gmp']}, {machine['openssl']}")
    _print("cache", cache_folder() or "none can be written; set RSA_LAB_CACHE to a folder that can")
    status = 0
    for name in ("gmp", "textbook", "cpu", *_OPTIONAL):
        try:
            _print(name, _OPTIONAL[name]() if name in _OPTIONAL else _try_backend(name))
        except _ABSENT as error:
            _print(name, f"unavailable: {error}")
        except Exception as error:  # Whatever is wrong, the other parts deserve their lines.
            _print(name, f"BROKEN: {type(error).__name__}: {error}")
            status = 1
    _print("profile", f"{default_profile()} by default")
    return status


def _print(name: str, finding: object) -> None:
    print(f"{name:9} {finding}", flush=True)
