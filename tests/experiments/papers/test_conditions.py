from collections import Counter
from types import SimpleNamespace

import pytest

from rsa_lab.experiments.papers import conditions
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.runner.syntax import names_set


def as_if_at_the_papers_parameters(monkeypatch):
    """For a rehearsal, whose calls are too small for any verdict about speed."""
    monkeypatch.setattr(conditions, "differing", lambda run, **theirs: {})


def test_a_run_off_the_papers_parameters_names_those_that_differ():
    run = SimpleNamespace(params=SimpleNamespace(base=2, exponent=9, sizes=[1, 2], bits=[8]))
    unlike = conditions.differing(run, base=2, exponent=5, sizes=[2], bits=[8, 16])
    assert unlike == {"exponent": 5, "bits": [8, 16]}
    verdict = conditions.off_the_paper(unlike, "1.9 times", cores=2)
    assert (verdict.verdict, verdict.measured) == ("not testable here", "1.9 times")
    assert "exponent to be 5 and bits to include 8, 16" in verdict.reason
    assert (verdict.needs.cores, verdict.needs.parameters) == (2, unlike)


@pytest.mark.parametrize("slug", ["alshorman2018", "ayub2019", "liu2021"])
def test_no_cell_rebinds_a_name_that_an_earlier_sweep_may_have_read(slug):
    notebook = Notebook.find(slug)
    cells = Counter(n for cell in notebook.code_cells for n in names_set(notebook.syntax(cell)))
    assert [name for name, count in cells.items() if count > 1] == []
