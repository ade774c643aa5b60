"""Exponentiation on tensor cores, for long exponents under a few moduli of up to 2048 bits."""

from collections.abc import Sequence

from rsa_lab.arithmetic.cuda import costs
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.ring import CudaKnobs, CudaRing
from rsa_lab.arithmetic.cuda.rns import fitness
from rsa_lab.arithmetic.cuda.rns.powers import Powers, plan_for, power_kernel
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.card import find_card
from rsa_lab.arithmetic.cuda.shapes import row_limbs
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import LIMB_BITS, uses_montgomery
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Knobs, Power
from rsa_lab.arithmetic.rates import Rate
from rsa_lab.errors import BackendUnavailable

MOST_MODULI = 16
MOST_EXPONENT_BITS = 16_384
"""A launch takes a wave through its whole exponent, and must end before a watchdog does."""

MATRICES = Rate("the host's time for one modulus, over the square of a base's primes", 4e-6)
_HOPED_SHARE = 0.4
"""Stands in for a race until one is run, and so decides only whether a job is worth a race."""


class TensorCoresUnfit(BackendUnavailable):
    """`tensor_cores=True` asked for what that kernel cannot do. The card itself is in order."""


class Rns(PowerMethod[CudaRing, DeviceRows]):
    """When forced it takes every exponentiation, and then says why if it cannot do one."""

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        if (forced := CudaKnobs.of(backend).tensor_cores) is not None:
            return forced
        # A race says nothing of shorter exponents, of another window, or of a card left idle.
        return (
            job.exponent_bits >= fitness.RACE_EXPONENT_BITS
            and job.reduction == "auto"
            and not backend.window
            and not _misfit(job)
            and not fitness.objection(card := find_card(), job.bits)
            and job.items >= fitness.wave_items(card, job.bits)
        )

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        """As for `Groups`, with the kernel's part scaled by the race, for whole waves."""
        if CudaKnobs.of(backend).tensor_cores:
            return 0.0

        def overhead(job: Job) -> float:
            return Groups.seconds(job._replace(exponent_bits=0), backend)

        card, plan = find_card(), plan_for(job.bits)
        padding = plan.bits / (LIMB_BITS * row_limbs(job.bits))
        share = fitness.known_share(card, job.bits) or _HOPED_SHARE * padding**2
        waves = job._replace(items=job.items + -job.items % fitness.wave_items(card, job.bits))
        kernel = share * (Groups.seconds(waves, backend) - overhead(waves))
        return overhead(job) + kernel + job.moduli * MATRICES.value * plan.primes**2

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        loaded = fitness.is_checked(find_card(), job.bits)
        own = 0.0 if loaded else costs.load_seconds(power_kernel(plan_for(job.bits)))
        return own + Groups.load_seconds(job, backend)

    def __init__(self, ring: CudaRing) -> None:
        super().__init__(ring)
        self._method: Powers | Groups
        if ring.backend.tensor_cores:
            self._require(0)
            uses_montgomery(ring.moduli, ring.reduction)  # For its error about even moduli.
            self._method = Powers(ring)
        else:
            # The estimate that chose this method may have come before the check and the race.
            beaten = fitness.settle(ring.backend, ring.bits)
            self._method = ring.using(Groups) if beaten else Powers(ring)

    def power(self, bases: DeviceRows, exponents: Sequence[int]) -> DeviceRows:
        if self.ring.backend.tensor_cores:
            self._require(max(exponents, default=0).bit_length())
        return self._method.power(bases, exponents)

    def _require(self, exponent_bits: int) -> None:
        ring = self.ring
        job = Job(Power, ring.bits, 1, exponent_bits, len(ring.moduli), ring.reduction)
        if reason := _misfit(job) or fitness.check(ring.backend, ring.bits):
            raise TensorCoresUnfit(f"{reason}; without tensor_cores=True the usual kernel runs")


def _misfit(job: Job) -> str | None:
    if job.moduli > MOST_MODULI:
        return f"the tensor-core kernel takes up to {MOST_MODULI} moduli at once, not {job.moduli}"
    if job.exponent_bits > MOST_EXPONENT_BITS:
        return f"the tensor-core kernel takes exponents of up to {MOST_EXPONENT_BITS:,} bits"
    if job.reduction == "barrett":
        return "the tensor-core kernel reduces by Montgomery's method, not Barrett's"
    return None
