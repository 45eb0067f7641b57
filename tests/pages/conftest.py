import pytest


@pytest.fixture
def draw_every_preset():
    """A function that asserts that each preset of a page redraws a view, with no error."""

    def check_presets(page):
        page.view()
        for name in page.model.presets:
            initial_count = page.scheduler.draw_count
            page.model.apply_preset(name)
            assert not page.scheduler.errors, name
            assert page.scheduler.draw_count > initial_count or name == "Start here"

    return check_presets
