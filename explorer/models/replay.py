"""The model that compares active and random sampling on a bundled or uploaded table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import param

from explorer.active import METHODS
from explorer.active.mixture import TableMixture
from explorer.active.registry import DEFAULT_METHOD
from explorer.active.table_snapshot import PoolMap
from explorer.models.base import Computed, Progress
from explorer.models.menus import AUTO_METHOD, MenuModel, make_table_method_menu
from explorer.models.settings import FilteredSelector, LogInteger, make_seed_parameter
from explorer.models.source import SourceModel, make_source_setting
from explorer.problems.marginal import MAX_DIMENSION
from explorer.studies.active.table_runs import TableRound, TableRun, iterate_table_run

MAX_LISTED_FEATURES = 40  # more default features stay unchecked, to keep the URL short


class ReplayColumns(NamedTuple):
    """The selected columns, and the choices for each selector."""

    features: list[str]
    target: str
    feature_choices: list[str]
    target_choices: list[str]
    methods: list[str]  # those that apply, starting with the automatic choice


def classify_columns(named_table: Any) -> dict[str, str]:
    """Return the type of each column that has more than one value. Free text has type "text"."""
    from explorer.experiments.features import get_feature_type

    names = (name for name in named_table.columns if named_table[name].nunique() > 1)
    return {name: get_feature_type(named_table, name) for name in names}


def select_columns(
    named_table: Any, varying_columns: dict[str, str], features: list[str], target: str
) -> ReplayColumns:
    """Apply the defaults: the last column is the target, and all but identifiers are features."""
    from explorer.tables.columns import find_column

    table, names = named_table, list(named_table.columns)
    target = find_column(table, target) if target else names[-1]
    choices = [name for name in varying_columns if name != target]
    default = [name for name in choices if varying_columns[name] != "identifier"]
    selected = dict.fromkeys(find_column(table, name) for name in features)
    features = [name for name in selected if name != target] or default
    types = [varying_columns.get(name, "number") for name in features]
    methods = list_table_methods(table[features], types, table[target].nunique())
    return ReplayColumns(features, target, choices, names, methods)


def list_table_methods(features: Any, types: list[str], class_count: int) -> list[str]:
    """Return the methods that can label `features`, starting with the one that suits them."""
    is_narrow = len(types) <= MAX_DIMENSION and not {"text", "identifier"} & {*types}
    names = [
        name
        for name in make_table_method_menu()["objects"].values()
        if (method := METHODS.get(name))
        and (method.needs_table or is_narrow)
        and class_count <= (method.max_classes if method.supports_multiclass else 2)
    ]
    is_numeric = is_narrow and {*types} <= {"number"} and not features.isna().any(axis=None)
    best = DEFAULT_METHOD if is_numeric and DEFAULT_METHOD in names else TableMixture.name
    return list(dict.fromkeys([best, *names]))


def replay_table(
    named_table: Any, columns: ReplayColumns, table_method: str, table_budget: int, seed: int
) -> Iterator[TableRun | Progress]:
    method = columns.methods[0] if table_method == AUTO_METHOD else table_method
    if not columns.features:
        raise ValueError(
            "The table has no feature: each other column is constant or an identifier."
        )
    if method not in columns.methods:
        raise ValueError(
            f"Method {method!r} does not apply to these features and classes. Choose one of "
            f"{', '.join(columns.methods)}."
        )
    selection = named_table, columns.features, columns.target
    for run in iterate_table_run(*selection, table_budget, seed, method):
        yield run
        yield Progress(run.steps[-1].round.labels_used / table_budget, "Labelling the table")


def _is_table_method_offered(model: Any, method: str) -> bool:
    return method in (AUTO_METHOD, *model.applicable_table_methods)


def select_table_round(replay: TableRun, table_round: int | None) -> TableRound:
    return TableRound.from_run(replay, get_round_index(table_round, len(replay.steps)))


def get_round_index(round_number: int | None, round_count: int) -> int:
    return min(round_number or round_count, round_count) - 1


def make_round_parameter() -> Any:
    """Declare a 1-based round number, where None selects the last round."""
    return param.Integer(
        None,
        bounds=(1, 10**6),
        softbounds=(1, 1),
        label="Round",
        doc="Each round labels points of the active set, fits them, and keeps the part where the "
        "new band still contains the decision threshold.",
    )


class ReplayModel(MenuModel, SourceModel):
    """Active and random sampling on a fully labeled table.

    Parameters
    ----------
    **settings
        Values of the parameters below, such as `source`, `target`, `features` and `table_budget`.

    Attributes
    ----------
    replay : TableRun
        The rounds of the run, with their held-out errors.
    table_moment : TableRound
        The round that `table_round` selects.
    table_snapshot : TableSnapshot
        For the method "mixture", the learner's state after that round.
    pool_map : PoolMap
        Its predictions and its active set, on two principal components.
    """

    table_settings = ("features", "target")
    applicable_table_methods: Sequence[str] = ()  # a page updates it from `columns`
    menus: ClassVar = {"table_method": make_table_method_menu}

    seed = make_seed_parameter(
        "All the randomness comes from it. Step through a few to see what is luck."
    )
    source = make_source_setting(
        "breast_cancer",
        "iris",
        "wine",
        note="Its labels are hidden from the learner until it asks for them.",
    )
    target = param.Selector(
        objects=[""], check_on_set=False, label="Label", doc="The column that holds the classes."
    )
    features = param.ListSelector(
        [],
        objects=[],
        check_on_set=False,
        doc="Numbers, categories, dates or text, with or without gaps. If none is checked, all but "
        "identifiers are used.",
    )
    table_method = FilteredSelector(
        _is_table_method_offered, default=AUTO_METHOD, label="Method", **make_table_method_menu()
    )
    table_budget = LogInteger(
        100, bounds=(10, 20_000), label="Budget N", doc="The most rows to label."
    )
    table_round = make_round_parameter()

    named_table = Computed(lambda table: table.rename(columns=str))
    varying_columns = Computed(classify_columns)
    columns = Computed(select_columns)
    replay = Computed(replay_table)
    table_moment = Computed(select_table_round)
    table_snapshot = Computed(lambda table_moment: table_moment.step.snapshot)
    pool_map = Computed(lambda table_snapshot: PoolMap.from_snapshot(table_snapshot))

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return {
            "features": ("columns", self._update_column_choices),
            "table_round": ("replay", self._update_table_round_bounds),
        }

    def _update_column_choices(self, columns: ReplayColumns) -> None:
        self.param.features.objects = list(columns.feature_choices)
        self.param.target.objects = list(columns.target_choices)
        self.applicable_table_methods = columns.methods
        is_listed = self.features or len(columns.features) <= MAX_LISTED_FEATURES
        self.param.update(
            features=columns.features if is_listed else [],
            target=columns.target,
            table_method=self.table_method if self.table_method in columns.methods else AUTO_METHOD,
        )

    def _update_table_round_bounds(self, replay: TableRun) -> None:
        self.param.table_round.softbounds = (1, len(replay.steps))
