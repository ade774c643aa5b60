import math
import random

import gmpy2
import pytest

from rsa_lab import PrivateKey, PublicKey, generate_key
from rsa_lab.schemes import container, oaep
from rsa_lab.schemes.rsa import encryption
from rsa_lab.schemes.variants.dual_rsa import generate_dual_keys

KEY = generate_key(1024, seed=1, backend="gmp")
N, (P, Q) = KEY.n, KEY.primes
PHI, LAMBDA = (P - 1) * (Q - 1), math.lcm(P - 1, Q - 1)
E = 65537


def prime_after(x):
    return int(gmpy2.next_prime(x))


def key_of(*primes, e=E):
    return PrivateKey(math.prod(primes), e, pow(e, -1, math.lcm(*(p - 1 for p in primes))), primes)


def e_for_a_short_d(bits, modulus):
    d = prime_after(random.Random(bits).getrandbits(bits) | 1 << bits - 1)
    return pow(d, -1, modulus)


WEAK = {
    "even e": (N, 65536, "e is even"),
    "e of 1": (N, 1, "acts as 1"),
    "e that acts as 1": (N, 1 + LAMBDA, "acts as 1"),
    "e that acts as 1 modulo p": (N, P + 2 * (P - 1), "gives away a factor"),
    "e that is its own inverse": (N, LAMBDA - 1, "encrypting twice|Wiener"),
    "e of n": (N, N, "not less than n"),
    "e above n": (N, E + 2 * PHI, "not less than n"),
    "e that holds p": (N, 3 * P, "shares a factor"),
    "even n": (2 * N, E, "n is even"),
    "prime n": (prime_after(N), E, "n is prime"),
    "square": (P * P, E, "perfect power"),
    "cube": (P**3, E, "perfect power"),
    "factor 3": (3 * N, E, "factor below"),
    "factor 1,000,003": (1_000_003 * N, E, "factor below"),
    "neighbouring primes": (P * prime_after(P), E, "Fermat"),
    "primes that share their top half": (P * prime_after(P + 2**260), E, "Fermat"),
    **{
        f"d of {bits} bits modulo {name}": (N, e_for_a_short_d(bits, modulus), "Wiener")
        for bits in (12, 100, 245)
        for name, modulus in [("phi", PHI), ("lambda", LAMBDA)]
    },
}


@pytest.mark.parametrize(("n", "e", "cause"), WEAK.values(), ids=WEAK)
def test_a_weak_key_is_refused_with_padding_and_still_serves_raw_rsa(n, e, cause):
    key = PublicKey(n, e)
    for use in (
        lambda: key.encrypt_oaep(b"m"),
        lambda: key.verify(b"m", bytes(128)),
        lambda: key.verify([], [], "pkcs1v15"),
        lambda: container.sealing(key, 0, "gmp", 1),
    ):
        with pytest.raises(ValueError, match=cause):
            use()
    assert key.encrypt_raw(42, backend="gmp") == pow(42, e, n)


@pytest.mark.parametrize(
    "key",
    [key_of(P, prime_after(P)), key_of(3, P, Q), key_of(P, Q, e=e_for_a_short_d(100, LAMBDA))],
)
def test_a_weak_key_does_not_sign_but_opens_what_was_once_encrypted_for_it(key):
    with pytest.raises(ValueError, match="unfit"):
        key.sign(b"m")
    power = encryption(key)
    block = int.from_bytes(oaep.Padding(power.width).pad([b"kept"], bytes(32)))
    assert key.decrypt_oaep(pow(block, key.e, key.n).to_bytes(power.width)) == b"kept"
    unseal = container.unsealing(key, 0, "gmp", 1)
    assert unseal.apply(pow(block, key.e, key.n).to_bytes(power.width)) == b"kept"


def test_sound_keys_of_every_shape_are_taken():
    keys = [generate_key(528 + seed, e=3, seed=seed, backend="gmp") for seed in range(20)]
    keys += [generate_key(768, prime_count=count, seed=1, backend="gmp") for count in (3, 12)]
    keys += generate_dual_keys(528, seed=1, backend="gmp")
    keys += [key_of(P, Q, e=e_for_a_short_d(bits, PHI)) for bits in (400, 1000)]
    for key in keys:
        assert key.decrypt_oaep(key.public_key.encrypt_oaep(b"")) == b""
        assert key.public_key.verify(b"m", key.sign(b"m")) is True
        assert PrivateKey(key.n, key.e, key.d, key.primes) == key
        assert PrivateKey(key.n, key.e, key.d).decrypt_raw(pow(5, key.e, key.n)) == 5


@pytest.mark.parametrize(
    "composite",
    [15, 561, 2**67 - 1, 3825123056546413051, N, (2**1279 - 1) * (2**2203 - 1), 2**2053 - 1],
    ids=lambda n: f"{n.bit_length()} bits",
)
def test_a_composite_among_the_primes_is_refused(composite):
    with pytest.raises(ValueError, match=r"primes\[1\] is not prime"):
        key_of(prime_after(2**100), composite)


def test_very_long_primes_are_taken():
    assert key_of(2**2203 - 1, 2**2281 - 1).n.bit_length() == 4484


@pytest.mark.parametrize(
    "numbers",
    [
        (N, E, KEY.d + 2),
        (N, E, KEY.d + LAMBDA // 2),
        (N, E, pow(E, -1, P - 1)),
        (N, E, pow(E, -1, N - 1)),
        (N, 3, KEY.d),
        (N, 2, KEY.d),
        (55, 7, 13),
        (45, 5, 5),
    ],
    ids=range(8),
)
def test_a_d_that_does_not_decrypt_is_refused_without_the_primes_too(numbers):
    with pytest.raises(ValueError, match="d does not fit"):
        PrivateKey(*numbers)
