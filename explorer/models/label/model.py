"""The settings and results of a stored experiment, on top of those of the setup form."""

import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.active.snapshot import LearnerSnapshot
from explorer.models.base import Computed, WorkerAffinity
from explorer.models.label import results
from explorer.models.label.form import LabelFormModel
from explorer.models.settings import ListedNumber
from explorer.problems.marginal import MAX_DIMENSION

if TYPE_CHECKING:
    from explorer.experiments.status import ExperimentStatus

ANCHOR_SETTINGS = tuple(f"held_{axis + 1}" for axis in range(MAX_DIMENSION))
PLOT_SETTINGS = "target", "across", "up", "follow", *ANCHOR_SETTINGS
EXPORT_CODE = """from explorer.experiments import ExperimentFile, predictions

experiment = ExperimentFile("experiment.json").read()  # from the button "The whole experiment"
answers = experiment.history()
predicted = predictions(experiment)"""


class LabelModel(LabelFormModel):
    """The setup form while `experiment` is empty, and otherwise that experiment's results."""

    experiment = param.String(
        "", regex="^([0-9a-f]{32})?$", doc="The id of a stored experiment. It grants full access."
    )
    revision = param.Integer(0, precedence=-1, doc="Incremented when the file may have changed.")
    labeler = param.String(
        None, precedence=-1, doc="Who answers here. No trial is reserved while it is None."
    )

    target = param.Number(
        5.0,
        bounds=(0.01, 50),
        softbounds=(0.1, 25),
        step=0.1,
        label="Good enough, in %",
        doc="The page advises you to stop once the cautious error, or the upper limit of a table's "
        "estimated error, is below this. A larger value stops sooner.",
    )
    across: Any = param.Selector(objects=list(range(MAX_DIMENSION)), doc="The horizontal axis.")
    up: Any = param.Selector(
        default=1, objects=list(range(MAX_DIMENSION)), doc="The map's other axis."
    )
    follow = param.Boolean(
        True,
        label="Cut through the next trial",
        doc="A plot shows one or two variables, and holds the others at the values of the next "
        "trial. Turn this off to hold them where you like.",
    )
    held_1, held_2, held_3, held_4, held_5, held_6 = (
        ListedNumber(0.0, doc="The plots hold this variable at this value.")
        for _ in ANCHOR_SETTINGS
    )

    file = Computed(results.open_file)
    status = Computed(results.load_status)
    anchor = Computed(results.get_anchor)
    profile = Computed(results.compute_profile)
    map = Computed(results.compute_map)
    advice = Computed(results.compute_advice, deferred=True)
    advice_and_tolerance = Computed(results.pair_with_tolerance)

    response_curve = Computed(results.compute_response_curve)
    threshold_curve = Computed(results.compute_threshold_curve)
    threshold_surface = Computed(results.compute_threshold_surface)
    track = Computed(results.compute_track)

    table_snapshot = Computed(results.get_table_snapshot)
    pool_map = Computed(results.compute_pool_map)
    errors = Computed(results.compute_error_history)
    errors_and_tolerance = Computed(results.pair_errors_with_tolerance)
    error_advice = Computed(results.collect_error_advice)

    _status: ExperimentStatus | None = None  # that the plots' settings were adapted to

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"labeler": secrets.token_hex(8)} | settings)

    def get_worker_affinity(self, name: str) -> WorkerAffinity:
        if "file" in self.computed()[name].inputs:
            return self.file.get_worker_affinity()
        return super().get_worker_affinity(name)

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return {"across": ("status", self._update_axis_settings)}

    def _update_axis_settings(self, status: ExperimentStatus) -> None:
        previous, self._status, snapshot = self._status, status, status.snapshot
        if not isinstance(snapshot, LearnerSnapshot) or (previous and previous.id == status.id):
            return
        units, names = snapshot.units, snapshot.variables
        axes = (status.threshold and status.threshold.other_axes) or range(len(names))
        for selector in (self.param.across, self.param.up):
            selector.objects = {names[axis]: axis for axis in axes}
        if self.across not in axes:
            self.across = axes[0]
        if self.up not in axes or self.up == self.across:
            self.up = next((axis for axis in axes if axis != self.across), self.across)
        for axis, center in enumerate(snapshot.center):
            parameter = self.param[name := ANCHOR_SETTINGS[axis]]
            low, high = float(units.low[axis]), float(units.high[axis])
            parameter.label, parameter.softbounds = names[axis], (low, high)
            values = units.choices.get(axis, np.empty(0))
            parameter.slider_values, parameter.is_log = (
                tuple(values.tolist()),
                axis in units.log_axes,
            )
            if len(values):
                center = values[(len(values) - 1) // 2]
            elif status.threshold:  # a short number, since the headline shows it
                center = min(_round_to_digits(center, low, high), key=len)
            # A threshold keeps a value from the URL. 0 is the default, which a URL omits.
            if self.follow and not (status.threshold and getattr(self, name)):
                setattr(self, name, float(center))

    def get_hidden_settings(self) -> set[str]:
        hidden = {"experiment", *PLOT_SETTINGS}  # the secret id must not appear in a report
        if not self.experiment:
            return hidden | self.get_hidden_form_settings()
        return {*hidden, *LabelFormModel.param} - self._list_plot_settings()

    def _list_plot_settings(self) -> set[str]:
        """Return the settings that affect the plots of the experiment."""
        if (status := self._status) and status.threshold:
            axes = status.threshold.other_axes
            selectors = ["across", "up"][: max(0, len(axes) - 1)]
            return {*selectors, *(ANCHOR_SETTINGS[axis] for axis in axes)}
        if not status or status.is_wide or (dimension := len(status.snapshot.variables)) < 2:
            return {"target"}
        axes = [] if self.follow else [axis for axis in range(dimension) if axis != self.across]
        selectors = ["across", "up"][: dimension - 1]
        return {"target", "follow", *selectors, *(ANCHOR_SETTINGS[axis] for axis in axes)}

    def generate_code(self) -> str:
        return EXPORT_CODE if self.experiment else super().generate_code()


def _round_to_digits(value: float, low: float, high: float) -> list[str]:
    """Return the roundings of `value` that are within 5% of its distance from the nearer bound."""
    texts = (f"{value:.{digits}g}" for digits in range(1, 18))
    return [
        text for text in texts if abs(float(text) - value) <= 0.05 * min(value - low, high - value)
    ]
