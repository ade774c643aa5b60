"""A forgotten print costs one line of output."""

import sys

import numba
import pytest

import rsa_lab
from rsa_lab.experiments.printing import SILENCED, silenced
from rsa_lab.experiments.teaching import race


@numba.njit
def compiled(n):
    print("n is", n)
    return n


def plain(n):
    print(n, flush=True)
    return n


@pytest.mark.parametrize("same", [plain, compiled, abs])
def test_a_race_and_a_comparison_each_say_once_that_they_silenced_printing(same, capfd):
    assert race({"first": same, "second": same}, n=[1, 2]).seconds.notna().all(axis=None)
    mine = {"mine": lambda base, e, n: same(pow(base, e, n))}
    assert rsa_lab.compare(mine, bits=16, batch=4, backends=()).table.notna().all(axis=None)
    print("after")
    assert capfd.readouterr().out.splitlines() == [SILENCED] * 2 * (same is not abs) + ["after"]


def test_the_first_of_the_error_stream_still_shows_and_an_error_restores_both(capsys):
    def noisy():
        with silenced():
            for line in range(10_000):
                print(line, file=sys.stderr)
            raise KeyError

    streams = sys.stdout, sys.stderr
    with pytest.raises(KeyError):
        noisy()
    assert (sys.stdout, sys.stderr) == streams
    out, errors = capsys.readouterr()
    assert out == SILENCED + "\n"
    assert errors.startswith("0\n1\n")
    assert len(errors) < 3000


def test_a_stream_that_was_kept_works_again_afterwards(capsys):
    with silenced():
        kept = sys.stdout
    print("later", file=kept)
    assert capsys.readouterr().out == "later\n"
