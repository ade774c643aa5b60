"""What the public functions return survives copying, pickling and another process.

tests/schemes/fhe/test_travel.py does the same for FHE keys and ciphertexts.
"""

import copy
import multiprocessing
import pickle
from pathlib import Path

import pytest

import rsa_lab
from rsa_lab import experiments
from rsa_lab.errors import NotInvertible
from rsa_lab.experiments import teaching

RUN = Path(__file__).parent / "experiments/store/run_format_1"


def used_key():
    key = rsa_lab.generate_key(512, seed=1, backend="gmp")
    key.decrypt_raw(key.public_key.encrypt_raw(range(20), backend="cpu"), backend="cpu")
    return key


def comparison():
    return rsa_lab.compare({}, bits=64, batch=2)


THINGS = {
    "private key": (used_key, lambda key: key.decrypt_raw(range(20), backend="cpu")),
    "public key": (lambda: used_key().public_key, lambda key: key.encrypt_raw(7, backend="cpu")),
    "residues": (
        lambda: rsa_lab.Residues(range(20), 2**521 - 1, backend="cpu") ** 2**300,
        lambda x: (x * x).tolist(),
    ),
    "long residues": (
        lambda: -rsa_lab.Residues([2, 3], 3**20_000, backend="cpu"),
        lambda x: (x * x).tolist(),
    ),
    "comparison": (comparison, lambda it: it._repr_html_()),
    "run": (lambda: rsa_lab.load_run(RUN), lambda run: run.samples.to_csv()),
    "race": (lambda: teaching.race({"abs": abs}, n=[1, 2]), repr),
    "check": (
        lambda: teaching.check("decrypt", lambda c, w, d: (c * w + d // 2) % d - d // 2 & 1),
        repr,
    ),
    "picture": (lambda: teaching.pictures.limbs(2**40, 16), lambda it: it._repr_html_()),
    "implementation": (lambda: experiments.on_cpu(2).using(crt=True), repr),
    "verdict": (lambda: experiments.reproduced("twice", "so it is"), repr),
    "unavailable": (lambda: rsa_lab.BackendUnavailable("no card"), str),
    "not invertible": (lambda: NotInvertible(3), str),
}


@pytest.fixture(scope="module")
def pool():
    with multiprocessing.get_context("spawn").Pool(1) as started:
        yield started


@pytest.mark.parametrize("name", THINGS)
def test_a_copy_behaves_as_its_original(name, pool):
    make, use = THINGS[name]
    thing = make()
    expected = use(thing)
    copies = [copy.copy(thing), copy.deepcopy(thing), pickle.loads(pickle.dumps(thing))]
    for other in (*copies, pool.apply_async(copy.copy, [thing]).get(300)):
        assert use(other) == expected
