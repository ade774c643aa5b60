"""Whole reports of the five papers, from made-up runs on machines that we do not have."""

import re
from dataclasses import replace

import pytest

from rsa_lab.experiments.present.report import write_report
from rsa_lab.experiments.present.saved import read_results
from tests.experiments.present import made_up
from tests.experiments.present.test_claims import words
from tests.experiments.teaching.test_browser import page  # noqa: F401


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Drawing is slow, so each paper keeps only its first figure."""
    root = tmp_path_factory.mktemp("made_up")
    return {
        folder.name: {
            slug: replace(result, figures=dict([*result.figures.items()][:1]))
            for slug, result in read_results(folder).items()
        }
        for folder in (made_up.laptop(root), made_up.h100(root))
    }


@pytest.fixture(scope="module")
def node(runs, tmp_path_factory):
    return write_report({"made-up-h100": runs["made-up-h100"]}, tmp_path_factory.mktemp("node"))


@pytest.fixture(scope="module")
def both(runs, tmp_path_factory):
    return write_report(runs, tmp_path_factory.mktemp("both"))


def section(path, name):
    return re.search(rf'(?s)<section id="{name}">.*?</section>', path.read_text())[0]


def test_a_node_with_a_card_and_64_cores_lacks_nothing(node):
    text = words(node.read_text())
    assert re.search(r"This run decided (\d+) of \1 main claims", text)
    assert re.search("Made-up server, 64 cores, .*? GB, Made-up H100", text)
    lacks = ["No GPU:", "Too few cores", "A busy machine", "What would decide", "To decide it"]
    assert [lack for lack in lacks if lack in text] == []


def test_errata_are_a_list_with_the_doubtful_ones_apart(node):
    errata, doubtful = section(node, "errata").split('id="doubtful"')
    assert 'class="verdict' not in errata + doubtful
    assert "Printed:" in errata
    assert "Printed:" not in doubtful
    assert set(made_up.DOUBTFUL) <= set(re.findall(r'id="\w+\.claim\.(.*?)"', doubtful))


def test_the_top_groups_what_would_decide_the_open_claims(runs, both):
    top = section(both, "summary")
    [command] = re.findall("with an NVIDIA GPU, run <code>(.*?)</code>", top)
    assert command == "rsa-lab reproduce fadhil2014 liu2021 wang2012 --profile paper"
    claims = [claim for result in runs["made-up-quick"].values() for claim in result.claims]
    undecided = {claim.id for claim in claims if claim.remedy and claim.kind == "main"}
    assert set(re.findall(r'\.claim\.(.*?)"', top.partition("</details>")[0])) == undecided


def test_the_top_says_which_run_was_faster_and_where_verdicts_differ(both):
    top = words(section(both, "summary"))
    speeds = re.findall(r"made-up-h100 was the faster. In \d+ jobs, .*? typically ([\d.]+)", top)
    assert list(map(float, speeds)) == pytest.approx([made_up.NODE_SPEED] * 5, rel=0.1)
    assert re.search("Not testable in made-up-quick, reproduced in made-up-h100: .*fadhil-9", top)


def test_a_busy_machine_is_named_with_the_cores_that_it_gave(both):
    assert "2 threads of a control job got 1.1 cores" in both.read_text()


def test_work_at_another_dimension_has_its_own_title_and_no_ratio(both):
    tables = re.findall(
        r"(?s)<p><b>([^<]*dimension \d+[^<]*)</b></p>(.*?)</thead>", both.read_text()
    )
    assert len(tables) > 2
    for title, head in tables:
        assert ("1024" in title, "2048" in title) != (True, True)
        assert "speed:" not in head
        assert "1024" not in title or "made-up-h100" not in head


def test_every_anchor_is_there_once(both):
    text = both.read_text()
    anchors = re.findall(r' id="(.*?)"', text)
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r'href="#(.*?)"', text)) - {"top"} <= set(anchors)


def test_tables_fit_a_laptops_notebook_and_the_page_fits_a_phone(node, both, page):  # noqa: F811
    for report in (node, both):
        page.set_viewport_size({"width": 1280, "height": 900})
        page.goto(report.as_uri())
        widths = page.locator(".wide table").evaluate_all("all => all.map(t => t.offsetWidth)")
        assert 600 < max(widths) <= 914
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
