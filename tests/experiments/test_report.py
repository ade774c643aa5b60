"""Reports and `load_run`, on a small run stored in format 1. Its timings are invented."""

import re
import shutil
from pathlib import Path

import pytest

from rsa_lab import load_run
from rsa_lab.cli import main

SAMPLE = Path(__file__).parent / "run_format_1"


def copy_of_sample(target):
    shutil.copytree(SAMPLE, target)
    return target


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return copy_of_sample(tmp_path / "results/mine")


def test_a_run_loads_as_data_frames(mine):
    run = load_run("mine")
    assert run.tables["toy"]["table1"].plain_ms.tolist() == [8000, 16000]
    assert run.published["toy"]["table1"].crt_ms.tolist() == [2.5, 14]
    assert run.samples.groupby("implementation").seconds.count().to_dict() == {
        "crt": 6,
        "gpu": 0,
        "plain": 6,
    }
    assert run.claims[["paper", "id", "verdict"]].to_numpy().tolist() == [
        ["toy", "toy-1", "reproduced"]
    ]
    assert run.manifest["profile"] == "paper"


def test_tables_and_figures_are_rebuilt_from_the_samples(mine):
    edit(mine / "toy/samples.csv", ",total,8.0,", ",total,7.5,")
    assert main(["report", "mine", "--latex"]) == 0
    assert "512,7500,2000,," in (mine / "toy/table1.csv").read_text()
    assert Path("figures/mine/toy/fig1.png").read_bytes().startswith(b"\x89PNG")
    assert (mine / "latex/toy/fig1.pdf").read_bytes().startswith(b"%PDF")
    latex = (mine / "latex/toy/table1.tex").read_text()
    assert r"\toprule" in latex
    assert "512 & 8.0 & 7500 & 2.5 & 2000" in latex


def test_the_page_opens_with_the_scoreboard_and_needs_no_other_file(mine):
    assert main(["report", str(mine)]) == 0
    page = (mine / "report.html").read_text()
    assert page.index("Scoreboard") < page.index("Table 1") < page.index("<img")
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )


def test_text_from_a_run_stays_text(mine):
    for name, text in [("claims.csv", "CRT speeds"), ("samples.csv", "no card")]:
        edit(mine / "toy" / name, text, "<script>100% & $5</script>")
    for text in ("Invented CPU", "Decryption", "The gain"):
        edit(mine / "toy/record.json", text, "<script>")
    assert main(["report", "mine", "--latex"]) == 0
    page = (mine / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;100% &amp; $5" in page
    assert r"100\% \& \$5" in (mine / "latex/toy/table1.tex").read_text()


def test_runs_of_the_same_name_stand_side_by_side(tmp_path, capsys):
    ann, bob = (copy_of_sample(tmp_path / name / "results/local") for name in ("ann", "bob"))
    edit(bob / "toy/samples.csv", ",total,8.0,", ",total,7.5,")
    assert main(["report", str(ann), str(bob), "--out", str(tmp_path)]) == 0
    text = " ".join(re.sub("<.*?>", " ", Path(capsys.readouterr().out.strip()).read_text()).split())
    assert "published ann/local bob/local" in text
    assert "512 8.0 8000 7500" in text


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", '"format": 1', '"format": 2', "has format 2"),
        ("toy/record.json", "{", "", "record.json is damaged"),
        ("toy/record.json", '"table1"', '"../table1"', "cannot name a result"),
        ("toy/record.json", '"machine"', '"engine"', "record.json is damaged"),
        ("toy/samples.csv", "8.0", "eight", "samples.csv is damaged"),
        ("toy/samples.csv", "decryption", "other", "cannot rebuild"),
    ],
)
def test_a_run_that_cannot_be_read_is_named_in_one_line(mine, name, old, new, message, capsys):
    edit(mine / name, old, new)
    assert main(["report", "mine"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_an_unknown_run_lists_the_known_ones(mine):
    with pytest.raises(ValueError, match="no run 'yours': choose from mine"):
        load_run("yours")
