"""PMKRSA and the variants on the GPU, and the GPU cells of the two notebooks that use them."""

import random

from rsa_lab import generate_key, pmkrsa
from rsa_lab.experiments.timing import EMULATED
from rsa_lab.schemes.multi_power import generate_multi_power_key
from tests.cuda.emulator import emulator_environment
from tests.notebooks import run_notebook


def test_pmkrsa_round_trips_on_the_gpu_and_agrees_with_gmp(gpu):
    keys, data = (
        pmkrsa.generate_keys(3, 512, seed=1, backend="gmp"),
        random.Random(1).randbytes(450),
    )
    ciphertext = pmkrsa.encrypt(data, [key.public_key for key in keys], backend="cuda")
    assert pmkrsa.decrypt(ciphertext, keys, backend="cuda") == data
    assert pmkrsa.decrypt(ciphertext, keys, backend="gmp") == data


def test_a_seed_gives_the_same_key_on_the_gpu(gpu):
    assert generate_key(256, seed=1, backend="cuda") == generate_key(256, seed=1, backend="gmp")


def test_multi_power_decrypts_on_the_gpu(gpu):
    key = generate_multi_power_key(256, seed=1, backend="gmp")
    plain = [1, 2, key.q, key.n - 1]
    assert key.decrypt_raw([pow(m, key.e, key.n) for m in plain], backend="cuda") == plain


def test_lius_gpu_cells_are_checked_and_never_timed(tmp_path):
    name = "liu2021:table2,table3,key_counts"
    result = run_notebook(name, tmp_path, env=emulator_environment(), key_bits=512, file_mb=0.001)
    for item, column in [
        (2, "config_c_decrypt_s"),
        (3, "config_d_encrypt_s"),
        ("key_counts", "gpu_ms"),
    ]:
        table = result.table(item)
        assert table[column].isna().all()
        assert table.note.str.contains(EMULATED).all()


def test_ayubs_gpu_row_is_checked_and_never_timed(tmp_path):
    result = run_notebook("ayub2019:future_work", tmp_path, env=emulator_environment())
    row = result.table("future_work").set_index("method").loc["GPU"]
    assert row[["one_power_ms", "batch_ms"]].isna().all()
    assert EMULATED in row.note
