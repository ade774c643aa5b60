"""Nothing is compiled, loaded or self-checked inside a timed call of any notebook."""

import nbformat
import pytest

from rsa_lab.experiments.runner.notebooks import Notebook, notebooks_folder
from tests.arithmetic.cuda.rehearsal import rehearse

CARELESS = """
import rsa_lab
from rsa_lab.experiments import Trial, on_gpu, start_run

def cubes(backend, count):
    def call(modulus=2**1024 - 105):
        return rsa_lab.powmod(range(count), 3, modulus, backend=backend)
    return Trial(call, bool, warm_up=lambda: call(1009))

run = start_run("careless", profile)
run.sweep("cubes", count=[1, 50_000], implementations={"gpu": on_gpu()}, workload=cubes)
"""


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    careless = tmp_path_factory.mktemp("notebooks") / "careless.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CARELESS)]), careless)
    names = [str(careless)]
    for path in sorted(notebooks_folder().glob("*.ipynb")):
        code = "".join(cell.source for cell in Notebook.find(path.stem).code_cells)
        if "on_gpu(" in code or '"gpu"' in code:
            names.append(path.stem)
    return rehearse("paper", names, briefly=True)


def test_no_gpu_cell_loads_anything_in_its_timed_call(cells):
    ours = [cell for cell in cells if cell["notebook"] != "careless"]
    assert {cell["notebook"] for cell in ours} >= {"fadhil2014", "liu2021", "ayub2019", "wang2012"}
    assert [cell["cell"] for cell in ours if not cell["launches"]] == []
    assert {cell["cell"]: cell["loaded"] for cell in ours if cell["loaded"]} == {}
    assert any("tensor_cores" in cell["cell"] for cell in ours)


def test_a_warm_up_under_another_key_would_be_noticed(cells):
    (cell,) = (cell for cell in cells if cell["notebook"] == "careless")
    assert "groups.modular-power-montgomery-16" in cell["loaded"]
    assert any(name.startswith("a check of") for name in cell["loaded"])
