"""A paper of one's own, in any folder, as docs/adding-a-paper.md describes it."""

import re
from pathlib import Path

import pytest

from rsa_lab import load_run
from rsa_lab.commands.cli import main
from rsa_lab.experiments import Plot, start_run
from rsa_lab.experiments.present.saved import read_results
from rsa_lab.experiments.runner.notebooks import Notebook
from tests.experiments.toy import taking
from tests.notebooks import Result, rsa_lab

PAGE = Path(__file__).parents[3] / "docs/adding-a-paper.md"


@pytest.fixture(autouse=True)
def paper(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "my papers"), "--paper", "toy2030"]) == 0
    monkeypatch.chdir(tmp_path / "my papers")


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_the_page_shows_what_init_writes():
    blocks = re.findall(r"```(?:python|toml|csv)\n(.*?)\n```", PAGE.read_text(), re.S)
    files = [path.read_text().strip() for path in sorted(Path("toy2030").rglob("*.*"))]
    assert blocks == files + [cell.source for cell in Notebook.find("toy2030").code_cells]


def test_it_runs_by_name_with_a_module_beside_it_and_any_temporary_folder(tmp_path):
    Path("beside.py").write_text("def mine(bases, e, n):\n    return [pow(x, e, n) for x in bases]")
    edit("toy2030.ipynb", "import random", "import random, beside")
    edit("toy2030.ipynb", "on_gmp()}", "on_gmp(), 'mine': beside.mine}")
    (scratch := tmp_path / "{job}").mkdir()

    done = rsa_lab("reproduce", "toy2030", "--profile", "smoke", env={"TMPDIR": str(scratch)})

    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    result = Result(Path("results/local/toy2030"), Path("figures/local/toy2030"))
    assert list(result.table(1)) == ["key_bits", "plain_ms", "crt_ms", "mine_ms", "note"]
    assert result.table(1).mine_ms.gt(0).all()
    assert result.figure_names == {"fig1"}
    assert result.claims.kind.to_dict() == {"toy2030-1": "main"}
    assert "CRT decryption" in Path("results/local/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("paper.toml", "citation", "citatoin", "paper.toml: unknown key 'citatoin'"),
        ("paper.toml", 'title = "CRT decryption"', "", "paper.toml: it lacks title"),
        ("paper.toml", "most = 8192", 'most = "big"', "limits.key_bits.most must be a number"),
        ("paper.toml", "[tables]", "[tables", "paper.toml: Expected ']'"),
        ("paper.toml", "least = 256", "least = 1024", "key_bits to be at least 1,024 and at most"),
        ("published/table1.csv", "52,", "5x2,", "table1.csv, line 3"),
    ],
)
def test_a_mistake_in_its_folder_is_named_before_any_work(name, old, new, message, capsys):
    edit(f"toy2030/{name}", old, new)
    assert main(["reproduce", "toy2030"]) == 2
    assert message in capsys.readouterr().err
    with pytest.raises(ValueError, match=re.escape(message)):
        start_run("toy2030", key_bits=[512])
    assert not Path("results").exists()


@pytest.mark.parametrize(("messages", "published"), [(32, [8, 52]), (64, [])])
def test_published_values_appear_only_beside_their_own_parameters(messages, published):
    run = start_run("toy2030", messages=messages)
    ways = {"plain": taking(1), "crt": taking(1)}
    table = run.table(1, run.sweep("s", key_bits=[512], implementations=ways))
    lines = {"plain": table.published.plain_ms}
    run.figure(1, Plot({"plain": table["plain_ms"]}, "bits", "ms", published=lines), caption="")
    assert load_run("notebook").published["toy2030"]["table1"].plain_ms.tolist() == published
    figure = read_results(Path("results/notebook"))["toy2030"].figures["fig1"]
    assert bool(figure.plots[0].published) == bool(published)
    assert ("are for messages = 32" in figure.caption) != bool(published)


@pytest.mark.parametrize("slug", ["fadhil2014", "../up", "a b", ""])
def test_init_refuses_a_name_that_could_not_be_run(slug):
    assert main(["init", ".", "--paper", slug]) == 2
