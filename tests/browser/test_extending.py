"""Every app of docs/extending.md, served by `panel serve`, and the drawing of η."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from explorer.problems.drawing import DEFAULT_DRAWING, parse_drawing
from tests.support.browser import run_panel_serve
from tests.support.examples import CODE_BLOCK

MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
SECTIONS = re.findall(r"^## A (\w+)\n(.*?)(?=^## )", MANUAL, re.DOTALL | re.MULTILINE)
APPS = {f"own_{kind}": code for kind, text in SECTIONS for _, code in CODE_BLOCK.findall(text)[:1]}
LOCATE_POINT = """([x, y]) => {
  const view = plots().find((view) => view.model.toolbar.tools.length)
  const {left, top} = view.el.getBoundingClientRect()
  return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
}"""


@pytest.fixture(scope="module")
def apps_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("apps")
    scripts = [directory / f"{name}.py" for name in APPS]
    for script in scripts:
        script.write_text(APPS[script.stem], "utf-8")
    with run_panel_serve(scripts[0], *map(str, scripts[1:])) as url:
        yield url.rpartition("/")[0]


@pytest.mark.parametrize("name", APPS)
def test_served_example_shows_the_users_object(visitor, apps_url, name):
    assert len(APPS[name].splitlines()) < 30
    visitor.open(f"{apps_url}/{name}")
    if name == "own_learner":
        expect(visitor.page.get_by_role("cell", name="bisection")).to_be_visible()
    else:
        expect(visitor.page.locator("option:checked", has_text="(yours)").first).to_be_attached()
    assert visitor.get_message() == ""


def read_drawing(visitor):
    return parse_drawing(parse_qs(urlsplit(visitor.page.url).query)["drawing"][0])


def test_dragged_added_and_removed_points_are_kept_in_the_url(visit):
    visitor = visit("active", problem="drawn", budget=500, run_count=1)
    page, initial = visitor.page, parse_drawing(DEFAULT_DRAWING)

    def locate_point(x, eta):
        return page.evaluate(LOCATE_POINT, [x, eta])

    def wait_for_drawing(edit):
        url = page.url
        edit()
        page.wait_for_function("url => location.href !== url", arg=url)
        visitor.wait_until_idle()
        return read_drawing(visitor)

    page.mouse.move(*locate_point(*initial[2]))
    page.mouse.down()
    page.mouse.move(*locate_point(0.45, -0.8), steps=20)
    assert wait_for_drawing(page.mouse.up)[2] == pytest.approx([0.45, -0.8], abs=0.08)
    points = wait_for_drawing(lambda: page.mouse.click(*locate_point(0.1, 0.9)))
    assert len(points) == len(initial) + 1 and points[1] == pytest.approx([0.1, 0.9], abs=0.02)
    page.wait_for_timeout(400)  # a second click within 300 ms would be a double click
    page.mouse.click(*locate_point(*initial[4]))
    points = wait_for_drawing(lambda: page.keyboard.press("Backspace", delay=400))
    assert len(points) == len(initial) and initial[4, 0] not in points[:, 0]

    page.reload()
    visitor.wait_until_idle()
    assert (parse_drawing(visitor.get_value("drawing")) == points).all()
    visitor.set_value("drawing", "0,0; 1,7")
    assert "η in [−1, 1]" in visitor.get_message()
