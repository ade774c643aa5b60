"""The timed calls. Keys are loaded beforehand, as in the paper, and plain gmpy2 checks results."""

import random
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gmpy2 import mpz

from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.products import multiply
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.arithmetic.threads import usable_cpus
from rsa_lab.experiments import Timed, Trial
from rsa_lab.schemes.fhe.encryption import Encryptor, NoiseSource, printed_noise, sparse_noise
from rsa_lab.schemes.fhe.keygen import KeyMaterial, draw_material, encryptor_for
from rsa_lab.schemes.fhe.keys import Ciphertext, SecretKey
from rsa_lab.schemes.fhe.lattice import centred

_LEAST_HEADROOM = 100
"""A wrong residue has about one bit of headroom, so this proves a result right."""


@lru_cache(maxsize=2)
def key_material(dimension: int, seed: int, noise: NoiseSource) -> KeyMaterial:
    """The one key pair that every back end loads."""
    return draw_material(dimension, random.Random(seed), CpuBackend(usable_cpus()), noise)


def product(backend: Backend, operand_kbits: int, seed: int, resident: bool = False) -> Trial:
    """One product, int to int; or, if `resident`, with no conversion and no transfer."""
    source, bits = random.Random(seed), 1024 * operand_kbits
    a, b = (source.getrandbits(bits) | 1 << bits - 1 for _ in range(2))
    expected = int(mpz(a) * b)
    call = backend.staged_product(a, b) if resident else lambda: multiply(a, b, backend=backend)
    return Trial(call, check=lambda result: int(result) == expected)


def modular_product(backend: Backend, bits: int, seed: int) -> Trial:
    """One product of residues that are already in a ring, as in a long computation."""
    source = random.Random(seed)
    modulus = source.getrandbits(bits) | 1 << bits - 1
    a, b = source.randrange(modulus), source.randrange(modulus)
    ring, expected = backend.ring([modulus]), [int(mpz(a) * b % modulus)]
    x, y = ring.from_ints([a]), ring.from_ints([b])
    return Trial(_waiting(ring, lambda: ring.multiply(x, y)), lambda z: ring.to_ints(z) == expected)


def encrypt(backend: Backend, dimension: int, seed: int, window_size: int) -> Trial:
    """One bit by the paper's windows, with noise of the printed density."""
    material, ring, source = _loaded(backend, dimension, seed)
    encryptor = Encryptor(ring, material.lattice.root, dimension, window_size)
    call = _waiting(ring, lambda: encryptor.by_windows(1, printed_noise(1, dimension, source)))
    return Trial(call, _holds_one(material, ring))


def encrypt_sparse(backend: Backend, dimension: int, seed: int) -> Trial:
    """One bit as `PublicKey.encrypt` does it: sparse noise, and one sum of products."""
    material, ring, source = _loaded(backend, dimension, seed)
    encryptor = encryptor_for(ring, material.lattice)
    call = _waiting(ring, lambda: encryptor.batched([1], sparse_noise(1, dimension, source)))
    return Trial(call, _holds_one(material, ring))


def decrypt(backend: Backend, dimension: int, seed: int) -> Trial:
    """A wrong product would still give the right bit half of the time, so headroom is checked."""
    material, ring, _ = _loaded(backend, dimension, seed)
    secret = SecretKey(ring, material.lattice.secret)
    one = Ciphertext(ring, _encrypted_one(material, ring))
    return Trial(
        lambda: secret.decrypt(one), lambda bit: bit == 1 and secret.headroom(one) > _LEAST_HEADROOM
    )


def recrypt(backend: Backend, dimension: int, seed: int) -> Trial:
    material, ring, _ = _loaded(backend, dimension, seed)
    recryptor, one = material.recryptor(ring), _encrypted_one(material, ring)
    return Trial(_waiting(ring, lambda: recryptor.recrypt(one)), _holds_one(material, ring))


def recrypt_in_parts(backend: Backend, dimension: int, seed: int) -> Trial:
    """Recrypt with each step finished before the next, so that nothing overlaps."""
    material, ring, _ = _loaded(backend, dimension, seed)
    recryptor, one = material.recryptor(ring), _encrypted_one(material, ring)

    def call() -> Timed:
        parts = {}

        def timed(part: str, step: Callable[[], Any]) -> Any:
            start = time.perf_counter()
            result = _waiting(ring, step)()
            parts[part] = time.perf_counter() - start
            return result

        terms = timed("factors", lambda: list(map(recryptor.terms, recryptor.first_factors(one))))
        picks = timed("selection", lambda: [recryptor.select(*pair) for pair in enumerate(terms)])
        return Timed(timed("addition", lambda: recryptor.add_up(picks)), parts=parts)

    return Trial(call, _holds_one(material, ring))


def _loaded(
    backend: Backend, dimension: int, seed: int
) -> tuple[KeyMaterial, Ring[Any], random.Random]:
    material = key_material(dimension, seed, sparse_noise)
    return material, backend.ring([material.lattice.determinant]), random.Random(seed)


def _encrypted_one(material: KeyMaterial, ring: Ring[Any]) -> Any:
    return ring.from_ints([1 + 2 * material.lattice.root])


def _waiting(ring: Ring[Any], compute: Callable[[], Any]) -> Callable[[], Any]:
    def call() -> Any:
        result = compute()
        ring.wait()
        return result

    return call


def _holds_one(material: KeyMaterial, ring: Ring[Any]) -> Callable[[Any], bool]:
    d, w = mpz(material.lattice.determinant), material.lattice.secret

    def check(batch: Any) -> bool:
        noise = centred(mpz(ring.to_ints(batch)[0]) * w % d, d)
        return bool(noise % 2 == 1 and abs(noise) << _LEAST_HEADROOM < d)

    return check
