"""The dashboard's window, URL, report and file transfers in Chromium."""

import re

import numpy as np
from playwright.sync_api import expect

from explorer.pages.registry import PAGES
from explorer.tables import MAX_BYTES
from tests.support.browser import APPS_DIRECTORY, run_panel_serve


def test_theme_and_settings_reach_the_url_and_the_report(visit, tmp_path):
    tab = visit("", plots=False)
    page = tab.page
    expect(page.locator(".pages h3")).to_have_text([entry.title for entry in PAGES.values()])
    widths = "images => Promise.all(images.map((x) => x.decode().then(() => x.naturalWidth > 0)))"
    assert page.locator(".pages img").evaluate_all(widths) == [True] * len(PAGES)
    expect(page.locator(".pages a").first).to_contain_text("Start here")
    page.get_by_role("button", name="Dark").click()
    expect(page.locator(".pages a").first).to_have_attribute("href", re.compile("theme=dark"))
    page.locator(".pages a").first.click()
    expect(page.locator(".window.dark .headlines")).to_be_visible()
    expect(page.locator(".grid-layout").first).to_have_css("display", "grid")

    tab.set_value("budget", 321)
    tab.set_value("budget", "many")
    assert "from 30 up to 1,000,000" in tab.get_message()
    assert tab.get_value("budget") == "321"
    page.get_by_role("button", name="Light").click()
    expect(page.locator(".headlines")).to_have_css("color", "rgb(29, 35, 43)")
    expect(page).to_have_url(re.compile(r"^(?!.*theme).*&budget=321&"))

    with page.expect_download() as download:
        page.get_by_role("button", name="Export a report").press("Enter")
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function("watchPlots() === 4")
    expect(page.locator("pre")).to_contain_text("budget=321")


def test_panel_serve_reports_invalid_query_values(visitor):
    with run_panel_serve(APPS_DIRECTORY / "active.py") as url:
        visitor.open(url, budget="<img src=x>", degree=2, theme="pink", unknown="x" * 20_000)
        assert "cannot be “<img src=x>”" in visitor.get_message()
        assert visitor.get_value("degree") == "2"
        visitor.page.goto("about:blank")  # avoids a connection error when the server stops


TRANSFER_APP = """
import panel as pn
from explorer.models.base import Model
from explorer.pages.base import Page
from explorer.pages.components.transfer import make_download_button, make_upload_button

page, uploads = Page(Model()), []

def store_upload(content, filename):
    uploads.append(content)
    page.show_notice(f"Upload {len(uploads)}: {filename}")

def get_last_upload():
    if not uploads:
        raise ValueError("There is no <b>upload.")
    return uploads[-1]

pn.extension()
pn.Column(
    make_upload_button(page, store_upload, reader=lambda content, filename: content),
    make_download_button("Download", "copy.csv", get_last_upload, in_background=True),
    page.status,
).servable()
"""
CHOOSE_TWO_FILES = """input => {
  for (const letter of "ab") {
    const transfer = new DataTransfer()
    transfer.items.add(new File([letter.repeat(7e6)], "same.csv"))
    input.files = transfer.files
    input.dispatchEvent(new Event("change"))
  }
}"""


def test_large_file_round_trips_and_transfer_errors_are_shown(visitor, tmp_path):
    (script := tmp_path / "app.py").write_text(TRANSFER_APP)
    content = np.random.default_rng(0).bytes(25_000_000)  # over Bokeh's websocket message limit
    (valid_file := tmp_path / "valid.csv").write_bytes(content)
    with (oversized_file := tmp_path / "oversized.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    page = visitor.page
    with run_panel_serve(script) as url:
        page.goto(url)
        download_button = page.get_by_role("button", name="Download")
        download_button.click()
        expect(page.get_by_text("There is no <b>upload.")).to_be_visible()
        visitor.upload(oversized_file)
        expect(page.get_by_text("oversized.csv exceeds the limit of 100 MB.")).to_be_visible()

        visitor.upload(valid_file)
        expect(page.get_by_text("Upload 1: valid.csv")).to_be_visible()
        expect(page.get_by_text("There is no <b>upload.")).to_be_hidden()
        with page.expect_file_chooser() as chooser:
            page.get_by_label("Upload a table").click()
        chooser.value.set_files(valid_file)
        expect(page.get_by_text("Upload 2: valid.csv")).to_be_visible()

        # The second file is chosen while the first, of the same name and size, is in transit.
        page.get_by_label("Upload a table").evaluate(CHOOSE_TWO_FILES)
        expect(page.get_by_text("Upload 4: same.csv")).to_be_visible()
        expect(page.get_by_text("Loaded: same.csv")).to_be_visible()
        with page.expect_download() as download:
            download_button.click()
        assert download.value.path().read_bytes() == b"b" * 7_000_000

        visitor.upload(valid_file)
        expect(page.get_by_text("Upload 5: valid.csv")).to_be_visible()
        with page.expect_download() as download:
            download_button.click()
        assert download.value.suggested_filename == "copy.csv"
        assert download.value.path().read_bytes() == content
        page.goto("about:blank")


def test_page_stacks_on_a_phone_with_a_slider_and_results_in_view(browser, server):
    page = browser.new_page(viewport={"width": 390, "height": 800}, is_mobile=True)
    page.goto(f"{server}/concentration")
    expect(page.locator(".card canvas").first).to_be_visible()
    expect(page.locator("[type=range]").first).to_be_in_viewport()
    expect(page.locator(".headlines")).to_be_in_viewport()
    expect(page.locator("[aria-current]")).to_be_in_viewport()
    assert page.evaluate("innerWidth") == 390
    assert all(340 < card.bounding_box()["width"] <= 390 for card in page.locator(".card").all())
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    page.close()
