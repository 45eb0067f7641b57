import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import BrowserTab, find_chromium, launch_chromium, run_server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    # Playwright runs an event loop while it is open, so other modules must not share it.
    if find_chromium() is None:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("browser tests need Chromium on PATH")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The URL of a dashboard that all tests share, with a temporary EXPLORER_HOME."""
    home = tmp_path_factory.mktemp("home")
    with run_server(env=os.environ | {"EXPLORER_HOME": str(home)}) as (url, _):
        yield url


@pytest.fixture
def visitor(browser):
    """A browser tab. The test fails on a script error or a request to an external host."""
    tab = BrowserTab(browser)
    yield tab
    tab.close()
    assert tab.errors == []


@pytest.fixture
def visit(visitor, server):
    """`visit("active", budget=500)` opens a page, and waits for its plots."""
    return lambda name, **settings: visitor.open(f"{server}/{name}", **settings)
