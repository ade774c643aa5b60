"""Reports and `load_run`, on a small run stored in format 1. Its timings are invented."""

import base64
import re
import shutil
from pathlib import Path

import pytest

from rsa_lab import load_run
from rsa_lab.commands.cli import main

SAMPLE = Path(__file__).parents[1] / "store" / "run_format_1"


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


def test_the_page_opens_with_the_machine_and_needs_no_other_file(mine):
    assert main(["report", str(mine)]) == 0
    page = (mine / "report.html").read_text()
    assert page.index("Invented CPU") < page.index("No GPU") < page.index("A toy paper")
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )


def test_one_machine_is_described_once_whatever_the_commits(mine):
    shutil.copytree(mine / "toy", mine / "later")
    edit(mine / "later/record.json", '"version": "0.1.0"', '"version": "0.2.0"')
    assert main(["report", "mine"]) == 0
    page = (mine / "report.html").read_text()
    assert page.count("No GPU") == 1
    assert "0.2.0, 0.1.0" in page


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
    assert "published ann/local bob/local speed: bob/local ÷ ann/local" in text
    assert "512 8.0 8000 7500 1.07 2.5" in text
    assert "differ in" not in text


def test_runs_side_by_side_share_one_figure(mine):
    copy_of_sample(mine.with_name("yours"))
    assert main(["report", "mine", "yours"]) == 0
    page = Path("results/mine+yours/report.html").read_text()
    [svg] = [base64.b64decode(data).decode() for data in re.findall(r'base64,(.*?)"', page)]
    assert ">CRT (mine)<" in svg
    assert ">CRT (yours)<" in svg


def test_old_runs_under_other_parameters_get_no_ratio_in_the_page_or_in_latex(mine):
    yours = copy_of_sample(mine.with_name("yours"))
    edit(yours / "toy/record.json", '"seed": 1', '"seed": 2')
    assert main(["report", "mine", "yours", "--latex"]) == 0
    for name in ("report.html", "latex/toy/table1.tex", "latex/summary.tex"):
        text = Path("results/mine+yours", name).read_text()
        assert "the runs differ in seed" in text
        assert "speed: yours" not in text


def test_old_runs_keep_their_verdicts_and_the_old_meaning_of_a_spread(mine):
    edit(mine / "toy/samples.csv", "512,plain,0,total,8.0,", "512,plain,0,total,10.0,")
    assert main(["report", "mine"]) == 0
    text = " ".join(re.sub("<.*?>", " ", (mine / "report.html").read_text()).split())
    assert "512 8.0 8000 ±12%" in text
    assert "decided 1 of 1 claim: 1 reproduced" in text
    assert "half the range of the repeats" in text
    assert "95%" not in text


def test_latex_numbers_and_labels_its_tables_and_figures(mine):
    assert main(["report", "mine", "--latex"]) == 0
    table = (mine / "latex/toy/table1.tex").read_text()
    assert r"\caption{Decryption (after Table 1 of the paper).}\label{tab:toy:table1}" in table
    figure = (mine / "latex/toy/fig1.figure.tex").read_text()
    assert r"{The gain from CRT (after Fig. 1 of the paper).}\label{fig:toy:fig1}" in figure


def test_a_folders_name_is_no_latex(mine):
    (mine / "toy").rename(mine / r"a}\typeout{x}")
    assert main(["report", "mine", "--latex"]) == 0
    sources = {path: path.read_text() for path in (mine / "latex").rglob("*.tex")}
    assert not any(r"\typeout" in text for text in sources.values())
    inputs = re.findall(r"\\input\{(.*)\}", sources.pop(mine / "latex/report.tex"))
    assert {mine / "latex" / name for name in inputs} == set(sources)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", '"format": 1', '"format": 99', "has format 99"),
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
