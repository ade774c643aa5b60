"""The report as a reader meets it, on a run with invented timings."""

import re
import shutil
import subprocess

import pytest

from rsa_lab.commands.cli import main
from rsa_lab.experiments import Plot, contradicted, reproduced, start_run
from rsa_lab.experiments.present.saved import Result
from tests.experiments.teaching.test_browser import page  # noqa: F401
from tests.experiments.toy import absent, taking

AWKWARD = "* 100% of a_b & {c} \\relax ≤ 2² × α"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("page"))
        run = start_run("mine", "quick", repeats=1)
        ways = {"tuned_cpu": taking(1e-3), "gpu": absent("no card")}
        sweep = run.sweep("s", bits=range(1, 61), implementations=ways)
        run.table("wide", {f"column_{n}_ms": sweep["tuned_cpu"] for n in range(12)})
        run.table(4, {"gain": {AWKWARD: 2.0}}, title=AWKWARD)
        panel = Plot(sweep.columns(), "bits", "time (s)")
        run.figure(2, panel, panel, caption="Times.")
        run.figure("card", Plot({"gpu": sweep["gpu"]}, "bits", "time (s)"), caption="The card.")
        run.claim("m-1", "A misprint.", "65^4", "erratum")(lambda: contradicted("65^5", "A slip."))
        run.claim("m-2", "An aside.", "2", "supporting", ["fig2"])(lambda: reproduced("2", "So."))
        run.claim("m-3", "Threads help.", "6.04 times", "main", ["card", "table4", "unmade"])(
            lambda: reproduced("1.93 times", "Two threads nearly halve the time.")
        )
        patch.setattr(Result, "drift", 0.07)
        assert main(["report", "notebook", "--latex"]) == 0
    return folder / "results/notebook/report.html"


def test_the_tally_and_the_machine_come_first_then_the_main_claim_and_errata_last(report):
    text = report.read_text()
    parts = ["decided 1 of 1 main claim:", "The quick profile", "varied by up to 7%"]
    parts += [
        "Threads help.",
        "6.04 times",
        "reproduced</b><br>1.93",
    ]
    parts += ["Two threads nearly", "An aside.", "<figcaption>", "A misprint.", "<dt>tuned CPU"]
    assert sorted(parts, key=text.index) == parts
    assert 'class="verdict' not in text[text.index('id="errata"') :]


def test_every_link_leads_somewhere(report):
    text = report.read_text()
    links = set(re.findall(r'href="#(.*?)"', text))
    assert {"mine.table.table4", "mine.figure.fig2", "mine.claim.m-2"} <= links
    assert links - {"top"} <= set(re.findall(r'id="(.*?)"', text))
    assert text.count("<img") == 1
    assert "Not measured: GPU (no card)." in text


def test_on_a_phone_a_verdict_can_be_read_and_leads_to_its_table_and_back(report, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    findings = page.locator("#findings")
    assert findings.locator("tbody th").bounding_box()["width"] > 300
    title = page.locator("b", has_text="Table 4.")
    assert title.bounding_box()["y"] > 800
    findings.get_by_role("link", name="Table 4").click()
    table = page.locator(":target", has=title)
    assert 0 <= table.bounding_box()["y"] < 800
    assert "reproduced 1.93 times" in table.inner_text()
    assert page.get_by_role("link", name="Top").bounding_box()["y"] == pytest.approx(10, abs=10)
    table.get_by_role("link", name="m-3").click()
    assert 0 <= page.locator(":target", has_text="Threads help.").bounding_box()["y"] < 800
    width, height = page.locator("img").evaluate("img => [img.naturalWidth, img.naturalHeight]")
    assert width < 390 < height  # Its two panels stand one under the other, at their full size.


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_its_pages(report):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    done = subprocess.run(command, cwd=report.parent / "latex", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Float too large" not in done.stdout
    assert b"Overfull" not in done.stdout


def test_a_notebook_that_judges_nothing_comes_after_the_papers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start_run("aside", "quick").table("gains", {"gain": {"one": 2.0}})
    start_run("mine", "quick").claim("m-1", "It helps.", "2", "main")(
        lambda: reproduced("2", "So.")
    )
    assert main(["report", "notebook"]) == 0
    text = (tmp_path / "results/notebook/report.html").read_text()
    assert text.index("It helps.") < text.index("No claim was judged.")
