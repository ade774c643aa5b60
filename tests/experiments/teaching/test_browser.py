"""Lesson 1 as a student meets it: copied out, opened in JupyterLab, and worked with the mouse."""

import os
import shutil
from importlib.util import find_spec

import pytest

from rsa_lab.experiments.runner.notebooks import copy_notebooks
from tests.experiments.teaching.jupyter import jupyterlab, run_all_cells


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    missing = [name for name in ("playwright", "jupyterlab", "ipywidgets") if not find_spec(name)]
    if missing := missing + ["chromium"] * (not chromium):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the browser test needs {', '.join(missing)}")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        yield browser.new_page(viewport={"width": 1280, "height": 900})
        browser.close()


def test_moving_a_slider_redraws_the_montgomery_trace(page, tmp_path):
    copy_notebooks(tmp_path / "class", solutions=False)
    with jupyterlab(tmp_path / "class", tmp_path / "home") as address:
        run_all_cells(page, address("lessons/1_arithmetic.ipynb"))
        outputs = page.locator(".jp-OutputArea-output")
        assert outputs.filter(has_text="is not yet attempted").count() == 5
        assert outputs.filter(has_text="vs_gmpy2").count() == 1
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

        trace = outputs.filter(has=page.locator(".widget-label", has_text="step"))
        trace.get_by_text("2 of 4 digits cleared").wait_for()
        handle, track = trace.locator(".noUi-handle"), trace.locator(".noUi-base")
        handle.drag_to(track, target_position={"x": track.bounding_box()["width"] - 1, "y": 1})
        reduced = 7105 * 6835 * pow(10**4, -1, 7927) % 7927
        trace.get_by_text(f"t / R mod n = {reduced}.").wait_for()
        assert "digits cleared" not in trace.inner_text()
