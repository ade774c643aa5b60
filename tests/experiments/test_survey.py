from tests.notebooks import run_notebook


def test_every_surveyed_method_is_checked_and_timed(tmp_path):
    result = run_notebook("survey", tmp_path, modulus_bits="252,256")
    speedups = {
        "orders": ["FIOS", "FIPS", "RNS"],
        "karatsuba": ["Karatsuba"],
        "two_threads": ["side_by_side", "tree"],
        "eamrsa": ["no_CRT", "four_primes", "EAMRSA_receiver", "EAMRSA_sender"],
        "pollard": ["tuned_cpu"],
        "x25519": ["tuned_cpu", "openssl"],
    }
    for table, names in speedups.items():
        assert (result.table(table)[[f"{name}_speedup" for name in names]] > 0).all(axis=None)
