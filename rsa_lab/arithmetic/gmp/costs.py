"""What GMP takes, in seconds. The defaults are those of a 3 GHz Zen 5."""

from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Power, PowersOf, Product
from rsa_lab.arithmetic.rates import Rate

MODULAR_PRODUCT = Rate("a 1024-bit product inside a power", 2.1e-7, Job(Power, 2048, 4, 1024))
LONG_PRODUCT = Rate("a bit of a 1-Mbit product", 4.2e-9, Job(Product, 1 << 20, 2, moduli=0))
ITEM = Rate("an item's way through Python", 1.2e-7)
CONVERSION = Rate("a bit's way from an int and back", 5e-10)

SECRECY = 1.3
"""The cost of `powmod_sec` over that of `powmod`."""
LONGEST_UNTHREADED = 1 << 15
"""Up to this many bits, handing the GIL over for one product costs more than a thread gains."""


def product_seconds(bits: int) -> float:
    """One modular product inside GMP's exponentiation."""
    return MODULAR_PRODUCT.value * (0.02 + float((bits / 1024) ** 1.9))


def plain_product_seconds(bits: int) -> float:
    """The plain product of two `bits`-bit numbers, int to int."""
    return ITEM.value + LONG_PRODUCT.value * bits * min(1.3, float((bits / 2**20) ** 0.22))


def seconds(job: Job, threads: int) -> float:
    if job.primitive in (Power, PowersOf):
        each = 1.7 * ITEM.value + (1.1 * job.exponent_bits + 3) * product_seconds(job.bits)
        return each * -(-job.items // threads)
    long = job.bits > LONGEST_UNTHREADED // 2
    if job.primitive is Product:
        each = plain_product_seconds(job.bits)
    elif long:
        each = 3 * job.factor_share * plain_product_seconds(job.bits)
    else:
        conversion = 0 if job.resident else ITEM.value + CONVERSION.value * job.bits
        each = ITEM.value + conversion + 1.5 * product_seconds(job.bits)
    return each * -(-job.items // (threads if long else 1))
