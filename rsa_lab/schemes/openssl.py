"""Under "auto", OpenSSL takes the padded operations on batches too small for our kernels to win.

It is reached through `cryptography`. It blinds, checks its results and runs in constant time.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import iadd
from typing import Any, NamedTuple, TypeVar

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa

from rsa_lab.arithmetic.choice import as_chosen, thread_count
from rsa_lab.arithmetic.gmp import costs as gmp
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.ring import Backend, Choice
from rsa_lab.arithmetic.threads import in_pieces

T = TypeVar("T")

HASHES = {
    kind.name: kind()
    for kind in (hashes.SHA1, hashes.SHA224, hashes.SHA256, hashes.SHA384, hashes.SHA512)
}
"""Those that `cryptography` takes with every padding."""

_SHARE_OF_GMP = {True: 0.75, False: 1.1}
"""OpenSSL's time for a secret job, and for a public one, over GMP's for its powers."""
_PADDING_SECONDS = {True: 4e-4, False: 8e-5}
"""What a batch of ours takes for its padding and blinding, however few its items."""


class Twin:
    """A key's twin in OpenSSL, if it is of the usual kind: of two primes, and with a short e.

    Under a long e, d may be short, and OpenSSL's time would show that.
    """

    def __init__(self, n: int, e: int, d: int = 0, primes: Sequence[int] = ()) -> None:
        self._numbers = n, e, d, primes
        public = 1024 <= n.bit_length() <= 16_384 and n & e & 1 and 3 <= e < 2**32
        self.exists = bool(public and (not d or (d < n and len(primes) == 2)))
        self._made: tuple[int, Any] = 0, None

    def __reduce__(self) -> tuple[object, ...]:
        return Twin, self._numbers

    def key(self) -> Any:
        """A forked child makes its own, so as to share neither blinding factors nor locks."""
        process, key = self._made
        if process != os.getpid():
            n, e, d, primes = self._numbers
            key = private_key(n, e, d, primes) if d else rsa.RSAPublicNumbers(e, n).public_key()
            self._made = os.getpid(), key
        return key


def private_key(n: int, e: int, d: int, primes: Sequence[int]) -> rsa.RSAPrivateKey:
    """A key of two primes, without OpenSSL's second test of them, which can take a minute."""
    p, q = sorted(primes, reverse=True)
    crt = d % (p - 1), d % (q - 1), pow(q, -1, p)
    numbers = rsa.RSAPrivateNumbers(p, q, d, *crt, rsa.RSAPublicNumbers(e, n))
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


class Options(NamedTuple):
    """The `backend=` and `threads=` of a call, and the key's twin."""

    backend: str | Backend
    threads: int | None
    twin: Twin

    def run(
        self,
        count: int,
        job_of: Callable[[int], Job],
        ours: Callable[[Choice], list[T]],
        theirs: Callable[[Any, int], T] | None,
    ) -> list[T]:
        """ours(the choice), or else theirs(OpenSSL's key, i) for each i below `count`."""
        backend, threads, twin = self
        if not (backend == "auto" and theirs and twin.exists):
            return as_chosen(backend, threads, job_of(count), ours)
        cores = thread_count(threads) if count > 1 or threads is not None else 1
        if count == 1:
            return [theirs(twin.key(), 0)]
        job = job_of(count)
        each = _SHARE_OF_GMP[job.secret] * gmp.seconds(job, 1) / max(count, 1)
        workers = cores if job.secret else 1  # A public operation does not repay a thread.
        margin = each * -(-count // workers) - _PADDING_SECONDS[job.secret]

        def share(start: int, stop: int) -> Any:
            return list(map(partial(theirs, twin.key()), range(start, stop)))

        def by_openssl() -> Any:
            return reduce(iadd, in_pieces(share, count, threads=workers, seconds_each=each), [])

        def by_either(chosen: Choice) -> Any:
            return ours(chosen) if chosen.seconds < margin else by_openssl()

        results: list[T] = as_chosen(backend, cores, job, by_either) if margin > 0 else by_openssl()
        return results
