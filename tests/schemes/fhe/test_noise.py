"""The estimate of noise, the gates that act on it, and what Decrypt refuses."""

import copy
import gc
import operator
import pickle
from functools import reduce

import numpy as np
import pandas as pd
import pytest

from rsa_lab import fhe
from rsa_lab.arithmetic.elements import residues
from rsa_lab.experiments.teaching import unguarded
from rsa_lab.schemes.fhe import noise
from tests.schemes.fhe import circuits
from tests.schemes.fhe.circuits import margin, recrypts_of
from tests.schemes.fhe.margin import trial


@pytest.fixture(scope="module")
def keys():
    return fhe.generate_keys(64, seed=4, backend="cpu")


def squared(ciphertext, times):
    return reduce(lambda c, _: c & c, range(times), ciphertext)


@pytest.mark.parametrize(("seed", "gates"), [(1, 200), (2, 30), (3, 30)])
def test_a_random_circuit_is_right_and_within_its_estimate(seed, gates):
    circuits.random_circuit(*fhe.generate_keys(64, seed=seed, backend="cpu"), seed, gates)


def test_shallow_circuits_take_no_recrypt(keys):
    circuits.check_that_shallow_circuits_take_no_recrypt(*keys)


def test_an_adder_with_its_carry_in_ors_is_right(keys):
    assert circuits.add_bytes(*keys, 255, 129, lambda a, b, c: a & b | a & c | b & c) == 384


@pytest.mark.parametrize(
    ("step", "steps"),
    [
        (lambda c, first: c & c, 8),
        (lambda c, first: c | c, 8),
        (lambda c, first: c & first, 120),
        (lambda c, first: c ^ c ^ c, 250),
        (lambda c, first: c | 1, 400),
        (lambda c, first: ~(c != c), 400),
    ],
)
@pytest.mark.parametrize("start", [lambda one: one, lambda one: ~(one & 0)], ids=["fresh", "plain"])
def test_repeated_operands_stay_within_the_estimate(keys, start, step, steps):
    public, secret = keys
    first = one = start(public.encrypt(1))
    for _ in range(steps):
        one = step(one, first)
        margin(secret, one, 1)


def test_any_gate_has_room_for_two_recrypted_bits(keys):
    public, secret = keys
    a, b = public.recrypt(public.encrypt([1, 0]))
    with recrypts_of(public) as recrypts:
        results = [a & a, a | b, a == b, (a & b) ^ (a & a) ^ (b & b)]
    assert recrypts.call_count == 0
    for result, bit in zip(results, [1, 1, 0, 1], strict=True):
        margin(secret, result, bit)


def test_a_worn_operand_is_recrypted_once_and_keeps_its_own_bytes(keys):
    public, secret = keys
    worn, fresh = squared(public.encrypt(1), 6), public.encrypt(1)
    before, noisy = worn.to_bytes(), squared(fresh, 4)
    with recrypts_of(public) as recrypts:
        results = [noisy & worn, worn & worn, worn | noisy, *(worn & noisy for _ in range(5))]
    assert (recrypts.call_count, worn.to_bytes()) == (1, before)
    assert secret.decrypt(results) == [1] * 8


def test_the_estimate_depends_on_no_bit_and_no_key(keys):
    def estimates(public, x, plain):
        a = public.encrypt(x)
        results = a, a & plain, a | plain, a ^ plain, a == plain, public.recrypt(a) & a
        return tuple(c.to_bytes()[-24:-16] for c in results)

    publics = keys[0], fhe.generate_keys(64, seed=5, backend="cpu")[0]
    assert len({estimates(key, x, y) for key in publics for x in (0, 1) for y in (0, 1)}) == 1


def test_the_model_that_measures_the_margin_agrees_with_real_recrypts(keys):
    public, secret = keys
    real = [secret.headroom(c) for c in public.recrypt(public.encrypt([0, 1] * 4))]
    modelled = np.concatenate([trial(64, seed)[1] for seed in range(5)])
    assert np.median(real) == pytest.approx(np.median(modelled), abs=4)
    assert modelled.min() > noise.least_headroom(noise.RECRYPTED) + 10


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda c: c])
def test_a_ciphertext_keeps_its_public_key_at_hand(clone):
    public, secret = fhe.generate_keys(64, seed=6, backend="cpu")
    one = clone(public.encrypt(1))
    del public
    gc.collect()
    assert secret.decrypt(squared(one, 9)) == 1


def test_without_the_public_key_a_gate_names_the_cure_and_the_cure_works(tmp_path):
    public, secret = fhe.generate_keys(64, seed=7, backend="cpu")
    public.save(tmp_path / "public")
    data, pickled = public.encrypt(1).to_bytes(), pickle.dumps(public.encrypt(1))
    del public
    gc.collect()
    worn = [squared(one, 6) for one in (secret.ciphertext_from_bytes(data), pickle.loads(pickled))]
    for one in worn:
        with pytest.raises(ValueError, match=r"public key is not in this process.*fhe\.load_key"):
            one & one
    _public = fhe.load_key(tmp_path / "public", "cpu")
    assert secret.decrypt([one & one for one in worn]) == [1, 1]


def test_a_ciphertext_made_from_a_bare_residue_is_taken_as_worn(keys):
    assert fhe.Ciphertext(keys[0].encrypt(1)._residue).least_headroom == 5
    with pytest.raises(TypeError, match="comes from a key's encrypt"):
        fhe.Ciphertext(1)


def test_a_garbled_bit_is_refused_even_where_its_noise_looks_small(keys):
    public, secret = keys
    d, w = public._ring.moduli[0], secret._numbers[1]
    stored = [squared(unguarded(c), 9).to_bytes() for c in public.encrypt([0, 1] * 10)]
    lost = [secret.ciphertext_from_bytes(data) for data in stored]
    lost += [fhe.Ciphertext(residues(public._ring, [(d >> 30) * pow(w, -1, d) % d]))]
    for each in lost:
        assert secret.headroom(each) == 0
        with pytest.raises(ValueError, match=r"ciphertexts\[1\] is garbled"):
            secret.decrypt([public.encrypt(1), each])


@pytest.mark.parametrize("bit", [0, 1])
def test_noise_that_creeps_past_the_limit_gives_the_right_bit_and_then_none(keys, bit):
    public, secret = keys
    worn, rooms = unguarded(public.encrypt(bit)), []
    while room := secret.headroom(worn):
        assert secret.decrypt(worn) == bit
        worn, rooms = worn ^ worn ^ worn, [*rooms, room]
    assert rooms[-1] < 7
    with pytest.raises(ValueError, match="this ciphertext is garbled"):
        secret.decrypt(worn)


def test_a_damaged_pickle_or_a_wrong_secret_gives_no_bit(keys):
    public, secret = keys
    data = bytearray(pickle.dumps(one := public.encrypt(1)))
    data[-1000] ^= 1
    root, w = secret._numbers
    wrong = fhe.SecretKey(residues(secret._ring, [w + 2]), root)
    for key, ciphertext in ((secret, pickle.loads(data)), (wrong, one)):
        with pytest.raises(ValueError, match="garbled"):
            key.decrypt(ciphertext)


@pytest.mark.parametrize("x", [0, 1])
@pytest.mark.parametrize("y", [0, 1])
def test_a_comparison_is_an_encrypted_bit(keys, x, y):
    public, secret = keys
    a, b = public.encrypt([x, y])
    assert secret.decrypt([a == b, a == y, y == a, a == bool(y), a == np.int8(y)]) == [x == y] * 5
    assert secret.decrypt([a != b, a != y, y != a]) == [x != y] * 3


@pytest.mark.parametrize(
    "ask",
    [
        lambda a, b: bool(a == b),
        lambda a, b: bool(a != 1),
        lambda a, b: bool(np.int64(1) == a),
        lambda a, b: a == 1.0,
        lambda a, b: a == [1],
        lambda a, b: a in [b],
        lambda a, b: a in {0, 1},
        lambda a, b: 1 in [a, b],
        lambda a, b: [a] == [b],
        lambda a, b: [a].index(b),
        lambda a, b: [a, b].count(1),
        lambda a, b: {a, b},
        lambda a, b: sorted([a, b]),
        lambda a, b: max(a, b),
        lambda a, b: np.array([a]) == np.array([b]),
        lambda a, b: np.array([a]) != 1,
        lambda a, b: np.array_equal([a], [b]),
        lambda a, b: np.isin([a], [b]),
        lambda a, b: np.unique([a, b]),
        lambda a, b: np.array([a], bool),
        lambda a, b: np.array([a], int),
        lambda a, b: pd.Series([a]) == pd.Series([b]),
        lambda a, b: pd.Series([a, b]).nunique(),
    ],
)
def test_nothing_turns_a_comparison_into_a_plain_answer(keys, ask):
    with pytest.raises(TypeError):
        ask(*keys[0].encrypt([1, 1]))


ARITHMETIC = "add", "sub", "mul", "imul", "floordiv", "mod", "pow", "lshift", "rshift", "lt", "ge"


@pytest.mark.parametrize("operation", [getattr(operator, name) for name in ARITHMETIC])
def test_arithmetic_points_to_the_gates(keys, operation):
    a = keys[0].encrypt(1)
    for operands in ((a, a), (a, 1), (1, a), (np.int64(1), a)):
        with pytest.raises(TypeError, match=r"use & for a product, \^ for a sum"):
            operation(*operands)
