import re

import pandas as pd
from playwright.sync_api import expect

LONG_TIMEOUT = {"timeout": 60_000}


def test_sliders_repaint_and_click_sets_exponents(visit):
    visitor = visit("rates")
    visitor.check_sliders_repaint()
    with visitor.expect_repaint():
        visitor.click_plot(2, 3)
    expect(visitor.get_control("smoothness").locator(".value")).to_have_value("2", **LONG_TIMEOUT)
    expect(visitor.get_control("noise_exponent").locator(".value")).to_have_value(
        "3", **LONG_TIMEOUT
    )


def test_cancelled_study_keeps_finished_runs(visitor, server):
    page = visitor.page
    page.goto(f"{server}/rates?tab=learners&repetitions=1000")
    expect(page.locator("td", has_text=re.compile(r"\d to −?\d\.\d\d$"))).to_have_count(
        2, **LONG_TIMEOUT
    )  # both slopes are fitted
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Run again").wait_for()
    with page.expect_download() as download:
        page.get_by_text("Download every run").click()
    runs = pd.read_csv(download.value.path())
    assert list(runs) == ["curve", "size", "repetition", "seed", "risk"]
    assert 10 < len(runs) < 10_000


def test_sweep_fills_its_table_and_sliders_stay_reachable(visit):
    settings = {"swept": "dimension", "sweep_budget": 1000, "repetitions": 2}
    visitor = visit("rates", tab="sweep", **settings)
    expect(visitor.page.locator("td", has_text="±")).to_have_count(8, **LONG_TIMEOUT)
    visitor.set_value("noise_exponent", 2)
    expect(visitor.get_control("smoothness").locator(".value")).to_have_value("0.5", **LONG_TIMEOUT)
