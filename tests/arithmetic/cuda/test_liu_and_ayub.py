"""PMKRSA and the variants on the GPU, and the GPU cells of the two notebooks that use them."""

import random

from rsa_lab import generate_key, pmkrsa
from rsa_lab.experiments.measure.timing import EMULATED
from rsa_lab.schemes.variants.multi_power import generate_multi_power_key
from tests.arithmetic.cuda.emulator import ON_A_CARD, gpu_environment
from tests.notebooks import run_notebook


def test_pmkrsa_round_trips_on_the_gpu_and_agrees_with_gmp(gpu):
    keys, data = (
        pmkrsa.generate_keys(3, 512, seed=1, backend="gmp"),
        random.Random(1).randbytes(450),
    )
    ciphertext = pmkrsa.encrypt(data, [key.public_key for key in keys], backend="cuda")
    assert pmkrsa.decrypt(ciphertext, keys, backend="cuda") == data
    assert pmkrsa.decrypt(ciphertext, keys, backend="gmp") == data


def test_signing_and_oaep_work_on_the_gpu_with_blinded_exponents(gpu):
    key, messages = generate_key(768, seed=1, backend="gmp"), [b"", b"a", b"bc"]
    assert key.decrypt_oaep(key.public_key.encrypt_oaep(messages), backend="cuda") == messages
    signed = key.sign(messages, "pkcs1v15", backend="cuda")
    assert signed == key.sign(messages, "pkcs1v15", backend="gmp")


def test_a_seed_gives_the_same_key_on_the_gpu(gpu):
    assert generate_key(256, seed=1, backend="cuda") == generate_key(256, seed=1, backend="gmp")


def test_multi_power_decrypts_on_the_gpu(gpu):
    key = generate_multi_power_key(256, seed=1, backend="gmp")
    plain = [1, 2, key.q, key.n - 1]
    assert key.decrypt_raw([pow(m, key.e, key.n) for m in plain], backend="cuda") == plain


def assert_timed_or_emulated(result, implementations):
    """On a card each of their cells has a time. The emulator checks them, and times none."""
    samples = result.table("samples")
    on_gpu = samples[samples.implementation.isin(implementations)]
    assert set(on_gpu.implementation) == implementations
    assert (on_gpu.seconds > 0).all() if ON_A_CARD else on_gpu.seconds.isna().all()
    assert ON_A_CARD or set(on_gpu.note) == {EMULATED}


def test_lius_gpu_cells_are_checked_and_timed_only_on_a_card(tmp_path):
    name = "liu2021:more_by_key_size,table3,key_counts"
    result = run_notebook(name, tmp_path, env=gpu_environment(), key_bits=512, file_mb=0.001)
    assert_timed_or_emulated(result, {"config_c", "config_d", "tensor_cores", "gpu"})
    assert result.table("more_by_key_size").standard_gmp_s.notna().all() == ON_A_CARD


def test_ayubs_gpu_row_is_checked_and_timed_only_on_a_card(tmp_path):
    result = run_notebook("ayub2019:future_work", tmp_path, env=gpu_environment())
    assert_timed_or_emulated(result, {"GPU"})
