"""A reader's function as a column, and the marks that go with GMP."""

import gmpy2
import pytest

from rsa_lab import multiply, powmod
from rsa_lab.experiments import Trial, on_function, on_gmp, seeded_key
from rsa_lab.experiments.measure import timer
from rsa_lab.experiments.measure.timing import GENERIC_GMP, WrongResult
from tests.experiments.toy import taking


def decryption(backend, bits, crt=True):
    key, messages = seeded_key(bits, 1), [2, 3, 5]
    blocks = [pow(m, key.e, key.n) for m in messages]
    return Trial(lambda: key.decrypt_raw(blocks, crt=crt, backend=backend), messages.__eq__)


def test_one_line_gives_a_column_in_which_the_function_does_the_workloads_own_work(run):
    moduli = set()

    def mine(bases, exponent, modulus):
        moduli.add(modulus)
        return [pow(base, exponent, modulus) for base in bases]

    ways = {"mine": mine, "pow": pow, "c": gmpy2.powmod, "plain": on_function(pow).using(crt=False)}
    sweep = run.sweep("s", bits=[256], implementations=ways, workload=decryption, repeats=1)
    assert (sweep.frame > 0).all(axis=None)
    assert moduli >= {*seeded_key(256, 1).primes}


@pytest.mark.parametrize(
    "operands", [(2, [3, 4, 5], 101), ([2, 3, 4], 5, [7, 11, 13]), ([2, 3], [4, 5], [7, 11])]
)
def test_it_takes_every_shape_of_batch(operands):
    assert powmod(*operands, backend=on_function(pow).backend()) == powmod(*operands, backend="gmp")


def test_a_wrong_function_stops_the_sweep(run):
    ways = {"mine": lambda bases, exponent, modulus: bases}
    with pytest.raises(WrongResult, match="mine in sweep"):
        run.sweep("s", bits=[256], implementations=ways, workload=decryption)


def test_work_that_it_does_not_fit_leaves_its_cell_empty(run):
    def product(backend, n):
        return Trial(lambda: multiply([n], [n], backend=backend), [n * n].__eq__)

    [entry] = run.sweep("s", n=[3], implementations={"mine": pow}, workload=product)[
        "mine"
    ].entries.values()
    assert entry.empty
    assert "no exponentiation" in entry.notes[0]


@pytest.mark.parametrize(("generic", "marked"), [(True, ["peer", "loop"]), (False, [])])
def test_every_cell_on_a_generic_gmp_says_so_whatever_its_name(run, monkeypatch, generic, marked):
    monkeypatch.setattr(timer, "gmp_is_generic", lambda: generic)
    ways = {"peer": on_gmp(), "beats_gmp": taking(1)}
    ways["loop"] = lambda n: Trial(lambda: 1, bool, uses_gmp=True)
    sweep = run.sweep("s", n=[1], implementations=ways, workload=lambda _, n: taking(1)())
    assert [name for name in ways if GENERIC_GMP in sweep[name].entries[1,].notes] == marked
