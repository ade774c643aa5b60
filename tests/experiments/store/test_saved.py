"""Runs that are cut short, damaged, edited or hostile are noticed before anything is rewritten."""

import cProfile
import json
import pstats
import random
import shutil
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from rsa_lab import load_run
from rsa_lab.commands.cli import main
from rsa_lab.experiments import reproduced, start_run
from rsa_lab.experiments.present.saved import read_results
from tests.experiments.toy import taking

SAMPLES = {n: Path(__file__).with_name(f"run_format_{n}") for n in (1, 2, 3)}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def received(format=2):
    return Path(shutil.copytree(SAMPLES[format], "results/r"))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(capsys):
    before = files()
    assert main(["report", "r", "--latex"]) == 2
    assert files() == before
    [line] = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("format", "kind", "evidence"),
    [(1, "supporting", ""), (2, "main", "table1 fig1"), (3, "main", "table1")],
)
def test_each_format_opens_with_its_values(format, kind, evidence, capsys):
    run = load_run(SAMPLES[format])
    assert run.tables["toy"]["table1"].plain_ms.tolist() == [8000, 16000]
    assert run.tables["toy"]["table1"].crt_ms.tolist() == [2000, 4000]
    claim = next(run.claims.itertuples())
    assert (claim.verdict, claim.measured) == ("reproduced", "4 times")
    assert (claim.kind, claim.evidence) == (kind, evidence)
    assert capsys.readouterr().err == ""


def test_format_3_pairs_its_rounds_and_keeps_what_would_decide_a_claim():
    result = read_results(SAMPLES[3])["toy"]
    entry = result.tables["threads"]["gain"].entries[(2,)]
    assert (entry.value, len(entry.rounds), entry.rounds[max(entry.rounds)].cores) == (1.6, 3, 2)
    assert "an NVIDIA GPU" in result.claims[1].remedy


def test_the_reference_run_reports_the_values_and_verdicts_that_it_stored():
    folder = Path(__file__).parents[3] / "results/reference-cpu"
    for slug, result in read_results(folder).items():
        for name, table in result.tables.items():
            assert table.to_csv() == (folder / slug / f"{name}.csv").read_text(), (slug, name)
        stored = pd.read_csv(folder / slug / "claims.csv").verdict if result.claims else []
        assert [claim.verdict for claim in result.claims] == list(stored)


def test_format_2_has_a_headline_and_a_drift():
    result = read_results(SAMPLES[2])["toy"]
    assert result.headline.id == "toy-1"
    assert result.drift == pytest.approx(2.09 / 2.01 - 1)  # Means of three run from 2 to 2.1 ms.


@pytest.mark.parametrize(
    ("format", "name"), [(1, "samples.csv"), (2, "samples.csv"), (2, "claims.csv")]
)
def test_a_file_that_is_cut_short_is_named(format, name, capsys):
    path = received(format) / "toy" / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    assert f"{name} is cut short" in refusal(capsys)


def test_format_1_cut_between_two_rows_is_noticed_by_its_table(capsys):
    samples = received(1) / "toy/samples.csv"
    samples.with_name("table1.csv").write_text("key_bits\n512\n1024\n")
    samples.write_text(samples.read_text().partition("decryption,key_bits=1024")[0])
    assert "samples.csv is cut short" in refusal(capsys)


@pytest.mark.parametrize(
    "link", ["results/r/toy/table1.csv", "results/r/latex", "results/r/other", "figures/r"]
)
def test_nothing_is_written_through_a_link(link, tmp_path, capsys):
    received()
    Path("outside").mkdir()
    Path("outside/file").write_text("mine")
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(tmp_path / ("outside/file" if link.endswith("csv") else "outside"))
    assert f"{link} is a link" in refusal(capsys)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("machine", None),
        ("seconds", "soon"),
        ("tables", {"t": {"title": "", "published": "", "columns": {"c": ["exec", "1"]}}}),
        ("figures", {"f": {"caption": 3, "plots": []}}),
    ],
)
def test_a_record_of_the_wrong_shape_is_named_with_the_cure(key, value, capsys):
    path = received(1) / "toy/record.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), key: value}))
    line = refusal(capsys)
    assert "record.json" in line
    assert "reproduce toy again" in line


def test_a_stray_quote_is_named(capsys):
    path = received() / "toy/samples.csv"
    path.write_text(path.read_text().replace("decryption", '"decryption', 1))
    assert "samples.csv is damaged" in refusal(capsys)


def test_edited_samples_give_new_tables_and_no_verdict(capsys):
    path = received() / "toy/samples.csv"
    path.write_text(path.read_text().replace(",8.0,", ",1.0,"))
    run = load_run("r")
    assert run.tables["toy"]["table1"].plain_ms[0] == 1000
    assert run.claims.verdict.tolist() == ["stale"]
    assert "samples.csv was edited" in capsys.readouterr().err


def test_text_that_a_spreadsheet_would_run_stays_text():
    run = start_run("toy", "paper")
    sweep = run.sweep("@s", n=[-1], implementations={"=1+1": taking(-1)})
    run.table("t", {"+a": {"=1+1": -2.5, "'=quoted": 1}})
    run.claim("t-1", "=HYPERLINK(1)", "-1+2")(lambda: reproduced("-3", "@x"))
    cells = {c for p in Path().rglob("*.csv") for c in p.read_text().replace("\n", ",").split(",")}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-2.5", "-3"}
    saved = load_run("notebook")
    assert saved.tables["toy"]["t"].row.tolist() == ["=1+1", "'=quoted"]
    assert saved.claims[["claim", "published"]].to_numpy().tolist() == [["=HYPERLINK(1)", "-1+2"]]
    assert {*saved.samples.implementation} == {*sweep.implementations}


def mutated(content, source):
    at, length = source.randrange(len(content)), source.randint(1, 40)
    flipped = bytes([content[at] ^ 1 << source.randrange(8)])
    return source.choice(
        [
            content[:at],
            content[:at] + flipped + content[at + 1 :],
            content[:at] + flipped + content[at + 1 :],
            content[:at] + content[at + length :],
            content[: at + length] + content[at:],
            content[:at] + bytes(length) + content[at + length :],
            content[:at] + source.choice([b'"', b"9" * 5000, b"[" * 5000, b"1e999"]) + content[at:],
        ]
    )


def test_a_mutated_run_gives_its_values_or_names_the_file(capsys):
    def values():
        run = load_run("r")
        frames = (
            run.samples,
            run.claims,
            run.tables["toy"]["table1"],
            run.published["toy"]["table1"],
        )
        return [frame.to_csv() for frame in frames], run.manifest

    source, paths = random.Random(2), sorted(filter(Path.is_file, received().rglob("*")))
    right, outcomes = values(), set()
    tracemalloc.start()
    for path in source.choices(paths, k=150):
        whole = path.read_bytes()
        path.write_bytes(mutated(whole, source))
        try:
            outcome = "right" if values() == right else "warned"
            message = capsys.readouterr().err
        except ValueError as error:
            outcome, message = "refused", str(error)
        assert outcome == "right" or path.name in message, path.read_bytes()
        outcomes.add(outcome)
        path.write_bytes(whole)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcomes >= {"warned", "refused"}
    assert peak < 50 << 20


def test_ten_times_the_rows_take_ten_times_the_work():
    def calls(rows):
        with cProfile.Profile() as timing:
            run = start_run("toy", "paper", rows=rows, repeats=1)
            sweep = run.sweep("s", n=range(1, rows + 1), implementations={"a": taking(1)})
            run.table("t", {"a_ms": 1000 * sweep["a"], "gain": sweep["a"].at(n=1) / sweep["a"]})
        with cProfile.Profile() as reporting:
            assert main(["report", "notebook", "--latex"]) == 0
        return [pstats.Stats(profile).total_calls for profile in (timing, reporting)]

    calls(1)  # Imports and templates.
    assert all(2 * few < many < 11 * few for few, many in zip(calls(200), calls(2000), strict=True))
