"""Every plot of every tab of every page, saved as a figure."""

import pytest

from explorer.views.export import describe_plots
from tests.support.figures import check_saved_plot, describe_page_plots, list_page_states
from tests.support.headless import HeadlessPage

pytestmark = pytest.mark.filterwarnings("error:.*(missing from font|constrained_layout)")
STATES = list_page_states()


@pytest.fixture(autouse=True)
def isolate_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("name", "settings"), STATES, ids=["-".join([n, *map(str, s.values())]) for n, s in STATES]
)
def test_every_plot_saves_with_its_text_and_data(name, settings):
    plots = describe_page_plots(name, settings)
    assert plots or settings == {"tab": "terms"}
    for plot in plots:
        check_saved_plot(plot)


def test_every_plot_of_a_running_experiment_saves():
    headless = HeadlessPage("label")
    headless.page.start_experiment()
    form = headless.page.experiment_panel.trial_form
    for index in range(24):
        label = headless.model.labels.split(", ")[index % 2]
        message = {"id": index, "kind": "answer", "at": None, "label": label}
        form.handle_message(message | {"trial": headless.model.status.trial})
    plots = describe_plots(headless.body)
    assert headless.model.status.labels_used == 24 and len(plots) >= 3
    for plot in plots:
        check_saved_plot(plot)
