"""A lesson in a real JupyterLab."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import run_jupyter_lab

LESSON = Path(__file__).parents[2] / "notebooks" / "5-entropy-penalised-mixtures.ipynb"


def test_slider_repaints_its_plot_and_solution_expands(visitor, tmp_path):
    page = visitor.page
    with run_jupyter_lab(tmp_path) as run_notebook:
        run_notebook(visitor, shutil.copy(LESSON, tmp_path / LESSON.name).name)
        visitor.get_control("loss").wait_for(state="attached")  # the last interactive cell has run
        page.wait_for_function("isKernelIdle()")
        visitor.get_control("penalty").scroll_into_view_if_needed()
        page.wait_for_function("watchPlots()")

        risk = page.locator(".headlines b").first
        initial_text = risk.inner_text()
        visitor.check_sliders_repaint("penalty", "n")
        expect(risk).not_to_have_text(initial_text)
        assert visitor.get_message() == ""

        solution = page.locator(".jp-MarkdownCell details").first
        expect(solution.locator("pre")).to_be_hidden()
        solution.locator("summary").click()
        expect(solution.locator("pre")).to_be_visible()
        visitor.shut_down_kernel()
        page.goto("about:blank")  # avoids a connection error when the server stops
