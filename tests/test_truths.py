"""A batch of bools serves as a list, and never as one answer."""

import copy
import json
import operator
import pickle
import pprint

import numpy as np
import pandas as pd
import pytest

from rsa_lab import Residues, is_prime
from rsa_lab.truths import Truths

DERIVED = {
    "itself": lambda t: t,
    "slice": lambda t: t[:1],
    "copy": lambda t: t.copy(),
    "copy.copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda t: pickle.loads(pickle.dumps(t)),
    "sum": lambda t: t + t + [False],
    "repeat": lambda t: 2 * t * 2,
}


@pytest.mark.parametrize("derive", DERIVED.values(), ids=DERIVED)
@pytest.mark.parametrize("items", [[], [False], [True], [False, False], [True, False]], ids=str)
def test_a_batch_equals_its_list_and_is_never_one_truth_value(items, derive):
    batch = derive(Truths(iter(items)))
    assert batch == derive(items)
    assert batch != [*derive(items), True]
    for misreading in (
        bool,
        operator.not_,
        lambda t: t == True,  # noqa: E712
        lambda t: t != False,  # noqa: E712
        lambda t: operator.eq(False, t),
        lambda t: t != 0,
        lambda t: all([t]),
    ):
        with pytest.raises(TypeError, match=r"all\(\) or any\(\)"):
            misreading(batch)


@pytest.mark.parametrize(
    "use",
    [
        lambda t: (all(t), any(t), sum(t), t.count(True), t.index(False), False in t, t[-1]),
        lambda t: (str(t), pprint.pformat({"valid": t}), pprint.pformat(t * 40)),
        lambda t: (json.dumps(t), json.dumps({"valid": t, "none": t[:0]}, indent=2)),
        lambda t: (np.arange(3)[t].tolist(), np.where(t)[0].tolist(), (~np.array(t)).tolist()),
        lambda t: [f(t, np.arange(3)).tolist() for f in (operator.add, operator.mul, operator.eq)],
        lambda t: pd.DataFrame({"valid": t}).assign(again=t)[t].to_dict(),
        lambda t: (pd.Series(t).loc[t].to_dict(), pd.Series(t).iloc[t].to_dict()),
        lambda t: (pd.DataFrame([t, t]).to_dict(), pd.DataFrame(t).to_dict(), [*pd.Index(t)]),
        lambda t: pd.Series([4, 5, 6]).where(t, 0).groupby(t).sum().to_dict(),
        lambda t: Residues([4, 5, 6], 7).where(t, 0)[t].tolist(),
    ],
)
def test_a_batch_works_where_a_list_does(use):
    assert use(Truths([True, False, True])) == use([True, False, True])


def test_lists_still_grow_in_place():
    for items in [True], Truths([True]):
        alias = items
        alias += Truths([False])
        alias *= 2
        assert items == [True, False] * 2


def test_composites_do_not_read_as_prime():
    assert is_prime(4) is False
    assert is_prime([4, 5]) == [False, True]
    with pytest.raises(TypeError, match="one truth value"):
        bool(is_prime([4]))
