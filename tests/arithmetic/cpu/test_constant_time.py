"""With no clock: the compiled kernels take one path, and touch the same memory, for all secrets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    own_cache = {**os.environ, "RSA_LAB_CACHE": str(tmp_path_factory.mktemp("cache"))}
    command = sys.executable, Path(__file__).with_name("tracing.py")
    return json.loads(subprocess.check_output(command, env=own_cache))


@pytest.mark.parametrize(
    "work", ["one decryption", "a batch of decryptions", "signatures", "secret powers by Karatsuba"]
)
def test_products_and_addresses_are_the_same_for_all_secrets_of_one_length(traces, work):
    assert len(traces[work]) >= 3
    assert len(set(traces[work])) == 1


@pytest.mark.parametrize("work", ["sliding windows put back", "public powers by fixed windows"])
def test_the_trace_shows_sliding_windows_and_a_table_that_is_not_read_whole(traces, work):
    assert len(set(traces[work])) == 3
