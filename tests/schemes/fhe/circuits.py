"""Random circuits on real keys: python -m tests.schemes.fhe.circuits DIMENSION CIRCUITS"""

import operator
import pickle
import random
import sys
from contextlib import contextmanager
from unittest import mock

from rsa_lab import fhe

GATES = [*[operator.and_] * 3, operator.or_, operator.or_, operator.xor, operator.eq, operator.ne]


@contextmanager
def recrypts_of(public):
    """A mock whose `call_count` is that of the key's Recrypts."""
    with mock.patch.object(public._recryptor, "recrypt", wraps=public._recryptor.recrypt) as calls:
        yield calls


def margin(secret, ciphertext, bit):
    """By how many bits the true noise is below the estimate. The bit must be right."""
    assert secret.decrypt(ciphertext) == bit
    spare = secret.headroom(ciphertext) - ciphertext.least_headroom
    assert spare >= 0
    assert ciphertext.least_headroom >= 5
    return spare


def random_circuit(public, secret, seed, gates=200):
    """Check every wire against plain bits, and give the least margin.

    Operands are mostly recent wires, so that the circuit is deep, and often the same one twice.
    """
    source, margins = random.Random(seed), []
    bits = source.choices((0, 1), k=6)
    wires = list(zip(public.encrypt(bits), bits, strict=True))
    trips = [
        lambda c: public.ciphertext_from_bytes(c.to_bytes()),
        lambda c: secret.ciphertext_from_bytes(c.to_bytes()),
        lambda c: pickle.loads(pickle.dumps(c)),
        *[lambda c: c] * 12,
    ]
    for _ in range(gates):
        (a, x), plain, gate = source.choice(wires[-3:]), source.getrandbits(1), source.choice(GATES)
        others = [(a, x), source.choice(wires[-6:]), source.choice(wires), (plain, plain)]
        ((b, y),) = source.choices(others, [3, 3, 3, 1])
        result = gate(a, b) if source.getrandbits(1) else gate(b, a)
        wire = (~result, 1 - gate(x, y)) if source.random() < 0.3 else (result, gate(x, y))
        wires.append((source.choice(trips)(wire[0]), wire[1]))
        margins.append(margin(secret, *wires[-1]))
    return min(margins)


def add_bytes(public, secret, x, y, carry_of):
    xs, ys = (public.encrypt([number >> i & 1 for i in range(8)]) for number in (x, y))
    carry, total = 0, []
    for a, b in zip(xs, ys, strict=True):
        total.append(a ^ b ^ carry)
        carry = carry_of(a, b, carry)
    return sum(bit << i for i, bit in enumerate(secret.decrypt([*total, carry])))


def check_that_shallow_circuits_take_no_recrypt(public, secret):
    with recrypts_of(public) as recrypts:
        for carry_of in (
            lambda a, b, c: (a & b) ^ (c & (a ^ b)),
            lambda a, b, c: (a & b) ^ (a & c) ^ (b & c),
        ):
            assert add_bytes(public, secret, 201, 119, carry_of) == 320
        chain = public.encrypt(1)
        for one in public.encrypt([1] * 50):
            chain &= one
        margin(secret, chain, 1)
    assert recrypts.call_count == 0


if __name__ == "__main__":
    dimension, circuits = map(int, sys.argv[1:])
    for seed in range(circuits):
        public, secret = fhe.generate_keys(dimension, seed=seed, backend="cpu")
        check_that_shallow_circuits_take_no_recrypt(public, secret)
        with recrypts_of(public) as recrypts:
            least = random_circuit(public, secret, seed)
        found = f"{recrypts.call_count} recrypts, least margin {least:.1f} bits"
        print(f"dimension {dimension}, seed {seed}: 200 gates right, {found}", flush=True)
