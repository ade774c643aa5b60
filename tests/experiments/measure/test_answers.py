"""A threshold within the noise decides nothing, and neither does an empty cell."""

import math

import pytest

from rsa_lab import load_run
from rsa_lab.experiments import exceeds, reproduced_if
from rsa_lab.experiments.measure.answers import Answer
from tests.notebooks import made_up


@pytest.mark.parametrize(
    ("ratio", "drift", "verdict"),
    [
        (made_up(1.7, spread=0.05), 0.05, "reproduced"),
        (made_up(1.3, spread=0.05), 0.05, "not reproduced"),
        (made_up(1.7, spread=0.15), 0.05, "inconclusive"),
        (made_up(1.7, spread=0.05), 0.15, "inconclusive"),
        (1.4, 0.1, "inconclusive"),
        (made_up({1: 3.0, 2: 1.0}, "n"), 0, "not reproduced"),
        (made_up({1: 3.0, 2: None}, "n"), 0, "not testable here"),
        (made_up({1: 3.0}, "n").at(n=2), 0, "not testable here"),
        (math.nan, 0, "not testable here"),
    ],
)
def test_a_ratio_must_clear_its_threshold_by_more_than_the_noise(ratio, drift, verdict):
    assert reproduced_if(exceeds(ratio, 1.5, drift), "", "").verdict == verdict


def test_doubt_remains_unless_the_other_answer_settles_the_matter():
    assert Answer.UNCLEAR & False is Answer.NO
    assert True & Answer.UNCLEAR is ~Answer.UNCLEAR is Answer.NO | Answer.UNCLEAR is Answer.UNCLEAR
    assert Answer.YES | Answer.MISSING is ~Answer.NO is Answer.YES
    with pytest.raises(TypeError):
        bool(Answer.UNCLEAR)


def test_a_nan_never_becomes_a_verdict(run):
    run.claim("f-1", "", "", x=math.nan)(
        lambda x: reproduced_if(x > 2, f"{x:.2f} times", "Over 2.")
    )
    [claim] = load_run("notebook").claims.itertuples()
    assert (claim.verdict, claim.measured) == ("not testable here", "")


def test_a_claim_keeps_its_kind_and_its_evidence_may_still_be_named_kind(run):
    run.claim("f-1", "", "", "main", ["table6", "fig3"], kind="odd")(
        lambda kind: reproduced_if(True, kind, "So.")
    )
    [claim] = load_run("notebook").claims.itertuples()
    assert claim[-6:] == ("odd", "reproduced", "So.", "main", "table6 fig3", "")
    with pytest.raises(ValueError, match="one of main, supporting, erratum"):
        run.claim("f-2", "", "", "chief")


@pytest.mark.parametrize("holds", [[False], (x for x in [False]), made_up(0.5), [1].__eq__(2)])
def test_what_would_merely_read_as_true_reproduces_nothing(holds):
    with pytest.raises(TypeError, match="one bool"):
        reproduced_if(holds, "", "")
