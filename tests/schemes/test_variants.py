"""The fast variants of RSA and sign-then-encrypt, against Python's pow."""

import math

import gmpy2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import generate_key
from rsa_lab.schemes.variants.dual_rsa import generate_dual_keys
from rsa_lab.schemes.variants.multi_power import generate_multi_power_key
from rsa_lab.schemes.variants.signed_messages import decrypt_and_verify, sign_and_encrypt

on_every_backend = pytest.mark.parametrize("backend", ["gmp", "cpu", "textbook"])
seeds = st.integers(0, 1000)


def messages(n, factors):
    """Lists of messages, some of which share one of these factors with n."""
    multiples = [st.integers(0, n // f - 1).map(lambda x, f=f: x * f) for f in (1, *factors)]
    return st.lists(st.one_of(*multiples, st.just(n - 1)), max_size=12)


def assert_agrees_with_pow(key, plain, backend):
    cipher = [pow(m, key.e, key.n) for m in plain]
    assert key.public_key.encrypt_raw(plain, backend=backend) == cipher
    assert (
        key.decrypt_raw(cipher, backend=backend) == [pow(c, key.d, key.n) for c in cipher] == plain
    )


@on_every_backend
@given(bits=st.integers(16, 300), prime_count=st.integers(2, 4), seed=seeds, data=st.data())
def test_crt_and_multi_prime_agree_with_pow(backend, bits, prime_count, seed, data):
    key = generate_key(bits, prime_count=prime_count, seed=seed, backend="gmp")
    assert_agrees_with_pow(key, data.draw(messages(key.n, key.primes)), backend)


@on_every_backend
@given(
    bits=st.integers(250, 400),
    b=st.integers(2, 5),
    e=st.sampled_from([3, 65537]),
    seed=seeds,
    data=st.data(),
)
def test_multi_power_agrees_with_pow(backend, bits, b, e, seed, data):
    key = generate_multi_power_key(bits, b, e=e, seed=seed, backend="gmp")
    assert key.n.bit_length() == bits
    plain = [m for m in data.draw(messages(key.n, [key.q])) if m % key.p]
    cipher = [pow(m, e, key.n) for m in plain]
    d = pow(e, -1, key.p ** (b - 2) * (key.p - 1) * (key.q - 1))
    assert key.encrypt_raw(plain, backend=backend) == cipher
    assert key.decrypt_raw(cipher, backend=backend) == [pow(c, d, key.n) for c in cipher] == plain


def test_multi_power_refuses_what_it_could_not_recover():
    key = generate_multi_power_key(256, seed=1)
    assert pow(key.p, key.e, key.n) == pow(key.p + key.p * key.q, key.e, key.n)
    with pytest.raises(ValueError, match=r"messages\[1\] is a multiple of p"):
        key.encrypt_raw([1, key.p])
    with pytest.raises(ValueError, match=r"ciphertexts\[0\] is a multiple of p"):
        key.decrypt_raw([pow(key.p, key.e, key.n)])
    with pytest.raises(ValueError, match=r"not in \[0, n\)"):
        key.decrypt_raw([key.n + 1])


@on_every_backend
@given(bits=st.integers(256, 300), seed=seeds, data=st.data())
def test_one_short_d_serves_both_dual_moduli(backend, bits, seed, data):
    first, second = generate_dual_keys(bits, seed=seed, backend="gmp")
    assert (first.e, first.d) == (second.e, second.d)
    assert math.gcd(first.n, second.n) == 1
    assert first.d.bit_length() <= bits == first.n.bit_length() == second.n.bit_length()
    for key in (first, second):
        assert all(map(gmpy2.is_prime, key.primes))
        assert_agrees_with_pow(key, data.draw(messages(key.n, key.primes)), backend)


@pytest.mark.parametrize("generate", [generate_dual_keys, generate_multi_power_key])
def test_variant_keys_follow_their_seed_and_refuse_tiny_sizes(generate):
    assert generate(256, seed=1, backend="cpu") == generate(256, seed=1, backend="gmp", threads=5)
    with pytest.raises(ValueError, match="bits"):
        generate(100)


@given(sender_seed=seeds, receiver_seed=seeds, data=st.data())
def test_the_smaller_modulus_first_loses_no_message(sender_seed, receiver_seed, data):
    sender, receiver = generate_key(32, seed=sender_seed), generate_key(32, seed=receiver_seed)
    smaller = min(sender, receiver, key=lambda key: key.n)
    plain = data.draw(messages(smaller.n, smaller.primes))
    sent = sign_and_encrypt(plain, sender, receiver.public_key)
    assert decrypt_and_verify(sent, sender.public_key, receiver) == plain


def test_the_printed_order_loses_exactly_the_messages_whose_signature_is_too_large():
    receiver, sender = sorted((generate_key(32, seed=s) for s in (1, 2)), key=lambda key: key.n)
    plain = range(2000)
    signatures = [pow(m, sender.d, sender.n) for m in plain]
    sent = sign_and_encrypt(plain, sender, receiver.public_key, as_printed=True)
    read = decrypt_and_verify(sent, sender.public_key, receiver, as_printed=True)
    assert sent == [pow(s, receiver.e, receiver.n) for s in signatures]
    lost = [m for m in plain if read[m] != m]
    assert lost == [m for m in plain if signatures[m] >= receiver.n] != []
    with pytest.raises(ValueError, match="smaller modulus"):
        sign_and_encrypt([receiver.n], sender, receiver.public_key)
