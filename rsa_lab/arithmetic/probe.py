"""Measure a method's rates, once for each kind of hardware, and keep them in the cache."""

import hashlib
import os
import random
import time
from dataclasses import replace
from functools import cache
from timeit import repeat

from rsa_kernels.cache import read_entry, write_entry
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.method import MethodClass
from rsa_lab.arithmetic.primitives import Power, Product
from rsa_lab.arithmetic.rates import Rate
from rsa_lab.arithmetic.ring import Backend, Choice, forget_estimates

REPAID_SECONDS = 2.0
"""A probe takes about a tenth of this."""
_MOST_CHANGE = 30

_settled: set[Rate] = set()


def settle_rates(choice: Choice, job_seconds: float) -> bool:
    """Take the chosen method's rates from the cache, or measure them if the job ahead repays that.

    Returns whether any changed.
    """
    method, backend, changed = choice.method, choice.backend, False
    if method is None:
        return False
    for rate in method.rates:
        if rate in _settled:
            continue
        hardware = os.environ.get("RSA_LAB_RATES") != "default" and backend.unfamiliar_hardware()
        if hardware and rate.probe:
            entry = "rates", hashlib.sha256(repr((hardware, rate)).encode()).hexdigest()[:32]
            if stored := _stored(*entry):
                rate.value = float(stored)
            elif job_seconds >= REPAID_SECONDS:
                _fit(rate, rate.probe, replace(backend, threads=1), method)
                write_entry(repr(rate.value).encode(), *entry)
            else:
                continue
            forget_estimates()
            changed = True
        _settled.add(rate)
    return changed


_stored = cache(read_entry)


def _fit(rate: Rate, job: Job, backend: Backend, method: MethodClass) -> None:
    """An estimate is linear in each rate, so two points give the rate that matches a timing."""
    measured, default = _time(job, backend, method), rate.value
    estimate = method.seconds(job, backend)
    try:
        rate.value = 2 * default  # Not 0, since another thread or a forked child may see it.
        slope = method.seconds(job, backend) - estimate
    finally:
        rate.value = default
    change = 1 + (measured - estimate) / slope if slope > 0 else 1.0
    rate.value = default * min(max(change, 1 / _MOST_CHANGE), _MOST_CHANGE)


def _time(job: Job, backend: Backend, method: MethodClass) -> float:
    """The best of four, from ints to ints. The first may load the kernels."""
    source, top = random.Random(0), 1 << job.bits - 1
    values = [source.getrandbits(job.bits - 1) for _ in range(job.items)]
    exponent = source.getrandbits(job.exponent_bits) | 1 << job.exponent_bits >> 1

    def run() -> object:
        if job.primitive is Product and issubclass(method, Product):
            return method.product(backend, values, values[::-1])
        ring = backend.make_ring([top | values[0] | 1], "auto")
        ring.pin(method)
        bases = ring.from_ints(values)
        if job.primitive is Power:
            return ring.to_ints(ring.power(bases, [exponent]))
        return ring.to_ints(ring.multiply(bases, ring.from_ints(values)))

    return min(repeat(run, timer=time.perf_counter, repeat=4, number=1))
