"""What is drawn, what is left out, and in whose style."""

import io
import re

import matplotlib
import matplotlib.image
import pytest

from rsa_lab.experiments import Plot
from rsa_lab.experiments.measure.columns import Column, Entry
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.present.drawing import _compose, assign_styles, draw, save_figure
from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.vocabulary import VOCABULARY

SCALING = Column(
    ("ranks",), {(1,): Entry(1, 1, 1), (2,): Entry(2, 2, 2), (64,): Entry(1, 1, 1, (CROWDED,))}, []
)
NO_CARD = Column(("ranks",), {(1,): Entry(notes=("no card",))}, [])


def figure_of(*plots):
    return Figure("f", "The caption.", plots)


def drawn(figure, suffix="svg"):
    return draw(figure, assign_styles([figure]), [suffix])[suffix]


def texts(figure):
    return re.findall(r"<text[^>]*>(.*?)</text>", drawn(figure).decode())


def test_crowded_points_are_left_out_unless_asked_for():
    without = figure_of(Plot({"a": SCALING}, "x", "y", log="x"))
    assert "64" not in texts(without)
    assert without.remarks == ["Points with more workers than cores are left out."]
    ringed = figure_of(Plot({"a": SCALING}, "x", "y", log="x", crowded=True))
    assert {"64", CROWDED} <= set(texts(ringed))


def test_a_figure_with_nothing_measured_or_published_is_left_out(tmp_path):
    figure = figure_of(Plot({"gpu": NO_CARD}, "x", "y", ideal={"ideal": {1: 1}}))
    (tmp_path / "f.png").touch()
    assert save_figure(figure, assign_styles([figure]), tmp_path) == b""
    assert list(tmp_path.iterdir()) == []
    assert "Not measured: GPU (no card)." in figure.text


def axes_of(figure):
    return _compose(figure.panels, assign_styles([figure]), narrow=False).axes


@pytest.mark.parametrize("log", ["", "xy"])
@pytest.mark.parametrize("ours", [SCALING, NO_CARD])
def test_a_published_line_is_whole_whatever_could_be_measured(ours, log):
    theirs = SCALING.labels("ranks") * SCALING  # Carries the mark of the crowded point.
    small = Plot({"a": {1: 1, 2: 2}}, "x", "y", log=log)
    _, axes = axes_of(
        figure_of(small, Plot({"a": ours}, "x", "y", log=log, published={"a": theirs}))
    )
    [line] = [line for line in axes.lines if line.get_linestyle() == "--"]
    assert line.get_xydata().tolist() == [[1, 1], [2, 4], [64, 64]]
    assert all(axes.viewLim.contains(*point) for point in line.get_xydata())


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_an_error_bar_runs_between_the_ends_of_the_interval(kind):
    column = Column(("n",), {(1,): Entry(10, 9, 15), (2,): Entry(10, 11, 12)}, [])
    [axes] = axes_of(figure_of(Plot({"a": column}, "x", "y", kind=kind)))
    [bars] = axes.collections
    assert [segment[:, 1].tolist() for segment in bars.get_segments()] == [[9, 15], [11, 12]]


def test_a_line_called_published_keeps_its_own_entry_in_the_legend():
    figure = figure_of(Plot({"published": {1: 1}}, "x", "y", published={"a": {1: 2}}))
    assert texts(figure).count("published") == 2


@pytest.mark.parametrize(("share", "panels"), [(True, 2), (False, 1)])
def test_panels_share_the_axes_that_they_label_alike(share, panels):
    small = Plot({"a": {1: 1, 2: 2}}, "x", "y", log="y", share=share)
    shown = texts(figure_of(small, Plot({"a": {1: 1, 77: 1500}}, "x", "y", log="y")))
    assert shown.count("1,000") == shown.count("77") == panels


def test_the_vocabulary_has_a_colour_for_each_word_however_it_is_typed():
    typed = [term.name.lower().replace(" ", "_") for term in VOCABULARY]
    figure = figure_of(Plot({label: {1: 1} for label in typed}, "x", "y"))
    assert len(set(assign_styles([figure]).values())) == len(VOCABULARY)
    assert {term.name for term in VOCABULARY} <= set(texts(figure))


def test_the_caption_is_not_in_the_picture_and_fonts_are_truetype():
    figure = figure_of(Plot({"a": {1: 1}}, "x", "y"))
    assert not any("caption" in text for text in texts(figure))
    pdf = drawn(figure, "pdf")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_the_users_style_and_width_are_honoured(tmp_path):
    (tmp_path / "matplotlibrc").write_text(
        "figure.figsize: 3.4, 2\nsavefig.dpi: 50\nfont.family: serif\nlines.linewidth: 3\n"
        "axes.prop_cycle: cycler(color=['123456'])\ntext.usetex: True\n"
    )
    figure = figure_of(*[Plot({"gpu": {1: 1, 2: 2}}, r"\x $", "y")] * 2)
    with matplotlib.rc_context(fname=tmp_path / "matplotlibrc"):
        svg, png = drawn(figure).decode(), drawn(figure, "png")
    assert matplotlib.image.imread(io.BytesIO(png)).shape[:2] == (200, 170)
    assert "stroke: #123456; stroke-width: 3" in svg
    assert "DejaVu Serif" in svg
    assert r">\x $<" in svg
