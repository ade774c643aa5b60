"""Find large random primes: draw candidates, sieve them, and run Miller-Rabin on whole batches.

Candidates come in numbered streams of numbered blocks, each block a hash of its two numbers and a
secret. A search returns the first primes of each stream, so its answer does not depend on who
tests which block, or on how many are tested at a time.
"""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import gmpy2

from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.operations.primality import sieved, strong_tests
from rsa_lab.arithmetic.primitives import Power
from rsa_lab.arithmetic.ring import Backend

BLOCK_CANDIDATES = 32
_LEAST_BLOCKS_PER_THREAD = 4
"""About what it takes for the sieve's survivors to fill a vector's lanes."""


class Team(Protocol):
    """Processes that all make the same call and share its work. An MPI communicator is one."""

    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    def allgather(self, share: Any, /) -> list[Any]: ...


class _Alone:
    rank, size = 0, 1

    def allgather(self, share: Any, /) -> list[Any]:
        return [share]


ALONE: Team = _Alone()


def secret_for(seed: int | None, purpose: str) -> bytes:
    """What a search draws from: the OS's randomness, or a seed, kept apart from its other uses."""
    if seed is None:
        return os.urandom(32)
    return hashlib.sha256(f"{as_integer(seed, 'seed'):x} {purpose}".encode()).digest()


def draw(secret: bytes, label: str, count: int, span: int) -> list[Any]:
    """`count` numbers in [0, span), fixed by `secret` and `label`, with a bias under 2^-64."""
    width = span.bit_length() // 8 + 9
    data = hashlib.shake_256(secret + label.encode()).digest(count * width)
    bound, parse = gmpy2.mpz(span), gmpy2.mpz.from_bytes
    return [parse(data[at : at + width], "big") % bound for at in range(0, len(data), width)]


def primes_among(candidates: Sequence[int], backend: Backend) -> set[int]:
    """The primes among odd random numbers above 3: base 2 weeds out, random bases confirm.

    From 512 bits, 8 rounds leave an error under 2^-100 (Damgård, Landrock and Pomerance, 1993).
    Shorter numbers get 50 rounds, which reach that by the worst-case bound of 1/4 a round.
    """
    passed = strong_tests(candidates, [2] * len(candidates), backend)
    likely = [n for n, ok in zip(candidates, passed, strict=True) if ok]
    if not likely:
        return set()
    rounds = 8 if min(likely).bit_length() >= 512 else 50
    witnesses = [draw(b"", f"witnesses {n:x}", rounds, n - 3) for n in likely]
    bases = [int(a) + 2 for one_round in zip(*witnesses, strict=True) for a in one_round]
    passed = strong_tests(likely, bases, backend)
    return {n for i, n in enumerate(likely) if all(passed[i :: len(likely)])}


@dataclass(frozen=True, repr=False)
class PrimeSearch:
    """A search for primes p in [low, high] with p - 1 coprime to e.

    The range must be rich in primes, and lie above 2^32 so that the sieve removes none.
    """

    low: int
    high: int
    e: int
    secret: bytes

    def job(self, primes: int) -> Job:
        """The exponentiations that this many primes are expected to cost."""
        bits = self.high.bit_length()
        tests = primes * (8 + bits // 26)
        return Job(Power, bits, tests, bits, tests)

    def first_primes(
        self, streams: int, each: int, backend: Backend, team: Team = ALONE
    ) -> list[list[int]]:
        """The first `each` distinct primes of every stream. All streams share each batch."""
        found: list[list[int]] = [[] for _ in range(streams)]
        next_block = 0
        while short := [stream for stream in range(streams) if len(found[stream]) < each]:
            depth = self._blocks_per_round(len(short), backend, team)
            blocks = [(stream, next_block + i) for stream in short for i in range(depth)]
            shares = team.allgather(self._scan(blocks[team.rank :: team.size], backend))
            for stream, _, _, prime in sorted(hit for share in shares for hit in share):
                if prime not in found[stream]:
                    found[stream].append(prime)
            next_block += depth
        return [primes[:each] for primes in found]

    def _blocks_per_round(self, streams: int, backend: Backend, team: Team) -> int:
        """Enough to keep every thread of the team busy; more would be tested in vain."""
        threads = sum(team.allgather(backend.threads))
        return math.ceil(_LEAST_BLOCKS_PER_THREAD * threads / streams)

    def _scan(
        self, blocks: Sequence[tuple[int, int]], backend: Backend
    ) -> list[tuple[int, int, int, int]]:
        """(stream, block, place, prime) for each prime in these blocks."""
        survivors = [
            (stream, block, place, n)
            for stream, block in blocks
            for place, n in enumerate(self._survivors(stream, block))
        ]
        primes = primes_among([n for *_, n in survivors], backend)
        return [survivor for survivor in survivors if survivor[-1] in primes]

    def _survivors(self, stream: int, block: int) -> list[int]:
        first = self.low | 1
        steps = draw(self.secret, f"{stream} {block}", BLOCK_CANDIDATES, (self.high - first) // 2)
        candidates = sieved([first + 2 * step for step in steps], self.high.bit_length())
        return [n for n in candidates if math.gcd(n - 1, self.e) == 1]
