"""Long products by the tuned transform."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.machine.unit import best_unit
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.gmp.costs import plain_product_seconds
from rsa_lab.arithmetic.host.ntt import HostNtt
from rsa_lab.arithmetic.host.transform import Transform
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Knobs, Product

_Vectors = NDArray[np.float64]


class Ntt(HostNtt[_Vectors, _Vectors]):
    rates = (costs.TRANSFORM,)

    @staticmethod
    @cache
    def kind() -> type[Transform[_Vectors, _Vectors]]:
        from rsa_lab.arithmetic.cpu.transform import CpuTransform

        return CpuTransform

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        transform = costs.TRANSFORM.value * job.bits * float((8 / best_unit().lanes) ** 0.7)
        products = 1 if job.primitive is Product else 2
        each = products * (1.5 * costs.CALL.value + transform) + costs.CONVERSION.value * job.bits
        reciprocal = 5 * costs.CALL.value + 3.5 * plain_product_seconds(job.bits)
        return job.new_moduli * reciprocal + each * -(-job.items // backend.threads)

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.load_seconds("ntt.digits")
