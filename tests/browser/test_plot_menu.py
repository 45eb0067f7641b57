"""The menu of a plot: saving, zooming and panning."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

GET_LIMITS = """index => {
  const {x_range, y_range} = plots()[index].model
  return [x_range.start, x_range.end, y_range.start, y_range.end]
}"""
LOCATE_POINT = """([index, x, y]) => {
  const view = plots()[index], {left, top} = view.el.getBoundingClientRect(), {bbox} = view.frame
  return [left + bbox.left + x * bbox.width, top + bbox.bottom - y * bbox.height]
}"""


def download_file(page, item, index=0):
    page.locator(".menu-button").nth(index).click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name=item).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def zoom_at_point(page, index, x, y):
    """Zoom in by a factor of 2 at the fractions (`x`, `y`) of a plot's frame."""
    page.mouse.move(*page.evaluate(LOCATE_POINT, [index, x, y]))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -250)
    page.keyboard.up("Control")
    expect(page.locator(".reset-button").nth(index)).to_be_visible()


def test_keyboard_saves_zooms_and_resets(visit):
    page = visit("concentration", tab="orlicz").page
    limits, button = page.evaluate(GET_LIMITS, 0), page.locator(".menu-button").first
    button.press("Enter")
    expect(page.get_by_role("menuitem", name="PDF")).to_be_focused()
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "reading-off-the-norm.pdf"
    assert download.value.path().read_bytes().startswith(b"%PDF")
    expect(button).to_be_focused()

    button.press("Enter")
    expect(page.get_by_role("menuitem", name="PDF")).to_be_focused()
    for key in "End", "ArrowUp", "ArrowUp", "Enter":
        page.keyboard.press(key)
    assert limits == [0, 5, 0, 3]
    assert page.evaluate(GET_LIMITS, 0) == [1.25, 3.75, 0.75, 2.25]
    page.keyboard.press("Shift+ArrowRight")
    assert page.evaluate(GET_LIMITS, 0) == pytest.approx([1.75, 4.25, 0.75, 2.25])
    page.keyboard.press("Escape")
    svg = download_file(page, "SVG")[1].decode()
    assert ">3.5</text>" in svg and ">0.5</text>" not in svg
    page.locator(".reset-button").first.press("Enter")
    assert page.evaluate(GET_LIMITS, 0) == limits

    assert download_file(page, "PNG")[1].startswith(b"\x89PNG")
    table = pd.read_csv(io.BytesIO(download_file(page, "CSV", index=1)[1]))
    assert set(table["legend"]) == {"exact", "bound from the norm"}


def test_zoom_leaves_scrolling_and_clicks_to_the_page(visit):
    tab = visit("rates")
    page, limits = tab.page, tab.page.evaluate(GET_LIMITS, 0)
    page.set_viewport_size({"width": 1280, "height": 500})
    page.mouse.move(*page.evaluate(LOCATE_POINT, [0, 0.5, 0.9]))
    page.mouse.wheel(0, 60)
    expect(page.locator("main")).to_have_js_property("scrollTop", 60)
    assert page.evaluate(GET_LIMITS, 0) == limits

    page.set_viewport_size({"width": 1280, "height": 1000})
    page.locator("main").evaluate("main => main.scrollTo(0, 0)")
    page.evaluate("waitForPaint()")
    zoom_at_point(page, 0, 0.5, 0.5)
    start, end, *_ = zoomed = page.evaluate(GET_LIMITS, 0)
    assert (end / start) ** 2 == pytest.approx(limits[1] / limits[0])  # the axis is logarithmic

    smoothness = tab.get_value("smoothness")
    page.mouse.down()
    page.wait_for_timeout(400)  # longer than Bokeh's long press
    page.mouse.move(*page.evaluate(LOCATE_POINT, [0, 0.3, 0.5]), steps=3)
    page.mouse.up()
    tab.step_slider("noise_exponent")
    tab.wait_until_idle()
    assert page.evaluate(GET_LIMITS, 0)[0] > zoomed[0]
    assert tab.get_value("smoothness") == smoothness

    with tab.expect_repaint():
        tab.click_plot(1.5, 1)
    tab.wait_until_idle()
    assert float(tab.get_value("smoothness")) == pytest.approx(1.5, abs=0.06)


def test_new_axis_limits_reset_the_zoom(visit):
    tab = visit("lower_bound", tab="code")
    zoom_at_point(tab.page, 0, 0.3, 0.3)
    with tab.expect_repaint():
        tab.set_value("budget", 10**6)
    expect(tab.page.locator(".reset-button").first).to_be_hidden()
    x_start, _, y_start, _ = tab.page.evaluate(GET_LIMITS, 0)
    assert (x_start, y_start) == (0.5, -0.5)
