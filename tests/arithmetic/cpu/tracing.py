"""Print a digest of every address that the lane kernels work out, in order, for several calls.

Each vector that a kernel reads, writes or hands to a product is found by `simd._address`. This
program compiles the real kernels with a running hash added there, so it needs a cache of its own.
"""

import ctypes
import json
import random
from contextlib import suppress
from unittest.mock import patch

import numpy as np

from rsa_kernels.cpu.machine import simd
from rsa_kernels.cpu.machine.simd import I64
from rsa_kernels.cpu.machine.unit import Unit
from rsa_lab import generate_key
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.lanes import Lanes, SecretLanes
from rsa_lab.experiments.bench.leaks import extreme_key
from rsa_lab.schemes.oaep import DecryptionError

DIGEST, ARENA = ctypes.c_uint64(), np.zeros(1 << 25, np.uint8)
CPU, plain_address, used = CpuBackend(1), simd._address, 0


def traced_address(context, builder, signature, args):
    address = plain_address(context, builder, signature, args)
    digest = builder.inttoptr(I64(ctypes.addressof(DIGEST)), I64.as_pointer())
    mixed = builder.mul(builder.load(digest), I64(0x2545F4914F6CDD1D))
    mixed = builder.xor(mixed, builder.lshr(mixed, I64(29)))
    builder.store(builder.add(mixed, builder.ptrtoint(address, I64)), digest)
    return address


def workspace(unit, vectors):
    """The same addresses in every call."""
    global used
    space = ARENA[used : (used := used + (vectors + 1) * unit.dtype.itemsize)]
    space[:] = 0
    return space.view(unit.dtype)


def trace(call, *args, **options):
    """Of the second call, when constants that are made once are there already."""
    global used
    for _ in range(2):
        DIGEST.value = used = 0
        with suppress(DecryptionError):
            call(*args, **options)
    assert DIGEST.value
    return DIGEST.value


def ring_traces(method, bits):
    """Under moduli, bases and exponents of all kinds, but of one length."""
    source, top = random.Random(bits), 1 << bits - 1
    for fill in lambda size: 0, lambda size: (1 << size) - 1, source.getrandbits:
        ring = CPU.make_ring([top | fill(bits - 1) | 1], "auto")
        bases = ring.from_ints([fill(bits - 2) for _ in range(9)])
        yield trace(ring.using(method).power, bases, [1 << 99 | fill(99) for _ in range(9)])


def as_public(method, bases, exponents):
    """The kernel's operands, without the word that the exponents are secret."""
    operands, *rest = Lanes._powering(method, bases, exponents)
    return (*operands[:-1], False), *rest


def main():
    simd._address, Unit.workspace = traced_address, workspace
    keys = [extreme_key(2048, dense=False), extreme_key(2048, dense=True)]
    keys.append(generate_key(2048, seed=1, backend="gmp"))

    def decryptions(count):
        for key in keys:
            public = key.public_key
            invalid = [pow(x, key.e, key.n).to_bytes(256) for x in (0, 2, key.n - 2)]
            for block in *public.encrypt_oaep([b"", b"\xff" * 190], backend="gmp"), *invalid:
                yield trace(key.decrypt_oaep, [block] * count, backend=CPU)

    traces = {
        "one decryption": [*decryptions(1)],
        "a batch of decryptions": [*decryptions(17)],
        "signatures": [trace(key.sign, [b"m"] * 17, backend=CPU) for key in keys],
        "secret powers by Karatsuba": [*ring_traces(SecretLanes, 4096)],
        "public powers by fixed windows": [*ring_traces(Lanes, 1024)],
    }
    with patch.object(SecretLanes, "_powering", as_public):
        traces["sliding windows put back"] = [*decryptions(17)]
    print(json.dumps(traces))


main()
