"""Timed work for ranks. Each is timed on the master without start-up, and checked afterwards.

Every rank imports this module, which is why it is not among the experiments with their plotting.
"""

import random
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

import gmpy2
import numpy as np

from rsa_lab.arithmetic.choice import choose_backend
from rsa_lab.arithmetic.gmp.tuning import tune_gmp
from rsa_lab.arithmetic.textbook.word import MAX_WORD_BITS, word_powers
from rsa_lab.cluster.files import FileJob, on_ranks
from rsa_lab.cluster.team import Phases, Team
from rsa_lab.cluster.world import World
from rsa_lab.schemes.keys.generation import generate_keys
from rsa_lab.schemes.rsa import PrivateKey, decryption, encryption

SAMPLED_BLOCKS = 256


@lru_cache(maxsize=8)
def seeded_text(size: int, seed: int) -> bytes:
    """`size` printable ASCII characters."""
    return np.random.default_rng(seed).integers(32, 127, size, np.uint8).tobytes()


def block_widths(key: PrivateKey) -> tuple[int, int]:
    """The bytes in a block of raw plaintext, which must stay below n, and of its ciphertext."""
    if key.n < 256:
        raise ValueError(f"a modulus of {key.n} cannot hold a byte")
    return (key.n.bit_length() - 1) // 8, encryption(key).width


def round_trip(
    team: Team, key: PrivateKey, size: int, seed: int, backend: str
) -> tuple[bool, Phases]:
    """Share out the raw encryption of a text and then its decryption, on one thread a rank.

    Gives whether both were right, and the time of each phase of both together.
    """
    plain, sealed = block_widths(key)
    encrypt, decrypt = _raw_ciphers(key, size // team.size // plain, backend)
    _warm_up(team, lambda: decrypt(encrypt(bytes(plain))))
    text = b"" if team.rank else seeded_text(size, seed) + bytes(-size % plain)
    team.barrier()
    ciphertext, there = team.share(encrypt, text, plain)
    result, back = team.share(decrypt, ciphertext, sealed)
    correct = result == text and _samples_agree(key, text, ciphertext)
    return correct, Phases(*(a + b for a, b in zip(there, back, strict=True)))


def key_generation(
    team: Team, count: int, bits: int, seed: int, backend: str
) -> tuple[list[int], float]:
    """The moduli of seeded keys whose search for primes is shared, and the seconds it took."""
    _warm_up(team, lambda: _warm_search(backend))
    team.barrier()
    start = time.perf_counter()
    keys = generate_keys(count, bits, seed=seed, backend=backend, threads=1, team=team)
    return [key.n for key in keys], time.perf_counter() - start


def file_decryption_seconds(
    key: PrivateKey, rank_counts: Sequence[int], *, size: int, repeats: int, backend: str = "cpu"
) -> dict[int, list[float]]:
    """Interleaved times of decrypting an encrypted file of `size` bytes, on one thread a rank."""
    seconds: dict[int, list[float]] = {ranks: [] for ranks in rank_counts}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        worlds = list(map(stack.enter_context(World(max(rank_counts))).part, rank_counts))
        for name, length, rounds in [("warm", 1 << 14, 1), ("timed", size, repeats)]:
            text, plain, sealed = seeded_text(length, 0), folder / name, folder / f"{name}.rsa"
            plain.write_bytes(text)
            FileJob(key.public_key, plain, backend).run(sealed)
            for world in worlds * rounds:
                plain.unlink()
                taken = world.run(_timed_file, FileJob(key, sealed, backend, 1), length, plain)
                if plain.read_bytes() != text:
                    raise ArithmeticError("the ranks computed a wrong result")
                seconds[world.ranks] += [taken] if name == "timed" else []
    return seconds


def _timed_file(team: Team, job: FileJob, size: int, target: Path) -> float:
    tune_gmp()
    team.barrier()
    start = time.perf_counter()
    on_ranks(team, job, size, target)
    return time.perf_counter() - start


def _raw_ciphers(key: PrivateKey, count: int, backend: str) -> list[Callable[[bytes], bytes]]:
    plain, sealed = block_widths(key)
    if key.n.bit_length() <= MAX_WORD_BITS:
        return [
            lambda data: word_powers(data, plain, sealed, key.e, key.n),
            lambda data: word_powers(data, sealed, plain, key.d, key.n),
        ]
    return [
        partial(
            power.of_bytes,
            width=a,
            out_width=b,
            backend=choose_backend(backend, 1, power.job(count)),
        )
        for power, a, b in [(encryption(key), plain, sealed), (decryption(key), sealed, plain)]
    ]


def _warm_up(team: Team, work: Callable[[], object]) -> None:
    """The master goes first, so that it alone compiles and the others load from its cache."""
    tune_gmp()
    if team.rank == 0:
        work()
    team.broadcast(None, idle=True)
    work()


@lru_cache
def _warm_search(backend: str) -> None:
    generate_keys(1, 256, seed=0, backend=backend, threads=1)


def _samples_agree(key: PrivateKey, text: bytes, ciphertext: bytes) -> bool:
    plain, sealed = block_widths(key)
    count = len(text) // plain
    return all(
        gmpy2.powmod(int.from_bytes(text[i * plain : (i + 1) * plain]), key.e, key.n)
        == int.from_bytes(ciphertext[i * sealed : (i + 1) * sealed])
        for i in random.Random(0).sample(range(count), min(count, SAMPLED_BLOCKS))
    )
