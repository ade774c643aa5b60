"""Which exponentiation kernel the card uses and why, in words, for `rsa-lab doctor`."""

from rsa_lab.arithmetic.cuda.backend import CudaBackend
from rsa_lab.arithmetic.cuda.rns import fitness
from rsa_lab.arithmetic.cuda.runtime.card import find_card


def describe_choice(bits: int = 1024) -> str:
    """For large batches under a modulus of that length; by default, the primes of RSA-2048.

    The first call on a card compiles the tensor-core kernel, checks it and runs the race.
    """
    if reason := fitness.settle(CudaBackend(), bits):
        return f"{bits}-bit moduli take the usual kernel: {reason}"
    share = fitness.known_share(find_card(), bits)
    return (
        f"{bits}-bit moduli take the tensor-core kernel in large batches: "
        f"it took {share:.0%} of the usual kernel's time in a race"
    )
