"""Pages as components of a user's own served app."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import run_panel_serve

# After a session has ended, the app creates a file if a running job was cancelled and stopped.
APP = """
import threading
from pathlib import Path

import panel as pn

from explorer.pages.active import ActivePage

page = ActivePage(budget=500, repeats=50)
{expression}.servable()


def record_cleanup(session, page=page, path=Path(__file__), timer_class=threading.Timer):
    jobs = list(page.scheduler.jobs.values())

    def wait_for_jobs():
        for job in jobs:
            if job.is_alive():
                job.join()
            if job.cancelled:
                path.with_suffix(".cancelled").touch()

    timer_class(0.5, wait_for_jobs).start()


pn.state.on_session_destroyed(record_cleanup)
"""
# The first session expires before the browser connects, so Bokeh builds a second one.
SHORT_SESSION_LIFETIME = "--check-unused-sessions", "100", "--unused-session-lifetime", "100"


@pytest.mark.parametrize("expression", ["page", "pn.Column('# My course', page)"])
def test_embedded_page_computes_in_background_and_closes_with_its_session(
    visitor, tmp_path, expression
):
    (script := tmp_path / "app.py").write_text(APP.format(expression=expression))
    page, marker_file = visitor.page, script.with_suffix(".cancelled")
    with run_panel_serve(script, *SHORT_SESSION_LIFETIME) as url:
        visitor.open(url)
        assert visitor.get_value("budget") == "500"
        visitor.check_sliders_repaint("budget", "round")
        assert page.url == url

        visitor.set_value("budget", 5000)
        page.locator('[role=tab][value="race"]').click()
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Run again").click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()

        marker_file.unlink(missing_ok=True)
        page.goto("about:blank")
        for _ in range(600):
            if marker_file.exists():
                break
            page.wait_for_timeout(100)
        assert marker_file.exists()
