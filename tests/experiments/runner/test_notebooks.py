"""What runs in JupyterLab runs under `rsa-lab reproduce`: any name, folder, magic or parameter."""

import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from rsa_lab.commands.cli import main
from rsa_lab.experiments.runner.notebooks import Notebook, slug_of
from rsa_lab.experiments.runner.overrides import parameters_for
from rsa_lab.experiments.runner.planning import Request, plan
from tests.experiments.toy import write_notebook

LONG = 2**16384 - 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook(parameters, *cells, name="toy.ipynb"):
    write_notebook(Path(name), parameters, *cells)
    return Notebook.find(name)


def untagged(*cells):
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), "toy.ipynb")
    return Notebook.find("toy")


def variables(notebook):
    names = {}
    for cell in notebook.code_cells:
        exec(cell.source, names)
    return names


def planned(*names, resume=False, **overrides):
    return plan(Request(names, "smoke", overrides, Path(), "local", resume))


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("_my--paper_", "_my--paper_"),
        ("Copy of toy2030", "Copy-of-toy2030"),
        ("toy (1)", "toy-1"),
        ("toy.v2.partial", "toy-v2-partial"),
        ("at 12:30", "at-12-30"),
        ("论文 一", "论文-一"),
        ("cafe\u0301", "café"),
    ],
)
def test_any_name_gives_a_plain_folder(name, slug):
    notebook("", "run.table(1, x)", name=f"{name}.ipynb")
    for text in (name, f"{name}.ipynb", f"{name}:table1", f"./{name}.ipynb:table1"):
        [task] = planned(text)
        assert task.final.results == Path("results/local", slug)
        assert task.record["only"] == ["table1"] * text.endswith("table1")


def test_names_that_no_folder_can_have_stay_apart():
    names = ["🙂", "🙃", "..", "latex", "samples", "文" * 82, "文" * 81 + "字"]
    slugs = {slug_of(Path(f"{name}.ipynb")) for name in names}
    assert len(slugs) == len(names)
    assert all(slug_of(Path(slug)) == slug and len(slug.encode()) <= 200 for slug in slugs)


def test_a_bare_resume_finds_a_notebook_whose_folder_has_another_name():
    notebook("", name="Copy of toy (1).ipynb")
    planned("Copy of toy (1)")[0].prepare()
    assert [task.notebook.path.name for task in planned(resume=True)] == ["Copy of toy (1).ipynb"]


@pytest.mark.parametrize(
    "call", ['lab.start_run("ayub2019")', 'start_run(slug="ayub2019")', "%time start_run(slug)"]
)
def test_the_paper_is_found_however_it_is_named(call):
    assert notebook('slug = "ayub2019"', call).paper.slug == "ayub2019"


@pytest.mark.parametrize(
    "cell",
    [
        "%%time\nx = y",
        "\n%%capture --no-stderr\n%%time\nx = y",
        "%%capture x\nprint(y)",
        "%%prun -s cumulative -q\nx = y",
        "%time x = y",
        "time x = y",
        "x = %time y",
        "x = %timeit -n 1 -r1 -o y",
        "for _ in 1, 2:\n    %time x = y",
        "x = !echo {y}",
        "!echo $y > file",
        "%run helper.py $y",
        "x = await f(y)",
        "async def x():\n    return y",
        "x.insert(0, y)",
    ],
)
def test_one_table_keeps_the_cells_that_it_needs_whatever_their_magics(cell):
    cells = ["y = 1", cell, "%%time\nunused = 2", "%%time\nrun.table(1, x)", "!echo later"]
    kept = notebook("", *cells).only(["table1"]).code_cells
    assert [each.source for each in kept[1:]] == ["y = 1", cell, cells[3]]


def test_literal_parameters_need_no_kernel(monkeypatch):
    monkeypatch.delattr("rsa_lab.experiments.runner.parameters.run_cells")
    cell = f"%%time\nimport math  # Why not.\nn: int = 3; sizes = 1, 2\nmodulus = {LONG:#x}\nn"
    assert notebook(cell).parameters == {"n": 3, "sizes": [1, 2], "modulus": hex(LONG)}


def test_parameters_may_be_computed_in_any_way():
    Path("work").mkdir()
    Path("work/beside.py").write_text("base = 5")
    Path("work/count.txt").write_text("7")
    cell = """
import numpy as np
from beside import base
a, b = range(768, 1025, 256), list(range(2))
c = [2**k for k in b]
c.append(base)
d = np.arange(2) * 2**10
e = {"smoke": range(1), "quick": (c[-1],), "paper": [np.float32(0.5)]}
%time f = int(open("count.txt").read())
function = lambda: 0
print("[]")
"""
    assert notebook(cell, "1 / 0", name="work/toy.ipynb").parameters == {
        "a": [768, 1024],
        "b": [0, 1],
        "c": [1, 2, 5],
        "d": [0, 1024],
        "e": {"smoke": [0], "quick": [5], "paper": [0.5]},
        "f": 7,
    }


def test_an_error_among_the_parameters_is_named_before_any_work(capsys):
    notebook("n = 2**bits")
    assert main(["reproduce", "toy"]) == 2
    assert "parameters of toy failed: NameError: name 'bits'" in capsys.readouterr().err
    assert not Path("results").exists()


def test_an_override_reaches_what_is_computed_from_it_unless_that_is_set_too():
    notebook("a = 2; b = 10 * a; c = (a,) * 2; d = a + 1")
    [task] = planned("toy", a="3", d="3")
    assert task.record["parameters"] == {"a": 3, "b": 30, "c": [3, 3], "d": 3}
    names = variables(task.notebook.given(task.injected))
    assert [names[name] for name in "abcd"] == [3, 30, (3, 3), 3]


def test_an_override_keeps_the_shape_that_the_notebook_expects():
    toy = notebook('a = {"smoke": 1, "quick": 2, "paper": 3}\nb = 1, 2', 'a = a["quick"]')
    names = variables(toy.given({"profile": "smoke", "a": 9, "b": [4]}))
    assert (names["a"], names["b"]) == (9, (4,))


def test_a_long_integer_can_be_overridden():
    toy = notebook(f"n = {LONG:#x}\nm = 5")
    given = parameters_for(toy, "smoke", {"n": "7", "m": hex(LONG - 2)})
    names = variables(toy.given(json.loads(json.dumps(given))))
    assert (names["n"], names["m"]) == (7, LONG - 2)


def test_a_single_number_takes_several_only_where_it_is_an_axis():
    toy = notebook("bits = 512\nrepeats = 1", "run.sweep('s', n=run.params.bits, repeats=repeats)")
    assert parameters_for(toy, "smoke", {"bits": "1,2"})["bits"] == [1, 2]
    with pytest.raises(ValueError, match="repeats takes values such as 1"):
        parameters_for(toy, "smoke", {"repeats": "1,2"})


def test_without_a_tag_the_parameters_are_what_comes_before_start_run():
    toy = untagged(
        "start_run = lambda *given, **named: (given, named)",
        'profile = "quick"',
        'n = 1\nrun = start_run("toy", profile, n=n)\nlater = 2',
    )
    assert toy.parameters == {"profile": "quick", "n": 1}
    run = variables(toy.given({"profile": "smoke", "n": 4}))["run"]
    assert run == (("toy", "smoke"), {"n": 4})


def test_a_notebook_with_no_parameters_runs():
    untagged("open('ran', 'w').close()")
    assert main(["reproduce", "toy"]) == 0
    assert Path("ran").exists()


def test_a_copy_with_magics_runs_from_another_folder_on_the_files_beside_it():
    Path("my work").mkdir()
    Path("my work/helper.py").write_text("helped = 2")
    Path("my work/beside.py").write_text("imported = 3")
    notebook(
        'profile = "quick"\ntop = 1 if profile == "quick" else 2\nn = [2**k for k in range(top)]',
        "%run helper.py",
        "%%bash\necho 5 > five.txt",
        "%%capture\nimport asyncio\nfrom beside import imported",
        "five = await asyncio.sleep(0, int(open('five.txt').read()))",
        "from rsa_lab.experiments import *\nrun = start_run('toy', profile, n=n)",
        "def cell(n):\n    return Trial(lambda: Timed(1, n * helped * imported * five), bool)",
        "%time sweep = run.sweep('s', n=run.params.n, implementations={'a': cell})",
        "%%time\nrun.table(1, sweep, unit='s')",
        "1 / 0",
        name="my work/Copy of toy (1).ipynb",
    )
    command = ["reproduce", "my work/Copy of toy (1).ipynb:table1", "--profile", "smoke"]
    assert main([*command, "--out", "out"]) == 0
    table = pd.read_csv("out/results/local/Copy-of-toy-1/table1.csv")
    assert table.a_s.tolist() == [30, 60]
