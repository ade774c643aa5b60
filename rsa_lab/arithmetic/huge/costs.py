"""What `auto` expects of the CPU transform, without loading it. Fitted on a core with AVX-512."""

from rsa_kernels.cpu.unit import best_unit
from rsa_lab.arithmetic.gmp import plain_product_seconds
from rsa_lab.arithmetic.job import Job


def cpu_seconds(job: Job, threads: int) -> float:
    """For plain products, or modular ones above MAX_POWER_BITS; int to int."""
    converting, transforming = (
        0.4e-9 * job.bits,
        0.65e-9 * job.bits * (8 / best_unit().lanes) ** 0.7,
    )
    if job.moduli == 0:
        each = 4e-5 + converting + transforming
    else:
        each = 9e-5 + converting + 2 * transforming
    reciprocals = job.moduli * (1.5e-4 + 2.5 * plain_product_seconds(job.bits))
    return reciprocals + float(each) * -(-job.count // threads)
