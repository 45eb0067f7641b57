"""The URL synchronization and the preset menu, which all pages share."""

from urllib.parse import parse_qsl

import pytest

from explorer.models.active import ActiveModel
from explorer.models.rates import RatesModel
from explorer.models.settings import has_slider
from explorer.pages.layout import NO_PRESET, apply_query, build_page_layout
from explorer.pages.registry import PAGES
from explorer.pages.server import build_path_url


def test_apply_query_reports_invalid_values_and_assigns_valid_ones():
    model = ActiveModel()
    query = {"budget": "1e9", "problem": "nope", "color": "red", "degree": "3", "seed": "7"}
    errors = " ".join(apply_query(model, query))
    assert all(expected in errors for expected in ["up to 1,000,000", "“nope”", "“color”"])
    assert (model.budget, model.degree, model.seed) == (ActiveModel.budget, 3, 7)


def test_url_round_trips_every_setting():
    initial_query = {"budget": "300", "round": "2", "alpha": "0.013"}
    _, page = build_page_layout("active", initial_query, build_path_url, dark=False)
    query, restored = dict(parse_qsl(page.status.query, keep_blank_values=True)), ActiveModel()
    assert query.keys() == restored.settings().keys()
    assert apply_query(restored, query) == []
    assert restored.settings() == page.model.settings() != ActiveModel().settings()


@pytest.mark.parametrize("name", PAGES)
def test_every_slider_setting_has_hard_bounds(name):
    model = PAGES[name].load_class().model_class()
    sliders = filter(has_slider, (model.param[key] for key in model.settings()))
    assert [slider.name for slider in sliders if None in (slider.bounds or [None])] == []


@pytest.mark.parametrize("setting", ["smoothness", "tolerance"])
def test_preset_name_is_cleared_when_any_setting_changes(setting, monkeypatch):
    monkeypatch.setattr(RatesModel, "presets", {"Rough": {"smoothness": 0.5}})
    window, page = build_page_layout("rates", {}, build_path_url, dark=False)
    menu = window.sidebar[0]
    menu.handle_message({"id": 1, "changes": {"preset": "Rough"}})
    assert (menu.values, page.model.smoothness) == ({"preset": "Rough"}, 0.5)
    setattr(page.model, setting, getattr(page.model, setting) * 2)
    assert menu.values == {"preset": NO_PRESET}
