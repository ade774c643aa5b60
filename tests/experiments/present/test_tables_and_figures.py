"""Columns, and the tables and figures made of them."""

import cProfile
import json
import pstats
import re

import numpy as np
import pandas as pd
import pytest

from rsa_lab.experiments import Plot, stack, start_run
from rsa_lab.experiments.measure.columns import Column, Entry, as_column, from_recipe
from rsa_lab.experiments.measure.timing import GENERIC_GMP
from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.tables import Table
from tests.experiments.toy import absent, taking

WAYS = {"own": taking(1e-3), "sequential": taking(4e-3), "multithread": taking(1e-3, 2e-3, 3e-3)}
WAYS["gpu"] = absent("no card")


@pytest.fixture
def sweep(run):
    return run.sweep("s", key_bits=[768, 1024], implementations=WAYS)


def test_a_table_has_the_published_columns_then_ours_then_the_note(run, sweep, saved):
    table = run.table(3, sweep)
    assert (saved / "table3.csv").read_text().splitlines() == [
        "key_bits,sequential_ms,multithread_ms,gpu_ms,own_ms,note",
        "768,3072,1536,,768,gpu_ms: no card",
        "1024,4096,2048,,1024,gpu_ms: no card",
    ]
    assert table.published.sequential_ms[768] == 0.56
    assert table.measured.sequential_ms[768] == 3072
    [published, measured, *_] = table.layout().rows[0][1]
    assert (published.text, measured.text) == ("0.56", "3072")


def test_a_smaller_profile_marks_its_rows_as_reduced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = start_run("mine", "quick", sizes={"smoke": [1], "quick": [2], "paper": [3]})
    table = run.table("t", run.sweep("s", n=run.params.sizes, implementations={"a": taking(1)}))
    assert table.to_csv() == "n,a_ms,note\n2,2000,reduced (quick profile)\n"


def test_a_table_without_a_published_column_is_refused(run, sweep):
    with pytest.raises(ValueError, match="lacks the published columns cryptopp_ms"):
        run.table(1, sweep)


def test_a_calculated_table_keeps_long_integers_exact(run):
    frame = pd.DataFrame({"value": [3**200, 7]}, pd.Index(["n", "e"], name="name"))
    table = run.table("key", frame)
    assert table.to_csv() == f"name,value,note\nn,{3**200},\ne,7,\n"
    assert table.measured.value["n"] == 3**200


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (["768", "8192", "average"], ["512", "768", "1536", "8192", "average"]),
        (["768.0", "8192.0"], ["512", "768.0", "1536", "8192.0"]),
        (["8192", "768"], ["8192", "768", "1536", "512"]),
    ],
)
def test_added_rows_fall_into_place_unless_the_paper_has_its_own_order(printed, expected):
    column = as_column({768: 1, 8192: 2, 1536: 3, 512: 4}, ["bits"])
    table = Table("t", "", {"ms": column}, "bits,ms\n" + "".join(f"{x},9\n" for x in printed))
    assert [label for (label,), _ in table.layout().rows] == expected


def test_generic_gmp_is_named_wherever_a_ratio_to_it_is_shown():
    gmp = Column(("bits",), {(1,): Entry(4, 4, 4, (GENERIC_GMP,))}, [])
    gain = gmp / as_column({1: 2}, ["bits"])
    table = Table("t", "", {"gain": gain})
    figure = Figure("f", "", [Plot({"tuned_cpu": gain}, "bits", "gain")])
    assert all(GENERIC_GMP in text for text in (table.to_csv(), table.to_html(), figure.text))


def test_an_interval_is_shown_as_far_as_it_reaches_to_each_side():
    table = Table("t", "", {"gain": Column(("n",), {(1,): Entry(2.0, 1.9, 3.0)}, [])})
    assert table.layout().rows[0][1][0].spread == "−5% +50%"
    assert "95% interval" in table.to_html()


def test_empty_columns_become_one_note_and_leave_their_published_values(sweep):
    columns = {"gpu_ms": sweep["gpu"], "own_ms": sweep["own"], "gain": sweep["own"] / sweep["gpu"]}
    layout = Table("t", "", columns, "key_bits,gpu_ms\n768,5\n").layout()
    assert layout.headings == [("gpu_ms", ["published"]), ("own_ms", ["measured"])]
    assert layout.footnotes == {"": "Not measured (no card): GPU (ms), gain"}
    assert "<table" not in Table("t", "", {"gpu_ms": sweep["gpu"]}).to_html()


def test_a_wide_table_is_cut_into_even_blocks_that_lose_nothing():
    layout = Table("t", "", {f"c{n}": as_column({1: 10**7 + n}, ["n"]) for n in range(10)}).layout()
    blocks = layout.blocks(90)
    assert [len(block.headings) for block in blocks] == [5, 5]
    assert [shown for block in blocks for shown in block.rows[0][1]] == layout.rows[0][1]
    assert len(layout.blocks(1)) == 10


def test_a_block_has_only_the_rows_that_it_has_values_for():
    columns = {"a": as_column({1: 5, 2: 6}, ["n"]), "b": as_column({2: 7}, ["n"])}
    blocks = Table("t", "", columns).layout().blocks(1)
    assert [[label for (label,), _ in block.rows] for block in blocks] == [["1", "2"], ["2"]]


def test_a_label_is_no_formula_in_the_csv():
    table = Table("t", "", {"gain": as_column({"=1+1": -2.5}, ["name"])})
    assert table.to_csv().splitlines()[1] == "'=1+1,-2.5,"


def test_the_work_on_a_table_is_linear_in_its_rows():
    def calls(rows):
        column = as_column(dict.fromkeys(range(rows), 1.5), ["n"])
        table = Table("t", "", {"a": column}, "n,a\n" + "".join(f"{n},2\n" for n in range(rows)))
        with cProfile.Profile() as profile:
            table.to_csv(), table.to_html()
        return pstats.Stats(profile).total_calls

    calls(1)  # Compiles the template.
    assert calls(2000) < 11 * calls(200)


def test_arithmetic_carries_spreads_and_reasons(sweep):
    speedup = sweep["sequential"] / sweep["multithread"]
    assert speedup.entries[(768,)][:3] == pytest.approx((2, 4 / 3, 4))
    assert (sweep["sequential"] / sweep["gpu"]).entries[(768,)].notes == ("no card",)


def test_a_row_divided_by_itself_has_no_spread(sweep):
    speedup = sweep["multithread"].at(key_bits=768) / sweep["multithread"]
    assert speedup.entries[(768,)][:3] == (1, 1, 1)


def test_every_kind_of_column_is_rebuilt_from_its_recipe(sweep):
    time = sweep["sequential"]
    cases = [
        (time.at(key_bits=np.int64(768)) / time, {768: 1, 1024: 0.75}),
        (time.labels("key_bits") / time, {768: 250, 1024: 250}),
        (np.float64(1000) * time - 72, {768: 3000, 1024: 4024}),
        (pd.Series({768: 6.144, 1024: 4.096}) / time, {768: 2, 1024: 1}),
        ((time + time).with_mean("mean"), {768: 6.144, 1024: 8.192, "mean": 7.168}),
        (stack("row", {"x": time.at(key_bits=768), "y": 5}), {"x": 3.072, "y": 5}),
    ]
    for column, expected in cases:
        rebuilt = from_recipe(json.loads(json.dumps(column.recipe)), sweep.source.samples)
        assert column.series.to_dict() == rebuilt.series.to_dict() == pytest.approx(expected)


def test_a_figure_names_what_it_lacks_and_draws_each_role_its_own_way(run, sweep, tmp_path):
    lines = sweep.columns()
    others = {"published": {"own": {768: 1, 1024: 2}}, "projected": {"own": {1024: 1, 4096: 3}}}
    run.figure(
        3,
        Plot(lines, "size ($)", "time (s)", log="xy", ideal={"limit": 2}, **others),
        Plot(lines, "size", "time (s)", kind="bars"),
        Plot(lines, "size", "time (s)", kind="stacked"),
        Plot({"gpu": lines["gpu"]}, "size", "time (s)", log="xy"),
        caption="Times.",
    )
    svg = (tmp_path / "figures/notebook/fadhil2014/fig3.svg").read_text()
    expected = ["Fig. 3. Times.", "Not measured: GPU (no card).", "size ($)"]
    assert [
        text for text in [*expected, "published", "projected", "limit"] if text not in svg
    ] == []


def test_a_label_has_one_colour_in_all_figures_and_differs_from_its_neighbours(run, tmp_path):
    def colours(name, *labels):
        run.figure(name, Plot({label: {1: 1} for label in labels}, "x", "y"), caption="")
        return colours_on_disk(name)

    def colours_on_disk(name):
        svg = (tmp_path / f"figures/notebook/fadhil2014/{name}.svg").read_text()
        return set(re.findall(r"stroke: (#\w{6}); stroke-width: 1.6", svg))

    colours("first", "mine")
    fixed, together = colours("second", "cpu", "GPU"), colours("third", "cpu", "gpu", "mine")
    assert len(together) == 3
    assert colours_on_disk("first") == together - fixed
