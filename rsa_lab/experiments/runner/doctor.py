"""`rsa-lab doctor`: what this machine can run, found by running it."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from rsa_kernels.cache import cache_folder
from rsa_lab.arithmetic.cuda import find_card, select_card
from rsa_lab.arithmetic.cuda.runtime.driver import call
from rsa_lab.arithmetic.cuda.summary import describe_choice
from rsa_lab.arithmetic.operations.modular import powmod
from rsa_lab.cluster import messages
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.world import describe_mpi
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.machine import default_profile, describe_code, describe_machine
from rsa_lab.experiments.measure.timing import WrongResult
from rsa_lab.resources import default_threads

_ABSENT = (BackendUnavailable, ClusterError)


def require(names: Iterable[str]) -> None:
    """Raise BackendUnavailable unless each of "cuda" and "mpi" that is named really works."""
    checks: dict[str, Callable[[], str]] = {"cuda": partial(_try_card, 0), "mpi": _try_ranks}
    names = list(names)
    if unknown := [name for name in names if name not in checks]:
        raise ValueError(f"cannot require {unknown[0]!r}: choose from {', '.join(checks)}")
    for name in names:
        try:
            checks[name]()
        except _ABSENT as error:
            raise BackendUnavailable(f"{name} is required, but: {error}") from None


def doctor() -> int:
    """Print a line for each part. The status is 1 if one is broken; a missing GPU or MPI is not."""
    machine = describe_machine()
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    _print("rsa-lab", f"{describe_code()['version']} on {machine['system']}")
    _print("machine", "{cpu}, {cpu_family}, {vector_unit}".format_map(machine))
    _print("usable", "{cores} CPUs on {physical_cores} cores, {memory_gb} GB".format_map(machine))
    if (threads := default_threads()) < machine["cores"]:
        _print("threads", f"{threads} by default, as OMP_NUM_THREADS or NUMBA_NUM_THREADS asks")
    _print("packages", packages)
    _print("peers", f"{machine['gmp']}, {machine['openssl']}")
    _print("cache", cache_folder() or "none can be written; set RSA_LAB_CACHE to a folder that can")
    status = 0
    for name, check in _checks():
        try:
            _print(name, check())
        except _ABSENT as error:
            _print(name, f"unavailable: {error}")
        except Exception as error:  # Whatever is wrong, the other parts deserve their lines.
            _print(name, f"BROKEN: {type(error).__name__}: {error}")
            status = 1
    _print("profile", f"{default_profile()} by default")
    return status


def _checks() -> Iterator[tuple[str, Callable[[], str]]]:
    for name in ("gmp", "textbook", "cpu"):
        yield name, partial(_try_backend, name)
    for number in range(_visible_cards() or 1):
        yield f"cuda:{number}" if number else "cuda", partial(_try_card, number, explain=True)
    yield "mpi", _try_ranks


def _try_backend(name: str) -> str:
    bases, modulus = list(range(2, 18)), 2**1024 - 105
    backend = Implementation(name, threads=1, knobs={}).backend()
    if powmod(bases, 65537, modulus, backend=backend) != [pow(x, 65537, modulus) for x in bases]:
        raise WrongResult(f"back end {name} gave a wrong result")
    return "works"


def _try_ranks() -> str:
    return f"works: {describe_mpi()}"


def _visible_cards() -> int:
    try:
        call("cuInit", 0)
        return int(call("cuDeviceGetCount"))
    except BackendUnavailable:
        return 0


def _try_card(number: int, explain: bool = False) -> str:
    """Run a kernel in a process of its own, since a card may admit only one until it ends.

    To `explain` which kernel exponentiates, the card may have to race them first.
    """
    if not _visible_cards():
        find_card()  # Which names the cause, at no cost.
    program = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _report_on_card"
    child = subprocess.run(
        [sys.executable, "-c", f"{program}; _report_on_card({number}, {explain})"],
        capture_output=True,
    )
    finding = messages.decode(b"".join(child.stdout.splitlines(keepends=True)[-1:]))
    if isinstance(finding, str):
        return finding
    last_words = "".join(child.stderr.decode(errors="replace").strip().splitlines()[-1:])
    raise finding or RuntimeError(
        f"the process that tried card {number} ended with status {child.returncode}; check the "
        f"card with nvidia-smi, and reinstall with `make setup`; it last said: {last_words}"
    )


def _report_on_card(number: int, explain: bool) -> None:
    finding: str | Exception
    try:
        select_card(number)
        card = find_card()
        major, minor = card.compute_capability
        memory = f"{card.memory_bytes / 2**30:.0f} GB"
        finding = (
            f"{_try_backend('cuda')}: {card.name}, compute capability {major}.{minor}, {memory}"
        )
        if explain:
            finding += f"; {describe_choice(2048)}"
    except Exception as error:
        finding = error
    print(messages.encode(finding).decode(), end="", flush=True)


def _print(name: str, finding: object) -> None:
    print(f"{name:9} {finding}", flush=True)
