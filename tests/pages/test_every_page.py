"""Invariants of every registered page. `benchmarks.pages.sweep` runs many more cases."""

import re
from html import unescape

import pytest

from explorer.pages.registry import PAGES
from explorer.pages.report import build_report
from tests.support.headless import HeadlessPage
from tests.support.sweep import list_boundary_cases, list_random_cases, run_sweep

pytestmark = pytest.mark.parametrize("name", PAGES)


@pytest.fixture(autouse=True)
def isolate_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))


def test_boundary_and_random_settings_give_a_plot_or_a_message(name):
    def list_cases(headless):
        return [*list_boundary_cases(headless), *list_random_cases(headless, 3)]

    summary = run_sweep(name, {}, list_cases, timeout=0.05)
    assert summary.failures == []
    assert 0 < summary.max_payload_bytes < 1_000_000


def test_report_contains_plots_settings_and_runnable_code(name):
    headless = HeadlessPage(name)
    head, _, body = build_report(headless.page, name, headless.body).partition("</head>\n<body>")
    assert not re.search(r"<(script|link)[^>]* (src|href)=\"(?!data:)", head + body)
    assert body.count("data-root-id") == len(headless.get_figures()) > 0
    assert all(f"<td>{setting}</td>" in body for setting in headless.page.list_visible_settings())
    namespace = {}
    exec(unescape(re.findall("<pre>(.*?)</pre>", body, re.DOTALL)[-1]), namespace)
    assert namespace["model"].settings() == headless.model.settings()
