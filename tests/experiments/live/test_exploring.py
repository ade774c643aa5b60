"""Cells run in any order, edited, twice or halfway never leave a stale number unmarked."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rsa_lab import load_run
from rsa_lab.commands.cli import main
from rsa_lab.experiments import start_run
from rsa_lab.experiments.live.origins import StaleInput
from tests.experiments.live.kernel import CELLS, Kernel, clock
from tests.experiments.toy import taking

RESULTS = Path("results/notebook/toy")
CELL_OF = {"a": "a", "ratio": "ratio", "total": "calculated", "t-1": "claim"}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a kernel, after stopping the last one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setattr("os.fsync", lambda _: None)
    kernels = []

    def start(cells=CELLS, **options):
        if kernels:
            kernels.pop().close()
        kernels.append(Kernel(cells, **options))
        return kernels[0]

    yield start
    kernels.pop().close()


@pytest.fixture(params=[True, False], ids=["with cell ids", "without"])
def kernel(start, request):
    """After Run All."""
    kernel = start(ids=request.param)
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
    assert "stale" not in kernel.run()
    assert stale(kernel) == set()


def test_a_sweep_timed_again_marks_all_that_follows_from_it_and_keeps_its_old_samples(kernel):
    before = load_run("notebook")
    kernel.run("b")
    assert stale(kernel) == {"ratio", "total", "t-1"}
    earlier = load_run("notebook.earlier-1")
    assert earlier.samples.equals(before.samples)
    assert earlier.claims.equals(before.claims)

    message = kernel.run("claim")
    assert "the timings of b have been replaced" in message
    assert message.index("ratio = run.table(") < message.index("total = float(")
    kernel.run("ratio", "total", "calculated", "claim")
    assert stale(kernel) == set()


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
    assert "run = start_run(" in message
    assert clock.calls == calls
    kernel.edit("parameters", "[1, 3]", "[1, 2]")
    kernel.run("parameters")
    assert stale(kernel) == set()


def test_no_result_mixes_two_set_ups(kernel):
    kernel.edit("parameters", "[1, 2]", "[2, 3]")
    kernel.run("parameters", "set-up", "a")
    assert 'b = run.sweep("b"' in kernel.run("ratio")
    kernel.run("claim")
    assert isinstance(kernel.error, StaleInput)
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
    cells = {name: CELLS[name] for name in ("parameters", "set-up", "workload", "ways")} | {
        1: "found, label = {}, 'one'",
        2: f"found[label] = {sweep('a')}",
        3: "label = 'two'\nfor repeats in range(3):\n    pass",
        4: f"%%time\nfound[label] = {sweep('b')}",
        5: 'for name, one in found.items():\n    run.table(name, one, unit="s")',
    }
    kernel = start(cells)
    assert "stale" not in kernel.run() + kernel.run()
    assert stale_on_disk() == set()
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


def check_true_or_marked(kernel):
    """Work each unmarked result out afresh from samples.csv. Returns how many there were."""
    marked, run = stale_on_disk(), load_run("notebook")
    samples = pd.read_csv(RESULTS / "samples.csv")
    a, b = (samples[samples.sweep == name].seconds.to_numpy() for name in "ab")
    stored = {n: pd.read_csv(RESULTS / f"{n}.csv").iloc[:, 1].tolist() for n in run.tables["toy"]}
    stored |= {claim.id: [float(claim.measured)] for claim in run.claims.itertuples()}
    for name in stored.keys() - marked:
        right = a if name == "a" else a / b if name == "ratio" else [(a / b).sum()]
        assert stored[name] == pytest.approx(list(right), rel=1e-3), name
        if name in ("a", "ratio"):
            assert run.tables["toy"][name].n.tolist() == kernel.shell.user_ns["sizes"]
    for name, cell in CELL_OF.items():
        if (shown := kernel.shown(cell)) and "stale" not in shown.lower():
            assert name in stored.keys() - marked
    return len(stored.keys() - marked)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_order_each_result_is_true_to_the_samples_or_marked(start, seed):
    source, kernel, order = random.Random(seed), start(ids=seed != 0), list(CELLS)
    kernel.run()
    at, fresh, marked = 0, 0, 0
    for _ in range(70):
        at = source.randrange(len(order)) if source.random() < 0.3 else (at + 1) % len(order)
        if source.random() < 0.05:
            sizes = sorted(source.sample(range(1, 5), 2))
            kernel.cells["parameters"] = CELLS["parameters"].replace("[1, 2]", str(sizes))
            at = 0
        if source.random() < 0.05:
            kernel.cells["workload"] = CELLS["workload"].replace("1 *", f"{source.randint(1, 3)} *")
        if source.random() < 0.02:
            kernel = start(kernel.cells, ids=seed != 0)
            kernel.run("parameters", order[at := 1])
        clock.interrupt_at = clock.calls + source.randint(1, 2) if source.random() < 0.2 else None
        kernel.run(order[at])
        assert isinstance(kernel.error, StaleInput | KeyboardInterrupt | NameError | None)
        fresh, marked = fresh + check_true_or_marked(kernel), marked + len(stale_on_disk())
    assert min(fresh, marked) > 10
    clock.interrupt_at = None
    kernel.run()
    assert check_true_or_marked(kernel) == len(CELL_OF)
