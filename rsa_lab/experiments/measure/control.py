"""A fixed job on GMP, which shows how many cores the machine gives, and how steady it is."""

import statistics
import threading
import time
from collections.abc import Sequence

import gmpy2

_STRETCH = 5
_MODULUS = gmpy2.mpz(3) ** 969  # 1536 bits: about a millisecond for each power.
_POWERS = 5


def control_seconds(threads: int = 1, powers: int = _POWERS) -> float:
    """The time in which each of so many threads does the job. They share nothing, not the GIL."""
    ready, spans = threading.Barrier(threads), []

    def job() -> None:
        ready.wait()
        start = time.perf_counter()
        gmpy2.powmod_base_list([5] * powers, _MODULUS - 2, _MODULUS)
        spans.append((start, time.perf_counter()))

    others = [threading.Thread(target=job, daemon=True) for _ in range(threads - 1)]
    try:
        for thread in others:
            thread.start()
        job()
    except BaseException:
        ready.abort()
        raise
    for thread in others:
        thread.join()
    return max(end for _, end in spans) - min(start for start, _ in spans)


def cores_given(threads: int) -> float:
    """How many cores' worth of work so many threads get done just now.

    The work is weighed by the CPU's clock. By the wall's, half a core each would look like plenty.
    """
    powers = _POWERS + threads // 2  # Threads wake one by one, which must not count for much.
    start = time.thread_time()
    control_seconds(1, powers)
    work = time.thread_time() - start
    return threads * work / control_seconds(threads, powers)


def drift_of(seconds: Sequence[float]) -> float | None:
    """How much slower the slow stretches were than the fast ones, less a tenth at either end.

    A stretch is the mean of a few timings in a row. Briefer changes show in each cell's rounds.
    """
    if len(seconds) < 2 or min(seconds) <= 0:
        return None
    length = min(_STRETCH, len(seconds) // 2)
    means = [statistics.fmean(seconds[at : at + length]) for at in range(len(seconds) - length + 1)]
    fast, *_, slow = statistics.quantiles(means, n=10, method="inclusive")
    return slow / fast - 1
