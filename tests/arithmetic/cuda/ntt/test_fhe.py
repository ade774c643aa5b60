"""Gentry and Halevi's scheme on the GPU."""

import random

import pytest

from rsa_lab import fhe
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.ntt.sums import OF_PRODUCTS
from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.limbs import limb_count
from rsa_lab.experiments.teaching import unguarded
from rsa_lab.schemes.fhe.encryption import Encryptor, printed_noise
from rsa_lab.schemes.fhe.keygen import draw_material
from rsa_lab.schemes.fhe.parameters import BLOCKS, POSITIONS, SELECTORS
from rsa_lab.schemes.fhe.recryption import COLUMNS
from tests.arithmetic.cuda.conftest import ON_A_CARD


@pytest.fixture(scope="module")
def material():
    return draw_material(64, random.Random(1), GmpBackend())


def test_encrypt_and_decrypt_agree_with_gmp(gpu, material):
    d, r, noise = (
        material.lattice.determinant,
        material.lattice.root,
        printed_noise(2, 64, random.Random(3)),
    )

    def ciphertexts(backend):
        ring = backend.ring([d])
        encryptor = Encryptor(ring, r, 64, window=8)
        both = encryptor.batched([0, 1], noise), encryptor.by_windows(1, noise[:1])
        return [part.tolist() for part in both]

    exact = ciphertexts(CudaBackend()) == ciphertexts(GmpBackend())
    assert exact


def test_recrypt_keeps_the_bit_and_restores_headroom(gpu, material):
    public, secret = material.keys(CudaBackend(), random.Random(2))
    zero, one = public.encrypt([0, 1])
    assert secret.decrypt([zero, one, zero ^ one, zero & one, ~one]) == [0, 1, 1, 0, 0]
    worn = unguarded(one)
    while (headroom := secret.headroom(worn)) > 140:
        worn &= worn if headroom > 260 else one
    fresh = public.recrypt(worn)
    assert secret.decrypt([worn, fresh]) == [1, 1]
    assert secret.headroom(worn & worn) == 0
    assert secret.headroom(fresh) > secret.headroom(worn) + 50


def test_recrypt_reads_back_only_its_first_factors(emulator, material, monkeypatch):
    """The stand-in driver runs nothing until the host waits, so nothing run means no waiting."""
    d, ran = material.lattice.determinant, []
    ring, oracle = CudaBackend().ring([d]), GmpBackend().ring([d])
    recryptor, zero = material.recryptor(ring), [2 * material.lattice.root]
    ciphertext, program = residues(ring, zero), emulator.programs[str(OF_PRODUCTS)]
    (ciphertext + ciphertext).tolist()  # The modulus's constants are now in place.
    monkeypatch.setattr(program, "run", lambda *a, run=program.run: ran.append(run(*a)))
    emulator.counts.clear()
    fresh, counts = recryptor.recrypt(ciphertext), emulator.counts
    residue_bytes = 4 * limb_count(d.bit_length())
    assert (counts["downloads"], counts["downloaded bytes"]) == (1, BLOCKS * residue_bytes)
    # What goes up is lists of terms, with at most one word for each term and two for each selector.
    assert counts["uploaded bytes"] < 4 * BLOCKS * COLUMNS * (POSITIONS + 2 * SELECTORS)
    assert ran == []
    expected = material.recryptor(oracle).recrypt(residues(oracle, zero))
    exact = fresh.tolist() == expected.tolist()
    assert exact
    assert len(ran) > BLOCKS


def test_keys_that_the_card_cannot_hold_are_refused(emulator):
    with pytest.raises(MemoryError, match=r"2048 need about 1,\d+ MB on the cuda back end"):
        fhe.generate_keys(2048, backend="cuda")


@pytest.mark.skipif(not ON_A_CARD, reason="too slow for the emulator")
def test_keys_of_the_papers_size_are_made_and_used_on_the_card(gpu):
    public, secret = fhe.generate_keys(2048, seed=1, backend="cuda")
    bit = public.encrypt(1)
    for other in (1, 1, 0):
        bit = public.recrypt(bit & public.recrypt(public.encrypt(other)))
        assert secret.decrypt(bit) == other
        assert secret.headroom(bit) > 150
