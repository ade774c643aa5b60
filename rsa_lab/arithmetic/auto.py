"""What `backend="auto"` picks: the back end with the least estimated time for a job.

GMP is always ready, whereas our kernels take about a second to load, and longer to compile the
first time on a machine. So jobs go to GMP until together they have cost that second. Whatever the
caller does next, waiting has then cost at most twice what foresight would have.
"""

import math
import sys
from collections import defaultdict

from rsa_kernels.cpu.unit import best_unit, has_fused_multiply_add
from rsa_lab.arithmetic import cuda, gmp, lane_costs
from rsa_lab.arithmetic.huge import costs as huge_costs
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.ring import MAX_POWER_BITS

LOAD_SECONDS = 1.0
CALL_SECONDS = 3e-5
"""What a call to our kernels costs before any arithmetic, beyond one to GMP."""

_seconds_on_gmp: defaultdict[str, float] = defaultdict(float)
"""For each family of kernels, the time that its jobs have spent on GMP while it was not loaded."""


def fastest(job: Job, threads: int) -> str:
    """The name of the back end to use."""
    best, seconds = "gmp", gmp_seconds(job, threads)
    if seconds < CALL_SECONDS:
        return best
    kernels = "rsa_kernels.cpu." + ("ntt.digits" if job.bits > MAX_POWER_BITS else "power")
    if kernels not in sys.modules:
        _seconds_on_gmp[kernels] += seconds
        if _seconds_on_gmp[kernels] < LOAD_SECONDS:
            return best
    if (on_cpu := cpu_seconds(job, threads)) < seconds:
        best, seconds = "cpu", on_cpu
    # Asking for the GPU's estimate starts its driver, so only a long enough job does that.
    if seconds > cuda.startup_seconds() and cuda.estimate_seconds(job) < seconds:
        best = "cuda"
    return best


def gmp_seconds(job: Job, threads: int) -> float:
    if job.exponent_bits:
        each = 2e-7 + (1.1 * job.exponent_bits + 3) * gmp.product_seconds(job.bits)
        return each * -(-job.count // threads)
    if job.bits <= MAX_POWER_BITS:
        return job.count * (1.2e-7 + 5e-10 * job.bits + 1.5 * gmp.product_seconds(job.bits))
    each = gmp.plain_product_seconds(job.bits) * (3 if job.moduli else 1)
    return each * -(-job.count // threads)


def cpu_seconds(job: Job, threads: int) -> float:
    if not has_fused_multiply_add():
        return math.inf
    if job.bits > MAX_POWER_BITS and job.exponent_bits == 0:
        return huge_costs.cpu_seconds(job, threads)
    if job.bits > MAX_POWER_BITS or job.moduli == 0:
        return math.inf
    unit = best_unit()
    constants = job.moduli * (2.5e-6 + 1.5e-9 * job.bits + 2 * gmp.product_seconds(job.bits))
    python = CALL_SECONDS + constants + job.count * (1e-7 + 3.5e-10 * job.bits)
    product = lane_costs.lane_product_seconds(unit, job.bits) / min(unit.lanes * threads, job.count)
    if job.exponent_bits == 0:
        return 1.5 * python + job.count * 3.5 * product
    shape = job.bits, job.count, job.exponent_bits, job.moduli, threads
    kernel = min(lane_costs.power_seconds(unit, *shape))
    if job.one_base:
        _, products = lane_costs.table_width(job.count, job.exponent_bits, job.bits // 8 + 8)
        digits = 2e-4 + job.count * (1e-7 + 1.5e-9 * job.exponent_bits)
        kernel = min(kernel, digits + job.count * products * product)
    return python + kernel
