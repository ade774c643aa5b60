"""What `auto` expects of the transform. Each figure errs against the GPU; none was measured."""

from rsa_kernels.cuda.ntt.plan import shortest_plan
from rsa_lab.arithmetic.gmp import plain_product_seconds
from rsa_lab.arithmetic.job import Job

_INSTRUCTIONS_PER_POINT_AND_LEVEL = 50
_LAUNCH_SECONDS = 6e-5
_HOST_SECONDS_PER_BIT = 1e-9


def product_seconds(job: Job, instructions_per_second: float) -> float:
    """For plain products, or modular ones above MAX_POWER_BITS; int to int, less start-up."""
    plan = shortest_plan(job.bits + 128, job.bits + 128)
    transforms, carries = (7, 4) if job.moduli else (3, 1)
    points = (transforms * job.count + 2 * job.moduli) * plan.points
    card = points * plan.levels * _INSTRUCTIONS_PER_POINT_AND_LEVEL / instructions_per_second
    # Each modulus has its own constants, and launches of its own.
    launches = (transforms * len(plan.passes) + 2 * carries) * max(1, 2 * job.moduli)
    reciprocals = 3 * job.moduli * plain_product_seconds(job.bits)
    converting = _HOST_SECONDS_PER_BIT * job.bits * (job.count + job.moduli)
    return card + _LAUNCH_SECONDS * launches + reciprocals + converting
