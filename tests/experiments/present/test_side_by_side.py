"""Which timings of two runs may be divided, and in which direction. All are invented."""

from dataclasses import replace
from pathlib import Path

import pytest

from rsa_lab.experiments.measure.columns import from_samples
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.present.comparing import Comparison
from rsa_lab.experiments.present.exhibits import Exhibits
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.present.saved import read_results
from rsa_lab.experiments.present.tables import Table
from rsa_lab.experiments.store.samples import TOTAL, Sample

TOY = read_results(Path(__file__).parents[1] / "store/run_format_2")["toy"]


def result(times, *, format=3, work=None, note="", title="Times", **parameters):
    """Each implementation takes its time for each of 10 and 20 items."""
    samples = [
        Sample("sorting", f"items={items}", name, seconds=items * seconds, note=note)
        for name, seconds in times.items()
        for items in (10, 20)
    ]
    timed = {"sorting": {"work": dict.fromkeys(times, "same") | (work or {})}}
    record = {"format": format, "parameters": parameters, "timed": timed if format > 2 else {}}
    made = replace(TOY, record=TOY.record | record, samples=samples, figures={})
    table = Table("t", title, {name: column(made, name) for name in times})
    return replace(made, tables={"t": table})


def column(made, name):
    return from_samples(made.samples, "sorting", TOTAL, "median").at(implementation=name)


def speeds(first, later, derive=lambda made: column(made, "a")):
    found, why = Comparison(first, later).speeds(derive(first), derive(later))
    return [entry.value for entry in found.entries.values()], why


def tables(first, later):
    return Exhibits("toy", {"x": first, "y": later}, several=True).tables["t"]


@pytest.mark.parametrize(
    ("derive", "expected"),
    [
        (lambda made: 1000 * column(made, "a"), [4, 4]),
        (lambda made: column(made, "a").labels("items") / column(made, "a"), [4, 4]),
        (lambda made: (column(made, "a") + column(made, "a")).with_mean("mean"), [4, 4, 4]),
        (lambda made: column(made, "b") / column(made, "a"), []),
    ],
    ids=["time", "rate", "sum and mean", "speed-up"],
)
def test_above_one_always_means_that_the_later_run_was_faster(derive, expected):
    assert speeds(result({"a": 4, "b": 8}), result({"a": 1, "b": 1}), derive) == (expected, "")


def test_only_the_column_whose_work_differs_loses_its_ratio():
    [(_, layout)] = tables(result({"a": 2, "b": 2}), result({"a": 1, "b": 1}, work={"b": "less"}))
    assert layout.headings == [("a", ["x", "y", "speed: y ÷ x"]), ("b", ["x", "y"])]
    assert "not compared where the runs timed different work" in layout.footnotes[""]


def test_values_from_different_rows_are_not_divided():
    first, later = result({"a": 2}), result({"a": 1})
    largest = {id(first): 20, id(later): 10}
    found = speeds(first, later, lambda made: column(made, "a").at(items=largest[id(made)]))
    assert found == ([], "the runs timed different work")


@pytest.mark.parametrize("other_format", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs", "like"),
    [
        ({"repeats": 3, "file_repeats": 2}, {"repeats": 5, "file_repeats": 1}, True),
        ({"sizes": [10]}, {"sizes": [10, 20]}, True),
        ({"primes": [3, 5]}, {"primes": [3, 7]}, False),
        ({"dimension": 10}, {"dimension": 20}, False),
    ],
)
def test_an_old_run_is_compared_only_if_just_rows_and_repeats_differ(
    ours, theirs, like, other_format
):
    found = speeds(
        result({"a": 2}, format=2, **ours), result({"a": 1}, format=other_format, **theirs)
    )
    assert found == (([2, 2], "") if like else ([], f"the runs differ in {next(iter(ours))}"))


def test_a_note_on_all_of_a_runs_timings_is_given_once():
    [(_, both)] = tables(result({"a": 2}, note="reduced"), result({"a": 1}, note="reduced"))
    [(_, one)] = tables(result({"a": 2}, note="reduced"), result({"a": 1}))
    assert both.footnotes == {"": "All timings in x and y: reduced"}
    assert one.footnotes == {"": "All timings in x: reduced"}


def test_stale_timings_are_not_compared():
    values, why = speeds(result({"a": 2}), replace(result({"a": 1}), stale=True))
    assert (values, "stale" in why) == ([], True)


def test_each_title_stays_with_its_own_run():
    first = result({"a": 2}, title="At 2048")
    apart = tables(first, result({"a": 1}, title="At 1024", work={"a": "less"}))
    assert [(title, layout.headings) for title, layout in apart] == [
        ("At 2048", [("a", ["x"])]),
        ("At 1024", [("a", ["y"])]),
    ]
    [(title, _)] = tables(first, result({"a": 1}, title="On 64 threads"))
    assert title == "In x: At 2048. In y: On 64 threads."


def test_the_summary_names_the_faster_run_and_its_best_and_worst_jobs():
    first, later = result({"a": 1, "b": 1, "c": 3}), result({"a": 2, "b": 4, "c": 1})
    assert Comparison(first, later).outcome("x", "y") == (
        "x was the faster. In 3 jobs, y was typically 0.5 times as fast as x. It did best at "
        "sorting (c), with 3 times, and worst at sorting (b), with 0.25 times."
    )
    assert "not compared" in Comparison(first, result({"a": 2}, note=CROWDED)).outcome("x", "y")


def test_a_shared_figure_has_all_that_any_run_drew_of_the_published_lines():
    def with_published(**lines):
        plot = Plot({"a": {1: 1}}, "x", "y", published=lines)
        return replace(result({"a": 1}), figures={"f": Figure("f", "Times.", [plot])})

    runs = {"x": with_published(a={1: 1}), "y": with_published(a={1: 1, 64: 9}, b={1: 2})}
    [figure] = Exhibits("toy", runs, several=True).figures["f"]
    lines = {
        label: len(c.entries) for role, label, c in figure.plots[0].drawn() if role == "published"
    }
    assert lines == {"a": 2, "b": 1}
