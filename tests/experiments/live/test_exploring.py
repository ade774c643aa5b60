"""Cells run in any order, edited, twice or halfway never leave a stale number unmarked."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rsa_lab import load_run
from rsa_lab.commands.cli import main
from rsa_lab.experiments import start_run
from rsa_lab.experiments.live.origins import StaleInput
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.store.paper import paper_slugs
from rsa_lab.experiments.store.records import for_profile
from tests.experiments.live.kernel import CELLS, clock, save_module
from tests.experiments.toy import taking

RESULTS = Path("results/notebook/toy")
CELL_OF = {"a": "a", "ratio": "ratio", "total": "calculated", "t-1": "claim"}


@pytest.fixture
def kernel(start):
    """After Run All."""
    kernel = start()
    kernel.run()
    return kernel


def stale_on_disk():
    names = {p.stem for p in RESULTS.glob("*.csv") if "stale: " in p.read_text()}
    claims = RESULTS / "claims.csv"
    return names | ({"t-1"} if claims.exists() and ",stale," in claims.read_text() else set())


def stale(kernel):
    """What is marked, which must be the same on screen, on disk and in a loaded run."""
    on_screen = {name for name, cell in CELL_OF.items() if "stale" in kernel.shown(cell).lower()}
    run = load_run("notebook")
    loaded = {name for name, t in run.tables["toy"].items() if t.note.str.contains("stale").all()}
    assert on_screen == stale_on_disk() == loaded | {*run.claims.query("verdict == 'stale'").id}
    return on_screen


def test_run_all_says_where_results_go_and_leaves_nothing_stale_however_often(start):
    kernel = start()
    assert "Results go to results/notebook/toy" in kernel.run()
    assert kernel.run().count("is kept in results/notebook.earlier-1/toy") == 1
    kernel.edit("parameters", "[1, 2]", "[3]")
    kernel.run()
    assert (stale(kernel), kernel.notice) == (set(), "")


def test_a_sweep_timed_again_marks_all_that_follows_from_it_and_keeps_its_old_samples(kernel):
    before = load_run("notebook")
    kernel.run("b")
    assert stale(kernel) == {"ratio", "total", "t-1"}
    earlier = load_run("notebook.earlier-1")
    assert earlier.samples.equals(before.samples)
    assert earlier.claims.equals(before.claims)

    assert "ratio, total, t-1, since the timings of b have been replaced" in kernel.notice
    kernel.run("claim")  # Its `total` is still the old one.
    assert "t-1" in stale(kernel)
    kernel.run("ratio", "total", "calculated", "claim")
    assert stale(kernel) == set()


def test_the_summary_follows_its_claims(start):
    (kernel := start(CELLS | {"summary": "run.summary()"})).run()
    assert "verdict reproduced" in kernel.shown("summary")
    kernel.run("b")
    assert "verdict stale" in kernel.shown("summary")
    kernel.run("ratio", "total", "claim")
    assert "verdict reproduced" in kernel.shown("summary")


def test_an_interrupted_sweep_replaces_nothing(kernel):
    before = (RESULTS / "samples.csv").read_bytes()
    clock.interrupt_at = clock.calls + 2
    kernel.run("a")
    assert isinstance(kernel.error, KeyboardInterrupt)
    assert (RESULTS / "samples.csv").read_bytes() == before
    assert stale(kernel) == set()


def test_an_edited_parameter_is_noticed_before_anything_is_timed_and_may_be_put_back(kernel):
    kernel.edit("parameters", "[1, 2]", "[1, 3]")
    kernel.run("parameters")
    assert stale(kernel) == {*CELL_OF}
    calls, message = clock.calls, kernel.run("b")
    assert "sizes has changed" in message
    assert "the cell that calls start_run" in message
    assert clock.calls == calls
    kernel.edit("parameters", "[1, 3]", "[1, 2]")
    kernel.run("parameters")
    assert stale(kernel) == set()


def test_no_result_mixes_two_set_ups(kernel):
    kernel.edit("parameters", "[1, 2]", "[2, 3]")
    kernel.run("parameters", "set-up", "a")
    assert "timings of b that have been replaced" in kernel.run("ratio")
    assert isinstance(kernel.error, StaleInput)
    kernel.run("claim")
    assert stale_on_disk() == {"t-1"}
    assert list(load_run("notebook").tables["toy"]) == ["a"]
    assert "STALE" in kernel.shown("calculated")
    assert load_run("notebook.earlier-1").claims.verdict.tolist() == ["reproduced"]


def test_an_edited_workload_marks_the_timings_of_the_old_one(start):
    kernel = start()
    kernel.run()
    kernel.run("workload")
    assert stale(kernel) == set()
    kernel.edit("workload", "1 * n", "2 * n")
    kernel.run("workload")
    assert stale(kernel) == {*CELL_OF}


def test_the_set_up_cell_loses_nothing_even_after_a_restart(kernel, start):
    before = {path: path.read_bytes() for path in RESULTS.glob("*.csv")}
    kernel.run("set-up")
    restarted = start()
    restarted.run("parameters", "set-up", "workload", "ways")
    assert {path: path.read_bytes() for path in RESULTS.glob("*.csv")} == before
    assert list(load_run("notebook").tables["toy"]) == ["a", "ratio", "total"]
    restarted.run("b")
    assert stale_on_disk() == {"ratio", "total", "t-1"}


def test_names_that_are_reused_or_filled_cell_by_cell_are_not_taken_for_edits(start):
    sweep = 'run.sweep("{}", n=[1], implementations=ways)'.format
    again = 'run.sweep("{}", n=[1], implementations=ways2)'.format
    cells = {name: CELLS[name] for name in ("parameters", "set-up", "workload", "ways")} | {
        1: "found, label = {}, 'one'",
        2: f"found[label] = {sweep('a')}",
        3: "label = 'two'\nfor repeats in range(3):\n    pass",
        4: f"%%time\nfound[label] = {sweep('b')}",
        "c": f"def own(n):\n    return work(n)\nways2 = {{'x': own}}\n{again('c')}",
        "d": f"def own(n):\n    return work(2)\nways2 = {{'x': own}}\n{again('d')}",
        "e": "for k in (1, 2):\n    "
        "run.sweep(f'e{k}', n=1, implementations={'x': lambda n: work(k)})",
        "f": "sizes = found['one'].frame\nk = 9",
        5: 'for name, one in found.items():\n    run.table(name, one, unit="s")',
    }
    kernel = start(cells)
    for _ in range(2):
        kernel.run()
        assert (stale_on_disk(), kernel.notice) == (set(), "")
    kernel.run(4)
    assert "two" in stale_on_disk()


def test_a_stale_figure_says_so_in_its_files_and_in_the_report(start):
    figure = 'run.figure("times", Plot(b.columns(), "n", "s"), caption="Times.")'
    kernel = start({**CELLS, "figure": figure})
    kernel.run()
    picture = Path("figures/notebook/toy/times.svg")
    assert "STALE" not in picture.read_text()
    kernel.run("b")
    assert "STALE" in picture.read_text()
    assert "STALE" in kernel.shown("figure")
    assert main(["report", "notebook"]) == 0
    page = Path("results/notebook/report.html").read_text()
    assert page.count("STALE (the timings of b have been replaced)") >= 3


def test_a_duplicate_of_a_notebook_keeps_apart(start):
    for name in ("toy.ipynb", "toy-Copy1.ipynb", "my trial.ipynb", "toy.ipynb"):
        start(session=f"/class/{name}").run("parameters", "set-up")
    assert sorted(load_run("notebook").tables) == ["toy", "toy-2", "toy-Copy1"]


def test_two_kernels_keep_apart(start):
    start().run()
    before = (RESULTS / "samples.csv").read_bytes()
    code = "from rsa_lab.experiments import start_run; start_run('toy')"
    assert b"results/notebook/toy-2," in subprocess.check_output([sys.executable, "-c", code])
    assert (RESULTS / "samples.csv").read_bytes() == before


def test_results_removed_by_hand_are_begun_anew(kernel):
    shutil.rmtree("results")
    kernel.run()
    assert stale(kernel) == set()


def test_a_script_cannot_use_replaced_timings_either(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = start_run("toy")
    old = run.sweep("a", n=[1], implementations={"x": taking(1)})
    run.table("a", old)
    run.sweep("a", n=[1], implementations={"x": taking(2)})
    assert "stale: the timings of a" in (RESULTS / "a.csv").read_text()
    with pytest.raises(StaleInput):
        run.table("a", old)
    assert load_run("notebook").manifest["notebooks"]["toy"]["status"] == "interactive"


def with_module(start, source="def scale():\n    return 1\n"):
    """The workload calls a function from the reader's module, which IPython reloads."""
    save_module(source)
    imports = "%load_ext autoreload\n%autoreload 2\nfrom mine import scale\n"
    cells = CELLS | {"set-up": imports + CELLS["set-up"]}
    return start(cells | {"workload": CELLS["workload"].replace("1 *", "scale() *")})


def test_an_edit_to_an_imported_module_marks_what_ran_the_old_one(start):
    (kernel := with_module(start)).run()
    save_module("def scale():\n    # As before.\n    return 1\n\ndef other():\n    pass\n")
    kernel.run("parameters")
    assert (stale(kernel), kernel.notice) == (set(), "")
    save_module("def scale():\n    return 2\n")
    kernel.run("a", "ratio")  # New times beside old ones.
    assert stale(kernel) == {"ratio", "total", "t-1"}
    assert "The timings of b are stale" in kernel.notice
    assert "scale has changed" in kernel.notice


@pytest.mark.parametrize(
    ("cell", "culprit"),
    [
        ("def work(n):\n    return clock.trial(5)", "work"),
        ("ways['x'] = lambda n: work(2 * n)", "ways[x]"),
        ("ways = {'x': work}", "ways[x]"),
        ("run.params.sizes = [1]", "run"),
        ("factor = 3", "factor"),
        ("passed = 3", "passed"),
    ],
)
def test_whatever_now_stands_for_something_else_is_named(start, cell, culprit):
    kernel = start(CELLS | {"set-up": f"{CELLS['set-up']}\nfactor = passed = 1"})
    kernel.edit("workload", "1 * n", "factor * len(run.params.sizes) * n")
    kernel.edit("a", "=ways", "=ways | {'y': lambda n, k=passed: work(k)}")
    kernel.run()
    kernel.cells["other"] = cell
    kernel.run("other")
    assert "a" in stale(kernel)
    assert f": {culprit} has changed" in kernel.notice


def test_a_function_defined_anew_is_not_timed_in_its_old_form_unmarked(start):
    (kernel := start(CELLS | {"ways": 'ways = {"x": work}'})).run()
    kernel.edit("workload", "1 * n", "2 * n")
    kernel.run("workload", "a")  # `ways` still holds the old function.
    assert "a" in stale(kernel)
    kernel.run("ways", "a")
    assert "a" not in stale(kernel)


def test_after_a_restart_old_timings_are_stale_and_stay_so(kernel, start):
    kernel.edit("workload", "1 * n", "2 * n")
    restarted = start(kernel.cells)
    restarted.run("parameters", "set-up", "workload", "ways", "a")
    assert stale_on_disk() == {"ratio", "total", "t-1"}
    (restarted := start(kernel.cells)).run("parameters", "set-up")  # `work` is not defined yet.
    assert stale_on_disk() == {"ratio", "total", "t-1"}
    assert "The timings of b are stale" in restarted.notice


def test_an_edit_to_our_own_code_asks_for_a_restart(kernel, monkeypatch):
    monkeypatch.setattr("rsa_lab.experiments.measure.digests.our_code", lambda: "other")
    kernel.run("a")
    assert stale(kernel) == {*CELL_OF}
    assert "Restart the kernel" in kernel.notice


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("set-up", "import Plot,", "import Plot, stack,"),
        ("workload", "def work(n):", '\n\ndef work(n):  # So.\n    """A trial."""'),
        ("ways", "}", ', "new": lambda n: work(1)}'),
        (
            "parameters",
            "repeats = 1",
            "import math\nrepeats = {'smoke': 9, 'quick': 9, 'paper': 1}",
        ),
    ],
)
def test_an_edit_that_changes_no_timed_code_marks_nothing(kernel, name, old, new):
    kernel.edit(name, old, new)
    kernel.run(name)
    assert (stale(kernel), kernel.notice) == (set(), "")


@pytest.mark.parametrize(
    "cell", ["import math\nprofile = 'paper'\nsizes = [3]", "sizes = [3]", "sizes.append(3)"]
)
def test_a_parameter_is_noticed_however_it_is_edited(kernel, cell):
    kernel.cells["other"] = cell
    kernel.run("other")
    assert "sizes has changed" in kernel.notice


def test_looking_at_timings_does_not_make_later_results_doubtful(start):
    cells = {name: CELLS[name] for name in ("parameters", "set-up", "workload", "ways", "a")}
    kernel = start(cells | {"look": "a.frame", "calculated": 'run.table("total", {"x": {1: 0.5}})'})
    kernel.run()
    kernel.run("a")
    assert (stale_on_disk(), kernel.notice) == (set(), "")


def test_state_that_a_workload_keeps_for_itself_is_no_edit(start):
    memo = "memo = {}\ndef work(n):\n    return memo.setdefault(len(memo), clock.trial(n))"
    (kernel := start(CELLS | {"workload": memo})).run()
    kernel.run("workload")
    assert (stale(kernel), kernel.notice) == (set(), "")


def test_samples_outlive_a_clean_between_two_changes_of_parameters(kernel):
    before = load_run("notebook").samples
    for sizes in ("[3]", "[1, 2]"):
        kernel.cells["parameters"] = CELLS["parameters"].replace("[1, 2]", sizes)
        kernel.run("parameters")
    assert main(["clean"]) == 0
    kernel.edit("parameters", "[1, 2]", "[4]")
    kernel.run("parameters", "set-up")
    assert load_run("notebook.earlier-1").samples.equals(before)


@pytest.mark.parametrize("sizes", ["range(1, 3)", "2", "__import__('numpy').arange(1, 3)"])
def test_a_parameter_may_be_a_range_an_array_or_one_value(start, sizes):
    kernel = start()
    kernel.edit("parameters", "[1, 2]", sizes)
    kernel.run()
    assert load_run("notebook").tables["toy"]["a"].n.tolist()[-1] == 2


@pytest.mark.parametrize("slug", paper_slugs())
def test_our_papers_take_a_range_or_one_value_where_they_expect_several(start, slug):
    start()
    usual = for_profile(Notebook.find(slug).parameters, "paper")
    lists = {name: values[:1] for name, values in usual.items() if isinstance(values, list)}
    for given in (lambda x: x, lambda x: range(x, x + 1)):
        run = start_run(slug, **{name: given(x) for name, [x] in lists.items()})
        assert vars(run.params) == lists


@pytest.mark.parametrize(
    "cell",
    [
        "modulus = 0x" + "f" * 4096,
        "def work(n):\n    return clock.trial(n + 0 * 0x" + "f" * 4096 + ")",
        "import asyncio\nawait asyncio.sleep(0)",
        "!true",
        "del work, ways, sizes",
        "x = (",
        "work = type('Odd', (), {'__getattr__': lambda *_: 1 / 0, '__reduce_ex__': None})()",
        "work = []\nfor _ in range(5000):\n    work = [work]",
        "%reset -f",
    ],
    ids=range(9),
)
def test_no_cell_is_disturbed(kernel, cell):
    kernel.cells["other"] = cell
    printed = kernel.run("other")
    assert kernel.error is None
    assert not printed or "SyntaxError" in printed


@pytest.mark.parametrize(
    "reads",
    [
        "open(f'../data/{n}.txt').read()",
        "Path.cwd().with_name('data').joinpath(f'{n}.txt').read_bytes()",
        "np.loadtxt(f'../data/{n}.txt')",
        "pd.read_csv(f'../data/{n}.txt', header=None)[0][0]",
    ],
)
def test_an_edited_data_file_marks_the_timings_that_read_it(start, monkeypatch, reads):
    for folder in ("data", "notebooks"):
        Path(folder).mkdir()
    monkeypatch.chdir("notebooks")
    for n in "123":
        Path(f"../data/{n}.txt").write_text("1")
    kernel = start()
    kernel.edit(
        "set-up", "run =", "import numpy as np, pandas as pd\nfrom pathlib import Path\nrun ="
    )
    kernel.edit("workload", "1 * n", f"float({reads})")
    kernel.run()
    work = json.loads((RESULTS / "record.json").read_text())["timed"]["a"]["work"]
    for name, text, marked in [("3", "2", {}), ("2", "2", CELL_OF), ("2", "1", {})]:
        Path(f"../data/{name}.txt").write_text(text)
        kernel.run("ways")
        assert stale(kernel) == {*marked}
    Path("../data/1.txt").write_text("5")
    (kernel := start(kernel.cells)).run("parameters", "set-up")
    assert "the file ../data/1.txt has changed" in kernel.notice
    kernel.run("workload", "ways", "a")  # Another run with the old data did not do like work.
    assert json.loads((RESULTS / "record.json").read_text())["timed"]["a"]["work"] != work


def test_a_file_that_a_workload_writes_for_itself_is_no_input(start):
    notes = "print(n, file=open('log', 'a'))\n    open('log').read()\n    return"
    (kernel := start()).edit("workload", "return", notes)
    kernel.run()
    assert (stale(kernel), kernel.notice) == (set(), "")


@pytest.mark.parametrize(
    "rebinding", ["def work(n):\n    return clock.trial(5)", "work = abs", "ways['x'] = work"]
)
def test_a_function_from_a_sweeps_own_cell_is_followed_when_another_rebinds_it(start, rebinding):
    cells = {name: CELLS[name] for name in ("parameters", "set-up")}
    own = "\n".join(CELLS[name] for name in ("workload", "ways", "a"))
    (kernel := start(cells | {"a": own})).run()
    kernel.cells["other"] = rebinding
    kernel.run("other")
    assert stale_on_disk() == {"a"}
    kernel.run("a")
    assert (stale_on_disk(), kernel.notice) == (set(), "")


@pytest.mark.parametrize(("old", "new"), [("k = 1", "k = 2"), ("k * n", "2 * n")])
def test_an_edited_cell_that_stops_between_two_sweeps_marks_the_second(start, old, new):
    own = "\n".join(CELLS[name] for name in ("workload", "ways", "a", "b")).replace("1 *", "k *")
    cells = {name: CELLS[name] for name in ("parameters", "set-up")}
    start(cells := cells | {"both": f"k = 1\n{own}\nrun.table('b', b)"}).run()
    (kernel := start(cells)).edit("both", "b = ", "1 / 0\nb = ")
    kernel.run("parameters", "set-up", "both")
    assert stale_on_disk() == set()
    kernel.edit("both", old, new)
    kernel.run("both")
    assert stale_on_disk() == {"b"}


@pytest.mark.parametrize("folder", [RESULTS, Path("figures/notebook/toy")], ids=str)
@pytest.mark.parametrize("begun", [False, True])
def test_a_readers_own_file_among_the_results_is_never_removed(start, folder, begun):
    kernel = start()
    if begun:
        kernel.run("parameters", "set-up")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mine.csv").write_text("a year's work")
    kernel.edit("parameters", "[1, 2]", "[3]")
    kernel.run("parameters", "set-up")
    assert [path.read_text() for path in Path().rglob("mine.csv")] == ["a year's work"]
