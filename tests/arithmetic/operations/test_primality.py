import math
import random

import gmpy2
import pytest

from rsa_lab import is_prime

# Each passes Miller-Rabin to base 2: the first three to every prime base up to 37, 37 and 41.
PSEUDOPRIMES = [318665857834031151167461, 3317044064679887385961981, 2**67 - 1, 2**128 + 1]


@pytest.mark.parametrize("backend", ["auto", "cpu", "textbook"])
def test_the_answers_are_gmpy2s(backend):
    source = random.Random(1)
    primes = [int(gmpy2.next_prime(source.getrandbits(bits))) for bits in (40, 64, 65, 130, 600)]
    numbers = [*range(-3, 200), *range(2**64 - 70, 2**64 + 70), *PSEUDOPRIMES, *primes * 2]
    numbers += [p * q for p in primes for q in primes]
    numbers += [source.getrandbits(300) for _ in range(500)]
    assert is_prime(numbers, backend=backend) == [n > 1 and gmpy2.is_prime(n) for n in numbers]


def test_a_carmichael_number_with_no_small_factor_is_composite():
    k = next(k for k in range(2**30, 2**31) if all(gmpy2.is_prime(m * k + 1) for m in (6, 12, 18)))
    assert is_prime(math.prod(m * k + 1 for m in (6, 12, 18))) is False


def test_operands_are_as_for_powmod():
    assert (is_prime(2**127 - 1), is_prime([]), is_prime(range(4))[2:]) == (True, [], [True, True])
    with pytest.raises(TypeError, match=r"candidates\[1\] must be an integer"):
        is_prime([2, 3.0])
    with pytest.raises(ValueError, match="unknown backend"):
        is_prime(2, backend="gpu")
