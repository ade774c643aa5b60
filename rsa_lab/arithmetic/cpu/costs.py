"""What the CPU kernels take, in seconds. The defaults are those of a 3 GHz Zen 5, as GMP's are.

The double-precision figure is a third above what a Zen 3 shows beside GMP, for cores whose
multiplies and adds share their ports.
"""

from functools import cache

from rsa_kernels.cache import families_loaded, is_compiled
from rsa_kernels.cpu.machine.unit import LEAST_LONG_FOLD, MOST_SHORT_DIGITS, Unit
from rsa_lab.arithmetic.gmp import costs as gmp
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Power, Product
from rsa_lab.arithmetic.rates import Rate

DIGIT_PRODUCT = Rate("a product of digits in every lane", 0.42e-9, Job(Power, 2048, 16, 1024))
TRANSFORM = Rate("a bit of a long product", 0.65e-9, Job(Product, 1 << 22, 2, moduli=0))
CALL = Rate("a call to our kernels, beyond one to GMP", 3e-5)
RESIDENT_CALL = Rate("the same on `Residues` under one modulus", 5e-6)
ITEM = Rate("an item's way through Python", 1e-7)
CONVERSION = Rate("a bit's way from an int and back", 1e-10)
LOAD = Rate("importing Numba, or loading a family of compiled kernels", 0.5)
COMPILE = Rate("compiling a family of kernels", 15.0)
SECRECY = 1.1
"""The cost of fixed windows that scan their table, over that of sliding ones."""

_is_compiled = cache(is_compiled)
_IFMA_SHARE = 0.76


def load_seconds(module: str) -> float:
    """For the kernels of one module of rsa_kernels.cpu."""
    if f"rsa_kernels.cpu.{module}".rpartition(".")[0] in families_loaded:
        return 0.0
    return (LOAD if _is_compiled(f"cpu.{module}") else COMPILE).value


def call_seconds(job: Job) -> float:
    """The least that a job can take. One that does not recur must also get in and out of lanes."""
    return (RESIDENT_CALL if job.recurs and job.moduli <= 1 else CALL).value


def digit_product_seconds(unit: Unit) -> float:
    return DIGIT_PRODUCT.value * (_IFMA_SHARE if unit.ifma else 1)


def lane_product_seconds(unit: Unit, bits: int) -> float:
    """One modular product in every lane. Straight-line code starts sooner, and Karatsuba saves."""
    digits = unit.digits(bits)
    if digits <= MOST_SHORT_DIGITS:
        return (55 + 2.5 * digits**2) * digit_product_seconds(unit)
    saving = (2 * LEAST_LONG_FOLD / digits) ** 0.14 if unit.long_folds(digits) else 1.0
    return (140 + 1.6 * float(saving) * digits**2) * digit_product_seconds(unit)


def python_seconds(job: Job) -> float:
    """What surrounds the kernels: the call, each modulus's constants and each item's conversion."""
    item = ITEM.value + CONVERSION.value * job.bits
    constants = 20 * ITEM.value + 4 * item + 2 * gmp.product_seconds(job.bits)
    return CALL.value + job.new_moduli * constants + job.items * item
