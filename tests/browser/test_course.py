"""The exported course, opened from files in a browser with no network."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.course import count_exposed_solutions
from tests.support.examples import LESSONS, read_notebook

MAX_SITE_BYTES = 50e6
PHONE_WIDTH = 375
# For each plot, a hash of its pixels and the number of those with a saturated color.
READ_PLOTS = """(figure) => [...figure.querySelectorAll("[data-plot]")].map((plot) => {
  const findCanvases = (root) => [...root.querySelectorAll("*")].flatMap((each) =>
    each.shadowRoot ? findCanvases(each.shadowRoot) : each.matches("canvas") ? [each] : [])
  let hash = 0, coloredCount = 0
  for (const canvas of findCanvases(plot)) {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    for (const pixel of new Uint32Array(data.buffer)) {
      hash = (Math.imul(hash, 31) + pixel) | 0
      const red = pixel & 255, green = (pixel >> 8) & 255, blue = (pixel >> 16) & 255
      coloredCount += Math.max(red, green, blue) - Math.min(red, green, blue) > 40
    }
  }
  return {hash, coloredCount}
})"""
GET_SELECTED_KEY = "(e) => [...e.querySelector('form').elements].map((c) => c.value).join()"


def read_plot_hashes(figure):
    expect(figure).to_have_attribute("data-state", figure.evaluate(GET_SELECTED_KEY))
    plots = figure.evaluate(READ_PLOTS)
    assert all(plot["coloredCount"] > 50 for plot in plots), plots
    return [plot["hash"] for plot in plots]


def check_control_changes_plot(figure, control):
    """Move `control` by one position, and back, as a user would."""
    initial_hashes, initial = read_plot_hashes(figure), int(control.input_value())
    is_slider = control.get_attribute("type") == "range"
    backward, forward = ("ArrowLeft", "ArrowRight") if is_slider else ("ArrowUp", "ArrowDown")
    keys = (backward, forward) if initial else (forward, backward)
    control.press(keys[0])
    assert read_plot_hashes(figure) != initial_hashes, control.get_attribute("name")
    control.press(keys[1])
    assert read_plot_hashes(figure) == initial_hashes


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_exported_lesson_works_offline(lesson, visitor, tmp_path):
    options = "--no-solutions", "--lessons", lesson.name.partition("-")[0]
    command = [sys.executable, "-m", "explorer", "export-course", "-o", tmp_path, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (0, 2), result.stderr
    assert count_exposed_solutions(tmp_path) == 0
    lesson_bytes = sum(path.stat().st_size for path in tmp_path.rglob(f"{lesson.stem}.*"))
    assert lesson_bytes < MAX_SITE_BYTES / (len(LESSONS) + 1)  # one share is for the common files

    page = visitor.page
    page.context.set_offline(True)
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 700})
    page.goto((tmp_path / "index.html").as_uri())
    page.locator(".lessons a").first.click()
    page.wait_for_load_state()
    expect(page.locator("math").first).to_be_visible()
    live_count = sum("sliders" in cell.metadata for cell in read_notebook(lesson).cells)
    assert page.locator("figure:has(input, select):has([data-plot])").count() >= live_count > 0
    for figure in page.locator("figure").all():
        read_plot_hashes(figure)
        for control in figure.locator("input, select").all():
            check_control_changes_plot(figure, control)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_WIDTH
    assert page.evaluate("Bokeh.documents.length") == page.locator("[data-plot]").count()
