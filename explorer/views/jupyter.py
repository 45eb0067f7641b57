"""Rich display of learners and results in a notebook."""

import sys
from functools import partial
from pkgutil import resolve_name
from typing import Any

import panel as pn

from explorer.panel_compat import render_mimebundle

# "module.Class" (where it is defined) -> "module:function". The function takes an instance and
# returns a Plot, a grid of them, or any other Panel object. Strings keep the imports lazy.
DRAWINGS: dict[str, str] = {
    "explorer.active.learners.Learner": "explorer.views.label:draw_learner",
    "explorer.active.records.Result": "explorer.views.results:draw_result",
    "explorer.problems.problem.Problem": "explorer.views.results:draw_problem",
    "explorer.studies.density.simulated.DensitySolutions": (
        "explorer.views.density:draw_density_estimate"
    ),
    "explorer.studies.density.table.TableDensity": (
        "explorer.views.density_table:draw_table_density"
    ),
    "explorer.studies.active.runs.SimulatedRun": "explorer.views.results:draw_run",
    "explorer.studies.dictionary.table_fit.TableFit": "explorer.views.table_fit:draw_table_fit",
    "explorer.studies.concentration.tails.TailCheckSet": "explorer.views.tails:draw_tail",
    "explorer.studies.dictionary.tradeoff.Solutions": "explorer.views.mixture:draw_solutions",
    "explorer.studies.dictionary.tradeoff.Tradeoff": "explorer.views.mixture:draw_tradeoff",
    "explorer.studies.results.StudyResult": "explorer.views.study:draw_study",
    "explorer.studies.sweep.SweepResult": "explorer.views.sweep:draw_sweep",
    "explorer.theory.lower_bound.LowerBoundFamily": "explorer.views.hypercube:draw_family",
}


def register_formatters() -> None:
    """In a Jupyter kernel, load Panel with inline resources and register `DRAWINGS`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return
    pn.extension(inline=True)
    formatter = shell.display_formatter.mimebundle_formatter  # type: ignore[union-attr]
    for class_path, view_path in DRAWINGS.items():
        formatter.for_type_by_name(*class_path.rsplit(".", 1), partial(_render_result, view_path))


def _render_result(view_path: str, result: object, **options: Any) -> Any:
    view = resolve_name(view_path)(result)
    return render_mimebundle(pn.Column(view, sizing_mode="stretch_width"))
