"""Long products by the tuned transform."""

from functools import cache

from rsa_kernels.cpu.machine.unit import best_unit
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.gmp.costs import plain_product_seconds
from rsa_lab.arithmetic.host.ntt import HostNtt
from rsa_lab.arithmetic.host.transform import Transform
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.ring import Backend


class Ntt(HostNtt):
    rates = (costs.TRANSFORM,)

    @staticmethod
    @cache
    def kind() -> type[Transform]:
        from rsa_lab.arithmetic.cpu.transform import CpuTransform

        return CpuTransform

    @classmethod
    def seconds(cls, job: Job, backend: Backend) -> float:
        transform = costs.TRANSFORM.value * job.bits * float((8 / best_unit().lanes) ** 0.7)
        products = 1 if job.operation == "product" else 2
        each = products * (1.5 * costs.CALL.value + transform) + costs.CONVERSION.value * job.bits
        reciprocal = 5 * costs.CALL.value + 3.5 * plain_product_seconds(job.bits)
        return job.moduli * reciprocal + each * -(-job.items // backend.threads)

    @classmethod
    def load_seconds(cls, job: Job, backend: Backend) -> float:
        return costs.load_seconds("ntt.digits")
