"""What a page shows, downloads and exports belongs to its current settings."""

import asyncio
import re
import threading
from html import unescape

import param
import pytest

from explorer.models.base import Computed, Model, Progress
from explorer.pages.base import STALE_DELAY_SECONDS, Page
from explorer.pages.components.transfer import make_result_download
from explorer.pages.report import build_report
from explorer.tables import bundled_table
from explorer.views.blocks import Headline
from explorer.views.plot import Plot
from tests.support.headless import HeadlessPage


def compute_cube(x, unblocked):
    """Fail for x = 7. For x >= 8, wait; for x = 9, after a partial result."""
    if x == 7:
        raise ValueError("x must not be 7.")
    yield -729 if x == 9 else Progress()
    assert x < 8 or unblocked.wait(30)
    yield x**3


class CubeModel(Model):
    x = param.Integer(5, bounds=(0, 10))
    unblocked = param.Parameter()
    cube = Computed(compute_cube)
    label = Computed(lambda cube: f"cube={cube}")


class LabelPlot(Plot):
    def update(self, label):
        self.set_caption(label)


class CubePage(Page):
    model_class = CubeModel

    def __init__(self):
        super().__init__(unblocked=threading.Event())
        self.views = [
            self.add_headlines("label", lambda label: [Headline("Result", label)]),
            self.plot("label", LabelPlot("", "x", "y")),
        ]
        self.button = make_result_download(self, "label", "Download", "cube.txt", str)
        self.scheduler.refresh(timeout=10)

    def get_states(self):
        return {view.state for view in self.views}

    def export_body(self):
        return build_report(self, "Cubes", self.views).partition("</head>\n<body>")[2]


async def wait_until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def test_error_withdraws_views_download_and_report_until_its_cause_is_fixed():
    page = CubePage()
    assert "cube=125" in page.export_body()
    page.model.x = 7
    assert (page.get_states(), page.button.disabled) == ({"failed"}, True)
    assert "cube=125" not in page.export_body()
    assert "incomplete.</b> x must not be 7." in page.export_body()
    page.model.x = 5
    assert (page.get_states(), page.button.disabled) == ({"current"}, False)
    assert "cube=125" in page.export_body()
    assert "incomplete" not in page.export_body()


def test_view_that_fails_to_draw_stays_withdrawn_after_a_change_of_section():
    page = Page(CubeModel())
    text = None

    def build_section():
        nonlocal text
        text = page.text("unblocked", lambda _: float("not a number"))
        return [text]

    page.add_switch("x", {1: build_section})
    for page.model.x in 1, 2, 1:
        assert bool(page.scheduler.errors) == (page.model.x == 1)
    assert text.state == "failed"


def test_long_job_dims_the_views_and_cancel_withdraws_them():
    async def run_page():
        page = CubePage()
        page.model.x = 8
        assert page.button.disabled
        with pytest.raises(ValueError, match="still being computed"):
            page.export_body()
        await asyncio.sleep(STALE_DELAY_SECONDS)
        await wait_until(lambda: page.get_states() == {"pending"})
        page.apply_change(page.scheduler.cancel)
        assert (page.get_states(), page.button.disabled) == ({"cancelled"}, True)
        assert "cube=" not in page.export_body()
        page.model.unblocked.set()
        page.apply_change(page.scheduler.resume)
        await wait_until(lambda: page.get_states() == {"current"})
        assert "cube=512" in page.export_body()

    asyncio.run(run_page())


def test_partial_result_is_named_in_its_download_and_omitted_from_the_report():
    async def run_page():
        page = CubePage()
        page.model.x = 9
        await wait_until(lambda: page.get_states() == {"partial"})
        page.apply_change(page.scheduler.cancel)
        page.model.unblocked.set()
        assert (page.button.disabled, page.button.filename) == (False, "cube-partial.txt")
        assert "cube=" not in page.export_body()
        assert "was cancelled" in page.export_body()

    asyncio.run(run_page())


def test_report_omits_a_hidden_section():
    page = Page(CubeModel())
    builders = {x: lambda: [page.plot("label", LabelPlot("", "x", "y"))] for x in (1, 2)}
    body = page.add_switch("x", builders, keep_hidden=True)
    page.model.x = 1
    page.model.x = 2
    assert re.findall(r"<b>cube=(\d)", build_report(page, "", body)) == ["8"]


def test_report_code_reads_no_file_of_another_tab_and_prints_the_headlines(capsys):
    headless = HeadlessPage("density")
    headless.model.upload(bundled_table("iris"), "missing.csv")
    headless.model.seed = 3
    report = build_report(headless.page, "", headless.body)
    exec(unescape(re.findall("<pre>(.*?)</pre>", report, re.DOTALL)[-1]), {})
    output = capsys.readouterr().out
    headlines = re.findall(r'<span>([^<]+)</span><b class="\w*">([^<]+)', headless.get_text())
    assert headlines
    assert all(unescape(f"{label}: {value}") in output for label, value in headlines)
