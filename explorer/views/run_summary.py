"""The views that combine the run on show with its ensemble, which arrives later."""

from explorer.studies.active.ensemble import RunEnsemble
from explorer.studies.active.runs import RunAtRound
from explorer.views.blocks import Headline
from explorer.views.narration import figures
from explorer.views.plot import View
from explorer.views.progress import RiskPlot


class RunSummary(View):
    """The risk plot and the headlines of a moment. They omit an ensemble of any other run."""

    def __init__(self, height: int) -> None:
        self.plot = RiskPlot(height)
        self.card = self.plot.card
        self.moment: RunAtRound | None = None
        self.ensemble: RunEnsemble | None = None

    def update(self, moment: RunAtRound) -> None:
        self.moment = moment
        self.plot.update(moment, self._get_ensemble(moment))

    def make_headlines(self, moment: RunAtRound) -> list[Headline]:
        return figures(moment, self._get_ensemble(moment))

    def _get_ensemble(self, moment: RunAtRound) -> RunEnsemble:
        run, _ = moment
        if self.ensemble and self.ensemble.run is run:
            return self.ensemble
        return RunEnsemble.make_empty(run)
