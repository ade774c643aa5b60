"""The search for leaks, on an invented clock."""

import random

import pytest

from rsa_lab.experiments.bench.leaks import Case, Result, compare, conclusion, extreme_key


@pytest.mark.parametrize(("gap", "seen"), [(0, False), (0.3, True), (-0.3, True)])
@pytest.mark.parametrize("seed", range(5))
def test_a_gap_far_below_the_noise_is_seen_and_drift_is_no_gap(gap, seen, seed):
    source, now = random.Random(seed), [0.0]

    def call(extra):
        drift, interrupt = now[0] / 1e4, 500 * (source.random() < 0.03)
        now[0] += source.gauss(100 + drift + interrupt + extra, 1)

    result = compare([lambda: call(0)], [lambda: call(gap)], 3000, source, lambda: now[0])
    assert result.seen == seen
    assert result.gap == pytest.approx(gap, abs=0.12)


def test_silence_counts_only_if_the_control_was_seen():
    def said(raw, signed):
        ts = {"decrypt_raw": raw, "sign": signed}
        return conclusion({Case(call, "cpu", 1, ""): Result(1, 0, t) for call, t in ts.items()})

    assert "and no other" in said(30, 1)
    assert said(2, 1).startswith("Inconclusive")
    assert said(30, 6).startswith("A leak was seen in sign")


@pytest.mark.parametrize("bits", [1024, 2048])
def test_the_extreme_keys_differ_in_their_exponents_weight_and_not_in_length(bits):
    for dense in False, True:
        key = extreme_key(bits, dense=dense)
        assert key.n.bit_length() == bits
        for p in key.primes:
            exponent = key.d % (p - 1)
            assert exponent.bit_length() == p.bit_length() == bits // 2
            assert abs(exponent.bit_count() - dense * bits // 2) < 50
