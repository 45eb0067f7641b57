"""The setup form's results: the experiment that it describes, and a preview of its first round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from explorer.active import ActiveLearner, Learner, PoolLearner
from explorer.active.snapshot import LearnerSnapshot, PredictionMap, ProbabilityProfile
from explorer.active.table_snapshot import PoolMap, TableSnapshot
from explorer.user_input import parse_number, parse_number_list, rename_parameters, split_outcomes

if TYPE_CHECKING:
    from explorer.experiments import Experiment

type Preview = PredictionMap | ProbabilityProfile | PoolMap

CONTROL_NAMES = {
    "log_scale": "“Log”",
    "choices": "“Only these values”",
    "level": "“Chance sought”",
    "guess_rate": "“Chance by guessing”",
    "lapse_rate": "“Chance of a lapse”",
    "interval_width": "“Stop at this interval width”",
    "interval_ratio": "“Stop at this interval ratio”",
}


@dataclass(frozen=True)
class TableDraft:
    """What the form shows of the experiment that it describes."""

    row_count: int
    notes: tuple[str, ...]
    preview: Preview


@dataclass(frozen=True)
class BoxDesign:
    """The parsed rows of the range editor."""

    ranges: list[tuple[str, float, float]]
    log_scale: list[str]
    choices: dict[str, list[float]]


def complete_row(row: list[Any]) -> list[Any]:
    """Return [name, low, high, is_log, choices], with defaults for the last two."""
    name, *values = row
    return [" ".join(name.split()), *values, *[False, ""][len(row) - 3 :]]


def parse_design(variables: list[list[Any]]) -> BoxDesign:
    design = BoxDesign([], [], {})
    for name, low, high, is_log, text in map(complete_row, variables):
        if values := parse_number_list(name, text):
            if len(set(values)) < 2:
                raise ValueError(f"“Only these values” needs two or more for {name!r}, or none.")
            design.choices[name], low, high = values, min(values), max(values)
        design.ranges.append((name, parse_number(name, low), parse_number(name, high)))
        if is_log:
            if design.ranges[-1][1] <= 0:
                raise ValueError(f"With “Log”, {name!r} must start above 0, not at {low}.")
            design.log_scale.append(name)
    return design


def get_effective_level(labels: str, level: float) -> float:
    """Return `level` for two outcomes. With more, its control is hidden."""
    return level if len(split_outcomes(labels)) == 2 else 0.5


def preview_ranges(design: BoxDesign, direction: str, budget: int, seed: int) -> Preview:
    bounds = {name: (low, high) for name, low, high in design.ranges}
    settings: dict[str, Any] = {"log_scale": design.log_scale, "choices": design.choices}
    settings |= parse_direction(direction)
    with rename_parameters(CONTROL_NAMES):
        learner = ActiveLearner(bounds, budget, seed, **settings)
    return _preview_first_round(learner)


def parse_direction(direction: str) -> dict[str, str]:
    """Convert "increasing_in:dose" to that keyword argument, and "" to none."""
    keyword, _, name = direction.partition(":")
    return {keyword: name} if keyword in ("increasing_in", "decreasing_in") else {}


def parse_type_setting(column_types: str) -> dict[str, str]:
    from explorer.tables import parse_column_types

    return parse_column_types(filter(str.strip, column_types.split(";")))


def apply_column_types(table: Any, column_types: str) -> Any:
    if table is None or not column_types.strip("; "):
        return table
    from explorer.tables import set_column_types

    return set_column_types(table, parse_type_setting(column_types))


def list_feature_choices(table: Any) -> list[str]:
    """Return the columns that can be variables. Raise ValueError if `table` cannot be a pool."""
    from explorer.experiments.creation import check_pool_size
    from explorer.experiments.features import list_usable_columns

    check_pool_size(table)
    return list_usable_columns(table)


def read_pool_table(contents: bytes, filename: str) -> tuple[Any, list[str]]:
    """Return an uploaded table, and `list_feature_choices` of it."""
    from explorer.tables import read_table

    table = read_table(contents, filename)
    return table, list_feature_choices(table)


def read_trial_table(contents: bytes, filename: str) -> tuple[Any, str]:
    """Return an uploaded table of trials, and its column of outcomes."""
    from explorer.experiments.earlier_trials import find_outcome_column
    from explorer.tables import read_table

    table = read_table(contents, filename)
    return table, find_outcome_column(table)


def build_table_experiment(
    table: Any,
    column_types: str,
    features: list[str],
    known: str,
    labels: str,
    budget: int,
    **settings: Any,
) -> tuple[Experiment, tuple[str, ...]]:
    from explorer.experiments import Experiment

    if table is None:
        raise ValueError("Upload a table first.")
    table = apply_column_types(table, column_types)
    if not features:
        raise ValueError("Tick at least one column under “Variables”.")
    with rename_parameters(CONTROL_NAMES):
        return Experiment.from_table(
            table, features, split_outcomes(labels), budget, known, **settings
        )


def build_box_experiment(
    design: BoxDesign, labels: str, budget: int, trials: Any, column: str, **settings: Any
) -> tuple[Experiment, list[str]]:
    """Return an experiment with the earlier `trials`, whose outcomes are in `column`, and notes."""
    from explorer.active.storage import TABLE_LABELER
    from explorer.experiments import Experiment, record_batch

    settings |= {"log_scale": design.log_scale, "choices": design.choices}
    with rename_parameters(CONTROL_NAMES):
        experiment = Experiment.from_ranges(
            design.ranges, split_outcomes(labels), budget, **settings
        )
    if trials is None or not column:
        return experiment, []
    return experiment, record_batch(experiment, trials, True, column=column, labeler=TABLE_LABELER)


def store_new_experiment(build: Callable[[], tuple[Experiment, Any]], name: str) -> str:
    """Store the experiment that `build` returns, and return its id."""
    from explorer.experiments import store_experiment

    experiment = build()[0]
    experiment.rename(name)
    return store_experiment(experiment)


def make_table_draft(
    table: Any,
    column_types: str,
    features: list[str],
    known: str,
    labels: str,
    budget: int,
    effective_level: float,
    seed: int,
) -> TableDraft | None:
    if table is None:
        return None
    from explorer.models.label.cached_file import omit_fits

    arguments = table, column_types, features, known, labels, budget
    experiment, notes = build_table_experiment(
        *arguments, level=effective_level, seed=seed, keep_cells=False
    )
    preview = omit_fits(_preview_first_round(experiment.learner))
    return TableDraft(len(experiment.table.pool_rows), notes, preview)


def get_table_preview(draft: TableDraft | None) -> Preview | None:
    return draft.preview if draft else None


def _preview_first_round(learner: Learner) -> Preview:
    learner.loop.ask(None)
    if isinstance(learner, PoolLearner) and learner.table is not None:
        return PoolMap.from_snapshot(TableSnapshot.from_learner(learner))
    snapshot = LearnerSnapshot.from_learner(learner)
    if len(snapshot.variables) == 1:
        return ProbabilityProfile.from_snapshot(snapshot, 0, snapshot.center)
    return PredictionMap.from_snapshot(snapshot, (0, 1), snapshot.center)
