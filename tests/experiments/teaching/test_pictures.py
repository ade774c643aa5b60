"""What the pictures say is true, and the controls and the race deal with bad input."""

import re
from functools import reduce
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import fhe
from rsa_lab.experiments.measure.timing import WrongResult
from rsa_lab.experiments.teaching import controls, explore, pictures, race, unguarded
from rsa_lab.experiments.teaching.pictures.numbers import planned_windows
from tests.experiments.teaching.lessons import lesson


def texts(picture):
    """Each text of the drawing, with its place."""
    svg = ElementTree.fromstring(f"<div>{picture._repr_html_()}</div>")
    return [(float(t.get("x")), float(t.get("y")), t.text) for t in svg.iter("text")]


@given(st.sampled_from([3, 97, 7919, 99_999_999]), st.data())
def test_the_montgomery_trace_ends_at_t_over_r(n, data):
    r = 10 ** len(str(n))
    t = data.draw(st.integers(0, n * r - 1) | st.integers(-(10**20), 10**20))
    assert f"t / R mod n = {t * pow(r, -1, n) % n}." in repr(pictures.montgomery(t, n, 10))


@given(st.integers(1, 2**64 - 1), st.integers(1, 6))
def test_the_windows_drawn_are_odd_and_add_up_to_the_exponent(exponent, width):
    found, _, squarings = planned_windows(exponent, width)
    assert sum(value << low for low, value in found.items()) == exponent
    assert all(value % 2 and value < 2**width for value in found.values())
    assert squarings == max(found)


def test_a_carry_needs_a_round_for_each_lane_that_it_enters():
    assert "needs 0 round" in repr(pictures.warp(12, 34, 0))
    assert re.search(r"in 2 lanes.*needs 5 rounds", repr(pictures.warp(99_999, 1, 3)))


def row(picture, label):
    drawn = texts(picture)
    (height,) = (y for _, y, text in drawn if text == label)
    return "".join(text for _, y, text in sorted(drawn) if y == height and text != label)


@pytest.mark.parametrize(("a", "b"), [(10**32 - 1, 1), (9 * 10**31, 10**31), (10**32 - 2, 1)])
def test_the_warp_ends_at_the_whole_sum_with_the_carry_out_of_its_top_lane(a, b):
    picture = pictures.warp(a, b, 31)
    assert int(row(picture, "a + b so far")) == a + b
    assert ("has left the top lane" in repr(picture)) == (a + b >= 10**32)


def test_a_carry_leaves_the_warp_only_once_it_has_reached_the_top_lane():
    picture = pictures.warp(10**32 - 1, 1, 30)
    assert row(picture, "a + b so far") == "09" + "0" * 31
    assert "will leave the top lane" in repr(picture)


def test_the_carry_out_of_a_products_top_column_is_drawn():
    assert row(pictures.convolution(9999, 9, 4), "digits") == str(9999 * 9)


def test_a_thread_that_got_no_call_still_has_its_row():
    assert "thread 11" in [text for *_, text in texts(pictures.threads(int, 12))]


def test_the_butterflies_end_at_the_polynomials_values():
    drawn = texts(pictures.butterflies(31415926, 3))
    labels = [(y, int(text[2:-1])) for _, y, text in drawn if text.startswith("A(")]
    assert len({point for _, point in labels}) == 8
    for row, point in labels:
        *_, (_, value), _ = sorted((x, text) for x, y, text in drawn if y == row)
        assert int(value) == sum(int(d) * point**i for i, d in enumerate("62951413")) % 17


def test_a_transform_that_is_too_short_wraps_around():
    assert f"{1234 * 5678} is indeed" in repr(pictures.convolution(1234, 5678, 8))
    wrapped = int(repr(pictures.convolution(1234, 5678, 4)).split()[0])
    assert wrapped != 1234 * 5678
    assert wrapped % 9999 == 1234 * 5678 % 9999


@pytest.fixture
def shown(monkeypatch):
    displayed = []
    monkeypatch.setattr(controls, "display", displayed.append)
    return displayed


@pytest.mark.parametrize("n", [3, 97, 65537, 99_999_999])
def test_the_lessons_montgomery_slider_reaches_the_result_for_any_n(shown, n):
    (cell,) = (c for c in lesson("1_arithmetic").code_cells if "montgomery_trace" in c.source)
    exec(cell.source, {"explore": explore, "pictures": pictures})
    row, view = shown[0].children
    step, *_, modulus = row.children
    step.value, modulus.value = step.max, str(n)
    assert f"t / R mod n = {7105 * 6835 * pow(10 ** len(str(n)), -1, n) % n}." in view.value


def test_a_lost_bit_is_labelled_lost():
    public, secret = fhe.generate_keys(64, seed=3, backend="gmp")
    worn = reduce(lambda c, _: c & c, range(10), unguarded(public.encrypt(1)))
    drawn = texts(pictures.headroom(secret, {"fresh": public.encrypt(1), "worn": worn}))
    assert re.search("bits left; decrypts to 1 fresh lost", " ".join(text for *_, text in drawn))


def test_a_bad_entry_is_explained_in_place_and_can_be_mended(shown):
    explore()(lambda n=7919: pictures.montgomery(5, n, 0))
    row, view = shown[0].children
    for entry, said in [("<b>", "not &#x27;&lt;b&gt;"), ("7918", "ends in 1"), ("0x61", "= 97")]:
        row.children[0].value = entry
        assert said in view.value


def test_without_ipywidgets_the_first_picture_is_still_shown(shown, monkeypatch):
    monkeypatch.setattr(controls, "find_spec", lambda name: None)
    explore(q=range(30))(lambda q=22: pictures.barrett(10**6, 7919, q))
    assert re.search("<svg.*Install ipywidgets", shown[0].data)


def test_a_control_needs_a_parameter_with_a_default_among_its_choices():
    with pytest.raises(TypeError, match="no parameter 'q'"):
        explore(q=range(3))(lambda step=0: "")
    with pytest.raises(ValueError, match="give step a default from range"):
        explore(step=range(3))(lambda step=3: "")


def test_a_race_refuses_a_function_that_disagrees_with_the_first():
    with pytest.raises(WrongResult, match="doubled"):
        race({"squared": lambda n: n * n, "doubled": lambda n: n + n}, n=[2, 3])


def test_a_race_with_plain_python_draws_its_plot():
    assert "<img" in race({"Python": abs, "mine": abs}, bits=[1, 2])._repr_html_()


def test_a_race_refuses_to_mark_a_function_that_it_lacks():
    with pytest.raises(ValueError, match="uses_gmp must be a list of the functions' names"):
        race({"gmp": abs}, uses_gmp="gmp", bits=[1])
