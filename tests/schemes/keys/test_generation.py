import math
import threading
from concurrent.futures import ThreadPoolExecutor

import gmpy2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import generate_key, pmkrsa
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.schemes.keys.generation import generate_keys
from rsa_lab.schemes.keys.primes import primes_among, strong_tests

ODD_PRIMORIAL = int(gmpy2.primorial(11_000)) // 2


def assert_valid(key, bits, prime_count):
    assert key.n.bit_length() == bits
    assert len(set(key.primes)) == prime_count
    assert math.prod(key.primes) == key.n
    assert all(gmpy2.is_prime(p) and key.e * key.d % (p - 1) == 1 for p in key.primes)


@given(st.integers(16, 400), st.integers(2, 4), st.sampled_from([3, 17, 65537]), st.integers())
def test_the_modulus_has_exactly_the_bits_asked_for(bits, prime_count, e, seed):
    assert_valid(generate_key(bits, e=e, prime_count=prime_count, seed=seed), bits, prime_count)


@pytest.mark.parametrize(
    ("bits", "prime_count", "e"),
    [
        (16, 5, 65537),
        (16, 2, 3 * 5 * 7 * 11 * 13),
        (96, 2, 3),
        (97, 2, 3),
        (200, 2, ODD_PRIMORIAL),
        (2048, 3, 3),
        (2048, 232, 65537),
    ],
    ids=lambda value: hex(value)[:8],
)
def test_crowded_moduli_and_awkward_exponents_still_give_keys(bits, prime_count, e):
    assert_valid(generate_key(bits, e=e, prime_count=prime_count, seed=1), bits, prime_count)


def test_without_a_seed_keys_differ_and_have_balanced_primes():
    first, second = generate_key(512), generate_key(512)
    assert math.gcd(first.n, second.n) == 1
    assert [p.bit_length() for p in first.primes] == [256, 256]


@pytest.mark.parametrize(
    ("backend", "threads"), [("gmp", 7), ("cpu", 2), ("textbook", 1), ("auto", None)]
)
def test_a_seed_gives_the_same_key_however_it_is_computed(backend, threads):
    expected = generate_key(256, seed=5, backend="gmp", threads=1)
    assert generate_key(256, seed=5, backend=backend, threads=threads) == expected


def test_fewer_keys_are_a_prefix_of_more_and_no_two_share_a_prime():
    keys = generate_keys(9, 256, seed=5)
    assert keys[:2] == generate_keys(2, 256, seed=5)
    assert keys[0] == generate_key(256, seed=5)
    keys += [generate_key(256, seed=-5), generate_key(256, seed=5, e=3)]
    assert len({p for key in keys for p in key.primes}) == 22


class Member:
    """One thread of a team."""

    def __init__(self, rank, board, barrier):
        self.rank, self.size, self.board, self.barrier = rank, len(board), board, barrier

    def allgather(self, share):
        self.board[self.rank] = share
        self.barrier.wait()
        shares = list(self.board)
        self.barrier.wait()
        return shares


def keys_of_a_team(size, seed):
    board, barrier = [None] * size, threading.Barrier(size, timeout=60)

    def take_part(rank):
        return generate_keys(2, 256, seed=seed, threads=rank + 1, team=Member(rank, board, barrier))

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(take_part, range(size)))


def test_a_team_finds_the_keys_that_one_process_finds():
    assert keys_of_a_team(3, seed=5) == [generate_keys(2, 256, seed=5)] * 3


def test_a_team_agrees_on_unseeded_keys():
    first, second = keys_of_a_team(2, seed=None)
    assert first == second


def test_a_round_of_miller_rabin_agrees_with_gmp():
    numbers = list(range(5, 10_000, 2))
    expected = [gmpy2.is_strong_prp(n, 2) for n in numbers]
    assert strong_tests(numbers, [2] * len(numbers), GmpBackend()) == expected


def test_composites_that_fool_base_2_are_caught():
    liars = [2047, 3825123056546413051, 2**512 + 1, 2**523 - 1]
    assert all(strong_tests(liars, [2] * 4, GmpBackend()))
    assert primes_among([*liars, 2**127 - 1], GmpBackend()) == {2**127 - 1}
    assert primes_among([*liars[2:], 2**521 - 1], GmpBackend()) == {2**521 - 1}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bits": 15}, ValueError, "from 16 to 16,384"),
        ({"bits": 16_385}, ValueError, "from 16 to 16,384"),
        ({"bits": 64.0}, TypeError, "bits must be an integer"),
        ({"e": 4}, ValueError, "odd and at least 3"),
        ({"e": 1}, ValueError, "odd and at least 3"),
        ({"e": 2**20_000 + 1}, ValueError, "at most 16,384 bits"),
        ({"prime_count": 1}, ValueError, "at least 2"),
        ({"bits": 16, "prime_count": 6}, ValueError, "at most 5 distinct odd primes"),
        ({"prime_count": 10**30}, ValueError, "at most 232 distinct odd primes"),
        ({"bits": 16, "e": ODD_PRIMORIAL}, ValueError, "found no"),
        ({"seed": "one"}, TypeError, "seed must be an integer"),
        ({"bits": 16, "backend": "abacus"}, ValueError, "unknown backend"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(options, error, message):
    with pytest.raises(error, match=message):
        generate_key(**options)


def test_more_keys_than_the_limit_are_refused_at_once():
    with pytest.raises(ValueError, match="at most 4,096, not 1,000,000,000"):
        pmkrsa.generate_keys(10**9)
