"""`rsa-lab compile`: fill the kernel cache now, so that no later call waits for the compiler."""

import time
from collections.abc import Callable
from typing import Any

import rsa_lab
from rsa_kernels.cpu.machine.unit import STRAIGHT_SPREAD_BITS
from rsa_lab.arithmetic.limbs import load_converters
from rsa_lab.errors import require_compiler

_PRIME = 2**521 - 1


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("compile", help="compile the kernels for this machine, once")
    parser.set_defaults(command=_compile)


def _exponentiation(backend: str) -> None:
    key = rsa_lab.generate_key(2048, seed=1, backend="gmp")
    for count in 1, 100:
        blocks = key.public_key.encrypt_raw(range(count), backend=backend)
        key.decrypt_raw(blocks, backend=backend)
        key.sign([b""] * count, backend=backend)
        rsa_lab.powmod(blocks, 65537, key.n + 1, backend=backend)
    for bits in STRAIGHT_SPREAD_BITS:
        rsa_lab.powmod(2, key.d, 2**bits - 1, backend=backend)
    for bits in *range(160, 560, 40), 768, 4096, 8192:  # Each has its own product on some back end.
        rsa_lab.powmod(range(100), 65537, 2**bits - 1, backend=backend)
    rsa_lab.powmod(range(100), 65537, 2**4096 - 2, backend=backend)


def _arrays(backend: str) -> None:
    for count in 99, 20_000:  # Short arrays have kernels of their own.
        x = rsa_lab.Residues(range(1, count + 1), _PRIME, backend)
        ((x * x - x + 1) / x).multi_power(range(count))


def _long_products(backend: str) -> None:
    rsa_lab.multiply(2**200_000, 3**100_000, backend=backend)
    public, secret = rsa_lab.fhe.generate_keys(64, seed=1, backend=backend)
    secret.decrypt(public.recrypt(public.encrypt(1)))


_FAMILIES: dict[str, Callable[[str], None]] = {
    "exponentiation": _exponentiation,
    "Residues": _arrays,
    "long products": _long_products,
}


def _compile(_: Any) -> None:
    require_compiler()
    load_converters()
    for backend in "cpu", "textbook", "cuda":
        for family, use in _FAMILIES.items():
            start = time.perf_counter()
            try:
                use(backend)
            except rsa_lab.BackendUnavailable as error:
                if backend != "cuda":
                    raise
                print(f"cuda: skipped: {error}")
                break
            print(
                f"{backend}: {family} ready after {time.perf_counter() - start:.0f} s", flush=True
            )
