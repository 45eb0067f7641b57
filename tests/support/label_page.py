"""Drive the label page in a browser tab."""

import re

from playwright.sync_api import expect

TIMEOUT_MS = 60_000


def wait_for_trial(tab, trial):
    tab.page.locator(f'.trial-form[aria-busy=false][data-trial="{trial}"]').wait_for()


def start_experiment(tab):
    tab.page.get_by_text("Start the experiment").click()
    tab.page.wait_for_url(re.compile("experiment=[0-9a-f]{32}"))


def download_file(tab, button):
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name=button).click()
    return download.value.path()


def expect_text(tab, text):
    expect(tab.page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)
