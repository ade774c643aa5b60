"""Seeded keys for experiments, kept on disk because the long ones take minutes to find."""

import contextlib
from functools import cache
from importlib.metadata import version

from rsa_kernels.cache import cache_folder
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.experiments.store.json_files import read_json, write_json
from rsa_lab.schemes.keys.generation import generate_key
from rsa_lab.schemes.rsa import PrivateKey


@cache
def seeded_key(bits: int, seed: int, *, e: int = 65537, prime_count: int = 2) -> PrivateKey:
    """`generate_key` with a seed, remembered between runs. Anyone can make the same key."""
    seed = as_integer(seed, "seed")  # With None the key would be a secret one, and stored.
    folder = cache_folder("keys", version("rsa-lab"))
    path = folder and folder / f"{bits}-{seed}-{e}-{prime_count}.json"
    if path:
        with contextlib.suppress(OSError, ValueError, KeyError):  # Absent or damaged: make it anew.
            if "edited" not in (stored := read_json(path)):
                n, d, *primes = (int(text, 16) for text in stored["numbers"])
                return PrivateKey(n, e, d, tuple(primes))
    key = generate_key(bits, e=e, prime_count=prime_count, seed=seed)
    if path:
        with contextlib.suppress(OSError):
            write_json(path, {"numbers": [hex(x) for x in (key.n, key.d, *key.primes)]})
    return key
