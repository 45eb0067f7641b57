"""Every page through a change of tab, Cancel, an error and a lost server."""

import itertools
import os
import re

import pytest
from playwright.sync_api import expect

from explorer.pages.registry import PAGES
from tests.support.browser import run_server

MIN_CLICKABLE_PLOT_COUNTS = {"lower_bound": 3, "rates": 1}
SLIDERS = {"dictionary": "n", "density": "n", "concentration": "n", "label": "budget"}


def select_tab(visitor, value):
    """Select a tab, without waiting for its results."""
    visitor.page.locator(f'[role=tab][value="{value}"]').first.click()
    visitor.page.wait_for_function("value => isTabRendered(value)", arg=value, polling=30)


def click_until_settings_change(visitor, plot_index):
    """Click points of a clickable plot until one changes a setting."""
    page = visitor.page
    initial_query = page.evaluate("getQuery()")
    for point in itertools.product([0.1, 0.3, 0.02, 0.6], repeat=2):
        page.mouse.click(*page.evaluate("args => locatePlotPoint(...args)", [plot_index, *point]))
        page.wait_for_timeout(400)  # also separates the clicks of a double click
        if page.evaluate("getQuery()") != initial_query:
            return
    pytest.fail(f"no click on plot {plot_index} changed a setting")


def export_report(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export a report").click()
    return download.value.path().read_text().partition("</head>\n<body>")[2]


@pytest.mark.parametrize("name", PAGES)
def test_page_withdraws_stale_results_and_recovers(name, visitor, tmp_path):
    page, slider = visitor.page, SLIDERS.get(name, "smoothness")
    (fault_file := tmp_path / "fault").write_text("")
    command = "-m", "tests.support.faulty_server", "{port}", str(fault_file)
    cards = page.locator(".card:visible")
    stale_views = page.locator(
        "[data-state]:not([data-state=current], [data-state=partial]):visible"
    )
    with run_server(*command, env=os.environ | {"EXPLORER_HOME": str(tmp_path)}) as (url, process):
        visitor.navigate(f"{url}/{name}")
        expect(cards.first).to_be_visible()
        tabs = page.locator("[role=tablist]").first.locator("[role=tab]")
        tab_values = tabs.evaluate_all("tabs => tabs.map((tab) => tab.value)")
        select_tab(visitor, tab_values[1])
        select_tab(visitor, tab_values[0])

        fault_file.write_text("block")
        visitor.step_slider(slider)
        expect(page.locator(".card[data-state=pending]:visible").first).to_be_visible()
        page.get_by_role("button", name="Export a report").click()
        expect(page.get_by_text("still being computed")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("still being computed")).to_be_hidden()
        expect(page.locator(".card[data-state=cancelled]:visible canvas").first).to_be_hidden()
        expect(page.get_by_role("button", name="Run again")).to_be_visible()
        fault_file.write_text("")
        assert "The computation was cancelled." in export_report(page)
        page.get_by_role("button", name="Run again").click()
        expect(stale_views).to_have_count(0)

        fault_file.write_text("fail")
        visitor.step_slider(slider)
        expect(page.locator(".toast.error")).to_contain_text("Injected error.")
        expect(page.locator(".card[data-state=failed]:visible").first).to_be_visible()
        expect(page.locator(".headlines")).to_have_count(0)
        # Another result may still be failing in a worker that has just started.
        expect(page.locator(".toast.task:visible, [data-state=pending]:visible")).to_have_count(0)
        report = export_report(page)
        assert "Injected error." in report
        assert 'class="headlines"' not in report
        fault_file.write_text("")
        visitor.step_slider(slider)
        expect(stale_views).to_have_count(0)
        assert visitor.get_message() == ""

        clicked_count = 0
        for value in [*tab_values[1:], tab_values[0]]:
            select_tab(visitor, value)
            for index in range(page.evaluate("listClickablePlots().length")):
                click_until_settings_change(visitor, index)
                clicked_count += 1
        assert clicked_count >= MIN_CLICKABLE_PLOT_COUNTS.get(name, 0)

        visitor.wait_until_idle()
        fault_file.write_text("block report")
        page.get_by_role("button", name="Export a report").click()
        expect(page.get_by_text("Preparing…")).to_be_visible()
        process.kill()
        expect(page.locator(".toast.lost")).to_contain_text("connection to the server was lost")
        expect(page.get_by_text("Preparing…")).to_have_count(0)
        expect(cards.first).to_have_attribute("data-state", "lost")
        expect(page.locator(":is(input, select, button):enabled:visible")).to_have_text(
            [re.compile("Dark|Reload")] * 2
        )
