"""`rsa-lab reproduce`: its arguments, and what failures and interruptions leave behind."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest

from rsa_lab.commands.cli import main
from rsa_lab.experiments.runner import planning
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.runner.overrides import parse_value
from tests.experiments.toy import write_notebook
from tests.notebooks import RSA_LAB

START = """
import os, subprocess, time
from pathlib import Path
from rsa_lab.experiments import Timed, Trial, start_run

run = start_run("toy", profile, sizes=sizes, repeats=repeats)

def cell(n):
    if n == 2 and Path("hang").exists():
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        Path("hang").write_text(f"{os.getpid()} {child.pid}")
        time.sleep(600)
    return Trial(lambda: Timed(n, float(os.environ["TAKES"])), bool)
"""


@pytest.fixture(autouse=True)
def toy(tmp_path, monkeypatch):
    """A notebook whose cells take $TAKES seconds, and hang if the file "hang" exists."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAKES", "1")
    write_notebook(
        tmp_path / "toy.ipynb",
        'profile = "quick"\nrepeats = 2\nsizes = {"smoke": [1], "quick": [1, 2], "paper": [9]}',
        START,
        'first = run.sweep("first", n=run.params.sizes, implementations={"a": cell})',
        'second = run.sweep("second", n=[1], implementations={"a": cell})',
        'run.table(1, first, unit="s")',
        'run.table(2, {"ratio": first["a"] / second["a"]})',
    )


def reproduce(*arguments):
    return main(["reproduce", "--profile", "quick", *arguments])


def column(table, name):
    return pd.read_csv(f"results/local/toy/table{table}.csv")[name].tolist()


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def manifest():
    return json.loads(Path("results/local/manifest.json").read_text())


def interrupt(number):
    """Start a run, and send it a signal once it hangs. Returns its status and what outlived it."""
    Path("hang").touch()
    command = [*RSA_LAB, "reproduce", "toy.ipynb", "--profile", "quick"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not Path("hang").read_text():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        started = [psutil.Process(int(pid)) for pid in Path("hang").read_text().split()]
        assert reproduce("toy.ipynb") == 2  # The run's folder is in use.
        process.send_signal(number)
        errors = process.communicate(timeout=120)[1]
    Path("hang").unlink()
    assert errors.splitlines() == ["Stopped. The timings so far are kept; go on with --resume."]
    alive = [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    return process.returncode, alive


@pytest.mark.parametrize("text", ["1024,2048", "[1024, 2048]", " 1024 , 2048, "])
def test_a_list_may_be_written_in_several_ways(text):
    assert parse_value("key_bits", text, [768]) == [1024, 2048]


def test_a_value_takes_the_kind_of_its_default():
    assert parse_value("key_bits", "2048", [768]) == [2048]
    assert parse_value("mb", "1,0.5", [0.1]) == [1, 0.5]
    assert parse_value("names", "a,'b'", ["x"]) == ["a", "b"]
    assert parse_value("flag", "false", True) is False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("toy.ipynb -p size 1", "unknown parameter 'size': choose from repeats, sizes"),
        ("toy.ipynb -p sizes 1,x", "sizes takes values such as 1, not 'x'"),
        ("toy.ipynb -p sizes []", "sizes needs at least one value"),
        ("toy.ipynb -p repeats 0", "repeats must be positive"),
        ("toy.ipynb:table9", "toy has no 'table9': choose from table1, table2"),
        ("fadhil", "fadhil2014"),
        ("toy.ipynb --profile slow", "invalid choice"),
        ("toy.ipynb --run ../elsewhere", "cannot name a run"),
        ("toy.ipynb --require tpu", "choose from cuda, mpi"),
        ("toy.ipynb --out toy.ipynb", "Not a directory"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2_before_any_work(arguments, message, capsys):
    assert reproduce(*arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("results").exists()


def test_an_unmet_requirement_stops_the_run_at_once():
    command = [*RSA_LAB, "reproduce", "toy.ipynb", "--require", "cuda"]
    no_cards = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=no_cards, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("rsa-lab: cuda is required")
    assert not Path("results").exists()


def test_a_requirement_reaches_the_notebook(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rsa_lab.experiments.runner.doctor.require", list)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # The card is gone once the run has begun.
    sweep = 'start_run("lost").sweep("s", implementations={"gpu": on_gpu()}, workload=print, n=[1])'
    write_notebook(
        tmp_path / "lost.ipynb", 'profile = "quick"', "from rsa_lab.experiments import *", sweep
    )
    assert reproduce("lost.ipynb", "--require", "cuda") == 1
    assert "cuda is required, but gpu in sweep 's'" in capsys.readouterr().err


def test_the_estimate_includes_the_gpu_cells_where_there_is_a_card(tmp_path, monkeypatch):
    def estimate(default_profile):
        monkeypatch.setattr(planning, "default_profile", lambda: default_profile)
        [task] = planning.plan(planning.Request(["wang2012"], "quick", {}, tmp_path, "r", False))
        return task.expected_seconds

    assert estimate("paper") > estimate("quick") > 0


def test_a_failed_notebook_does_not_stop_the_next(tmp_path, capsys):
    write_notebook(tmp_path / "bad.ipynb", 'profile = "quick"', "import json\njson.loads('')")
    assert reproduce("bad.ipynb", "toy.ipynb", "-p", "sizes", "[3,", "4]") == 1
    output = capsys.readouterr()
    assert "failed: JSONDecodeError" in output.err
    assert "remaining" in output.out
    assert column(1, "n") == [3, 4]
    statuses = {slug: entry["status"] for slug, entry in manifest()["notebooks"].items()}
    assert statuses == {"bad": "failed", "toy": "complete"}
    everything = b"".join(files("results").values())
    assert b"failed" in Path("results/local/report.html").read_bytes()
    for path in (tmp_path, sys.base_prefix, Path.home()):
        assert f"{path}/".encode() not in everything


def test_what_a_kernel_writes_to_stderr_is_shown_only_if_it_dies(tmp_path, capfd):
    say = "import os, sys, time\nprint('adieu', file=sys.__stderr__, flush=True)\ntime.sleep(1)"
    write_notebook(tmp_path / "lives.ipynb", 'profile = "quick"', say)
    write_notebook(tmp_path / "dies.ipynb", 'profile = "quick"', f"{say}\nos._exit(1)")
    assert reproduce("lives.ipynb") == 0
    assert capfd.readouterr().err == ""
    assert reproduce("dies.ipynb") == 1
    assert "the kernel last said: adieu" in capfd.readouterr().err


def test_ctrl_c_leaves_no_process_and_resume_keeps_the_finished_cells(monkeypatch, capsys):
    assert interrupt(signal.SIGINT) == (130, [])
    assert manifest()["status"] == "interrupted"
    os.environ["TAKES"] = "2"

    assert reproduce("toy.ipynb", "--resume", "-p", "sizes", "1,3") == 2
    assert "begun with sizes = [1, 2], not [1, 3]" in capsys.readouterr().err
    with monkeypatch.context() as elsewhere:
        other = {**planning.describe_machine(), "cpu": "abacus"}
        elsewhere.setattr(planning, "describe_machine", lambda: other)
        assert reproduce("toy.ipynb", "--resume") == 2
        assert "not abacus" in capsys.readouterr().err

    assert main(["reproduce", "toy.ipynb", "--resume"]) == 0
    assert column(1, "a_s") == [1, 2]
    assert manifest()["status"] == "complete"


def test_an_earlier_result_outlives_sigterm_and_a_disk_that_fills():
    assert reproduce("toy.ipynb") == 0
    earlier = files("results/local/toy")
    os.environ["TAKES"] = "2"

    assert interrupt(signal.SIGTERM) == (143, [])
    assert files("results/local/toy") == earlier

    def limit_files():  # Writes then fail part-way through samples.csv, as on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [*RSA_LAB, "reproduce", "toy.ipynb", "--profile", "quick", "-p", "repeats", "200"]
    full = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert full.returncode == 1
    assert "File too large" in full.stderr
    assert "Traceback" not in full.stderr, full.stderr
    assert files("results/local/toy") == earlier

    assert reproduce("toy.ipynb", "--resume") == 0
    assert len(pd.read_csv("results/local/toy/samples.csv")) == 600
    assert column(1, "a_s") == [2, 2]
    assert {p.name for p in Path("results/local").iterdir()} == {
        "toy",
        "manifest.json",
        "report.html",
    }


def test_one_table_runs_only_the_cells_it_needs():
    sources = [cell.source for cell in Notebook.find("toy.ipynb").only(["table1"]).code_cells]
    assert len(sources) == 4
    assert not any("second =" in source for source in sources)


def test_timing_one_table_again_keeps_the_rest_of_a_result_and_updates_what_follows(capsys):
    assert reproduce("toy.ipynb") == 0
    os.environ["TAKES"] = "3"
    assert reproduce("toy.ipynb:table1", "-p", "sizes", "5") == 2
    assert "name another run" in capsys.readouterr().err
    assert reproduce("toy.ipynb:table1") == 0
    assert column(1, "a_s") == [3, 3]
    assert column(2, "ratio")[0] == 3


@pytest.fixture
def in_process(monkeypatch):
    """Runs a notebook's cells here, for the tests that are not about its kernel."""

    def execute(notebook, parameters, place, required, watch):
        first, *cells = (cell.source for cell in notebook.code_cells)
        injected = [f"{name} = {value!r}" for name, value in parameters.items()]
        with monkeypatch.context() as kernel:
            kernel.setenv("RSA_LAB_PLACE", json.dumps(list(map(str, place.folders))))
            kernel.setattr("rsa_lab.experiments.start._runs", {})
            try:
                exec("\n".join([first, *injected, *cells]), {})
            except ValueError as error:
                return str(error)
        return None

    monkeypatch.setattr("rsa_lab.experiments.runner.reproduce.execute", execute)


@pytest.mark.usefixtures("in_process")
def test_a_replaced_result_is_kept_until_it_is_cleaned(capsys):
    assert reproduce("toy") == 0
    first = Path("results/local/toy/samples.csv").read_bytes()
    assert main(["reproduce", "toy", "--profile", "smoke"]) == 0
    assert capsys.readouterr().out.count("is kept in results/local.earlier-1/toy") == 1
    assert Path("results/local.earlier-1/toy/samples.csv").read_bytes() == first
    assert main(["report", "local.earlier-1", "local"]) == 0

    assert main(["clean", "other"]) == 0
    assert Path("results/local.earlier-1").exists()
    assert main(["clean"]) == 0
    assert not list(Path().glob("*/local.earlier-1"))
    assert column(1, "n") == [1]


def fail_after_the_first_sweep(path):
    sweep = 'run.sweep("{}", n=[1], implementations={{"a": cell}})'.format
    fail = 'int(os.environ["TAKES"])'
    path.parent.mkdir(exist_ok=True)
    write_notebook(path, 'profile = "quick"\nrepeats = 1\nsizes = 1', START, sweep("a"), fail)
    os.environ["TAKES"] = "0.5"
    assert reproduce(str(path)) == 1


@pytest.mark.usefixtures("in_process")
def test_a_bare_resume_finds_a_notebook_of_ones_own_and_forgetting_it_loses_nothing(tmp_path):
    fail_after_the_first_sweep(tmp_path / "work/mine.ipynb")
    assert reproduce("work/mine.ipynb") == reproduce("work/mine.ipynb") == 1
    os.environ["TAKES"] = "2"
    assert main(["reproduce", "--resume"]) == 0
    for run in ("local", "local.earlier-1", "local.earlier-2"):
        assert pd.read_csv(f"results/{run}/mine/samples.csv").seconds.tolist() == [0.5]


def edit_toy(old, new):
    notebook = nbformat.read("toy.ipynb", as_version=4)
    [cell] = [cell for cell in notebook.cells if old in cell.source]
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, "toy.ipynb")


@pytest.mark.parametrize("fails", [True, False], ids=["unfinished", "complete"])
def test_resume_times_again_what_a_module_has_changed_and_says_so(fails, capsys):
    def write(factor):
        Path("mine.py").write_text(f"FACTOR = {factor}")

    edit_toy('n=[1], implementations={"a": cell}', "n=[1], implementations={'a': scaled}")
    edit_toy(
        "def cell(n):",
        "scaled = lambda n: Trial(lambda: Timed(1, mine.FACTOR), bool)\ndef cell(n):",
    )
    edit_toy("import os,", "import mine, os,")
    edit_toy("run.table(2,", f"assert not {fails}; run.table(2,")
    write(4)
    assert reproduce("toy.ipynb") == fails
    edit_toy(f"not {fails}", "not False")
    write(0.5)
    os.environ["TAKES"] = "7"  # No code has changed for the first sweep, which is kept.
    assert main(["reproduce", "--resume"]) == 0
    assert "toy: second was timed again, since mine.FACTOR has changed" in capsys.readouterr().out
    assert (column(1, "a_s"), column(2, "ratio")[0]) == ([1, 1], 2)
    assert 4 in pd.read_csv("results/local.earlier-1/toy/samples.csv").seconds.tolist()
    assert not Path("results/local.earlier-2").exists()


@pytest.mark.usefixtures("in_process")
def test_resume_takes_an_edited_parameter_and_keeps_those_that_were_typed(capsys):
    assert reproduce("toy", "-p", "repeats", "3") == 0
    assert reproduce("toy", "--resume") == 0
    assert not Path("results/local.earlier-1").exists()
    edit_toy("[1, 2]", "[1, 3]")
    assert reproduce("toy", "--resume") == 0
    assert "first was timed again, since the rows have changed" in capsys.readouterr().out
    assert column(1, "n") == [1, 3]
    assert len(pd.read_csv("results/local/toy/samples.csv")) == 9


@pytest.mark.usefixtures("in_process")
def test_resume_cannot_vouch_for_timings_of_an_earlier_format(capsys):
    shutil.copytree(Path(__file__).parents[1] / "store/run_format_2", "results/local")
    record = json.loads((path := Path("results/local/toy/record.json")).read_text())
    path.write_text(
        json.dumps({**record, "machine": planning.describe_machine(), "status": "failed"})
    )
    edit_toy('"first"', "'decryption'")
    assert main(["reproduce", "toy", "--resume"]) == 0
    assert "the code that it ran is not known" in capsys.readouterr().out
    assert 8 in pd.read_csv("results/local.earlier-1/toy/samples.csv").seconds.tolist()


@pytest.mark.usefixtures("in_process")
def test_a_sweep_may_be_timed_twice_as_in_jupyterlab():
    edit_toy(
        "run.table(1,",
        "first = run.sweep('first', n=[1], implementations={'a': cell}); run.table(1,",
    )
    assert reproduce("toy") == 0
    assert column(1, "n") == [1]


@pytest.mark.usefixtures("in_process")
def test_resuming_a_received_run_runs_none_of_its_text(tmp_path, capsys):
    fail_after_the_first_sweep(tmp_path / "work/mine.ipynb")
    os.environ["TAKES"] = "2"
    path = Path("results/local/mine/record.json")
    record = json.loads(path.read_text())
    record["parameters"]["open('ran', 'w'); x"] = 1
    write_notebook(path.with_name("mine.ipynb"), 'profile = "quick"', "open('ran', 'w')")
    path.write_text(json.dumps({**record, "notebook": "results/local/mine/mine.ipynb"}))
    assert main(["reproduce", "--resume"]) == 2
    assert "no notebook" in capsys.readouterr().err
    assert main(["reproduce", "work/mine.ipynb", "--resume"]) == 0
    assert not Path("ran").exists()


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_a_damaged_result_blocks_no_other_and_can_be_timed_anew(resume, capsys):
    Path("other.ipynb").write_bytes(Path("toy.ipynb").read_bytes())
    assert reproduce("toy") == 0
    Path("results/local/toy/record.json").write_text("{")
    assert reproduce("other", *resume) == 0
    [line] = capsys.readouterr().err.splitlines()
    assert "toy/record.json is damaged" in line
    assert "reproduce toy again" in line
    assert reproduce("toy", *resume) == 0
    assert main(["report", "local"]) == 0
    assert Path("results/local.earlier-1/toy/samples.csv").exists()


@pytest.mark.parametrize(
    "arguments",
    ["wang2012 -p dimension 4096", "-p key_bits 1000000", "liu2021 -p key_bits 1000000"],
)
def test_a_parameter_past_its_limit_is_refused_before_any_work(arguments, monkeypatch, capsys):
    monkeypatch.delattr("rsa_lab.experiments.runner.reproduce.execute")
    assert reproduce(*arguments.split()) == 2
    assert f"needs {arguments.split()[-2]} to be" in capsys.readouterr().err
    assert not Path("results").exists()


def test_the_survey_is_found_by_name_and_is_not_among_the_default_papers(tmp_path):
    assert Notebook.find("survey").slug == "survey"
    tasks = planning.plan(planning.Request([], "smoke", {}, tmp_path, "r", False))
    slugs = ["alshorman2018", "ayub2019", "fadhil2014", "liu2021", "wang2012"]
    assert [task.notebook.slug for task in tasks] == slugs


def test_resume_after_a_kill_notices_edited_data_and_leaves_a_readers_files(capsys):
    read = "def read(n):\n    return Trial(lambda: Timed(n, float(Path('data').read_text())), bool)"
    sweep = 'a = run.sweep("a", n=[1, 2], implementations={"a": read, "b": cell})'
    parameters = 'profile = "quick"\nrepeats = 1\nsizes = 0'
    write_notebook(Path("toy.ipynb"), parameters, START, read, sweep, 'run.table(1, a, unit="s")')
    Path("data").write_text("3")
    interrupt(signal.SIGTERM)
    Path("data").write_text("4")
    mine = [Path("results/local/toy/mine.csv"), Path("figures/local/toy/mine.pdf")]
    for path in mine:
        path.touch()
    assert reproduce("--resume") == 0
    assert all(map(Path.exists, mine))
    assert "a was timed again, since the file data has changed" in capsys.readouterr().out
    assert column(1, "a_s") == [4, 4]
    assert reproduce("--resume") == 0  # Every cell is finished, so none reads the file.
    assert "timed again" not in capsys.readouterr().out
    Path("data").write_text("5")
    assert reproduce("--resume") == 0
    assert column(1, "a_s") == [5, 5]


def test_a_failed_run_names_neither_the_user_nor_the_host_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home/alice"))
    monkeypatch.setattr("socket.gethostname", lambda: "wonderland.example")
    home.mkdir(parents=True)
    (home / "data").touch()
    cell = """
from rsa_lab.experiments import EmptyCell
home = Path.home()
print(home, [home / "x"], f"<{home}>", f"a,{home}", home.as_uri(), f"/scratch/{home.name}/x")
def empty(n):
    raise EmptyCell(f"{home}/x is missing, unlike {(home / 'data').read_text()}")
run.table(1, run.sweep("a", n=[1], implementations={"a": empty}))
assert os.environ["TAKES"] == "2", f"[mpiexec@{'dnalrednow'[::-1]}] cannot read\\n{home}"
"""
    notebook = write_notebook(
        home / "mine.ipynb", 'profile = "quick"\nsizes = repeats = 1', START, cell
    )
    assert reproduce(str(notebook)) == 1
    everything = b"".join(files("results").values())
    assert b".../x is missing" in everything
    for name in (b"alice", b"wonderland", bytes(tmp_path)):
        assert name not in everything
    os.environ["TAKES"] = "2"
    assert reproduce("--resume") == 0
