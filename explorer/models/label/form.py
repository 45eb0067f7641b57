"""The settings of the setup form, and the rules that keep them consistent."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import param

from explorer.label_keys import make_label_key
from explorer.models.base import Computed, Model, WorkerAffinity
from explorer.models.label import drafts
from explorer.models.settings import LogInteger, make_seed_parameter
from explorer.user_input import parse_number, split_outcomes

if TYPE_CHECKING:
    from explorer.experiments import Experiment

NO_COLUMN = "(no column)"
NO_DIRECTION = "Not known: map the whole boundary"
DEFAULT_VARIABLES = [["temperature", "20", "80"], ["pressure", "1", "5"]]
TABLE_SETTINGS = {"features", "known", "column_types"}
OPTIONAL_NUMBERS = "lapse_rate", "interval_width", "interval_ratio"
MAX_LOCAL_CELL_COUNT = 200_000  # a server reads a larger table in a worker
THRESHOLD_SETTINGS = {"guess_rate", *OPTIONAL_NUMBERS}


class LabelFormModel(Model):
    """The description of an experiment that has not been started."""

    source: Any = param.Selector(
        objects={"I set the variables": "ranges", "I have a table of cases": "table"},
        doc="Run trials at any settings within ranges, or label some of the rows of a table.",
    )
    variables = param.List(
        DEFAULT_VARIABLES,
        doc="For each, a name, a lowest and a highest value; then optionally whether its axis is "
        "logarithmic, and its only possible values as text.",
    )
    earlier_trials = param.Parameter(doc="A table of trials within the ranges, from elsewhere.")
    outcome_column: Any = param.Selector(
        objects={NO_COLUMN: ""},
        check_on_set=False,
        label="Their outcomes are in",
        doc="The column of the earlier trials' outcomes. These trials cost no budget. With no "
        "column, they are left out.",
    )
    table = param.Parameter(doc="The rows to choose among.")
    features = param.ListSelector(
        [],
        objects=[],
        check_on_set=False,
        label="Variables",
        doc="The columns that may matter: numbers, categories, dates or text, with or without "
        "gaps. Identifiers are not listed. Up to six nearly complete columns of numbers give a map "
        "in their own units.",
    )
    known: Any = param.Selector(
        objects={NO_COLUMN: ""},
        check_on_set=False,
        label="Labels so far",
        doc="A column in which some rows have their outcome already. These cost nothing.",
    )
    column_types = param.String(
        label="Column types",
        doc="Only where a type is detected wrongly, such as “lot=number; day=date-dmy”. The types "
        "are number, category, identifier, date, date-dmy and date-mdy.",
    )
    labels = param.String(
        "fail, pass",
        label="Outcomes",
        doc="What a trial can give, with commas between, or pasted from a spreadsheet's column: up "
        "to 100 for a table, and 12 otherwise. Of two, the plots show the chance of the second.",
    )
    direction: Any = param.Selector(
        objects={NO_DIRECTION: ""},
        check_on_set=False,
        label="Known trend",
        doc="If the second outcome only gets more likely, or only less, as one variable rises, "
        "choose that. You then get that variable's threshold with an interval, in fewer trials.",
    )
    guess_rate = param.Number(
        0.0,
        label="Chance by guessing",
        doc="The chance of the second outcome with no stimulus at all: 0.5 in a forced choice of "
        "two, and 0.25 of four. Leave 0 for a yes-or-no question; a small chance is then learned.",
    )
    level = param.Number(
        0.5,
        label="Chance sought",
        doc="The boundary or threshold is where the second outcome has this chance, between 0 and "
        "1. To find where nine in ten pass, give 0.9.",
    )
    lapse_rate = param.String(
        label="Chance of a lapse",
        doc="The chance of the first outcome even on the easiest trial. If empty, it is learned.",
    )
    interval_width = param.String(
        label="Stop at this interval width",
        doc="Stop once the threshold's interval is this narrow, in its variable's units. If empty, "
        "the experiment goes on to its budget.",
    )
    interval_ratio = param.String(
        label="Stop at this interval ratio",
        doc="Stop once the threshold's upper limit is at most this many times its lower limit. If "
        "empty, the experiment goes on to its budget.",
    )
    budget = LogInteger(
        200,
        bounds=(1, 100_000),
        softbounds=(10, 10_000),
        label="Most trials that you can afford",
        doc="The first few are spread out, and the rest go where the outcome is in doubt. You can "
        "stop sooner, or add more later.",
    )
    seed = make_seed_parameter("The same seed and answers give the same trials.")
    experiment_name = param.String(
        label="Name", doc="Optional. It heads the experiment, and names its link and its downloads."
    )

    design = Computed(drafts.parse_design)
    effective_level = Computed(drafts.get_effective_level)
    ranges_preview = Computed(drafts.preview_ranges)
    draft = Computed(drafts.make_table_draft)
    table_preview = Computed(drafts.get_table_preview)

    _usable_columns: tuple[Any, list[str]] = None, []  # a table, and `list_feature_choices` of it

    def __init__(self, **settings: Any) -> None:
        direction = settings.pop("direction", "")  # param would add it to the class's choices
        super().__init__(**settings)
        self._update_directions()
        self.direction = direction
        if "level" not in settings:
            self.level = (1 + self.guess_rate) / 2
        self.param.watch(self._update_directions, ["variables", "labels"], precedence=0)
        self.param.watch(self._update_level, ["guess_rate", "direction", "source"], precedence=0)

    def set_table(self, table: Any, usable_columns: list[str] | None = None) -> None:
        """Set `table`, and keep the choices that apply to it. A ValueError changes nothing.

        `usable_columns` is `list_feature_choices(table)`, which takes seconds for a large table.
        """
        from explorer import tables
        from explorer.experiments.names import LABEL

        if usable_columns is not None:
            self._usable_columns = table, usable_columns
        assignments = filter(str.strip, self.column_types.split(";"))
        column_types = ";".join(
            text for text in assignments if tables.has_column(table, text.rpartition("=")[0])
        )
        if not (columns := self._list_feature_choices(table, column_types)):
            raise ValueError("This table has no column that varies, other than identifiers.")
        known = self.known if self.known in table.columns else ""
        if not known and tables.has_column(table, LABEL):
            known = tables.find_column(table, LABEL)
        features, is_same_table = self.features, self.table is None or self._has_columns_of(table)
        if not (features and set(features) <= set(columns) and is_same_table):
            features = [name for name in columns if name != known]
        self.param.known.objects = _list_column_choices(table)
        self.param.update(table=table, features=features, known=known, column_types=column_types)

    def _list_feature_choices(self, table: Any, column_types: str) -> list[str]:
        """Return the usable columns under `column_types`, without converting any column."""
        from explorer.experiments.features import is_usable_column
        from explorer.tables import find_column

        if self._usable_columns[0] is not table:
            self._usable_columns = table, drafts.list_feature_choices(table)
        is_usable = dict.fromkeys(self._usable_columns[1], True)
        with suppress(ValueError):  # `draft` reports it
            for key, column_type in drafts.parse_type_setting(column_types).items():
                name = find_column(table, key)
                is_usable[name] = is_usable_column(table, name, column_type)
        return [name for name in table.columns if is_usable.get(name)]

    def _has_columns_of(self, table: Any) -> bool:
        return set(table.columns) - {self.known} <= set(self.table.columns)

    def set_earlier_trials(self, table: Any, column: str = "") -> None:
        """Set `earlier_trials`, and the variables and outcomes. A ValueError changes nothing.

        `column` has the outcomes, and is detected by default.
        """
        from explorer.experiments.earlier_trials import find_outcome_column, infer_ranges

        column = column or find_outcome_column(table)
        infer_ranges(table, column)  # raises if there are none
        self.param.outcome_column.objects = _list_column_choices(table)
        self.param.update(earlier_trials=table, outcome_column=column)

    @param.depends("earlier_trials", "outcome_column", watch=True)
    def _adapt_to_earlier_trials(self) -> None:
        """Keep each variable that covers the trials, and otherwise take the trials' range."""
        table, column = self.earlier_trials, self.outcome_column
        if table is None or column not in table:
            return
        from explorer.experiments.earlier_trials import infer_ranges, infer_trial_outcomes

        rows = {make_label_key(row[0]): row for row in self.variables}
        variables = []
        for name, low, high in infer_ranges(table, column):
            variables.append([name, repr(low).removesuffix(".0"), repr(high).removesuffix(".0")])
            with suppress(KeyError, ValueError):
                row = rows[make_label_key(name)]
                ((_, old_low, old_high),) = drafts.parse_design([row]).ranges
                variables[-1] = row if old_low <= low and high <= old_high else variables[-1]
        self.variables = variables
        self._include_outcomes(infer_trial_outcomes(table, column))

    @param.depends("table", "column_types", watch=True)
    def _update_feature_choices(self) -> None:
        if self.table is not None:
            columns = self._list_feature_choices(self.table, self.column_types)
            self.param.features.objects, usable = columns, set(columns)
            self.features = [name for name in self.features if name in usable]

    @param.depends("table", "known", watch=True)
    def _adapt_to_known_column(self) -> None:
        if self.table is None or self.known not in self.table:
            return
        from explorer.experiments.names import infer_outcomes

        self.features = [name for name in self.features if name != self.known]
        self._include_outcomes(infer_outcomes(self.table, self.known))

    def _include_outcomes(self, outcomes: list[str]) -> None:
        """Set `labels` to `outcomes`, unless it already includes them."""
        keys = set(map(make_label_key, split_outcomes(self.labels)))
        if set(map(make_label_key, outcomes)) - keys:
            self.labels = ("\n" if "," in "".join(outcomes) else ", ").join(outcomes)

    def _update_directions(self, *events: Any) -> None:
        """List two trends for each variable. The chosen one follows a renamed variable."""
        names = [drafts.complete_row(row)[0] for row in self.variables]
        outcome, (keyword, _, name) = split_outcomes(self.labels)[-1], self.direction.partition(":")
        choices = {
            f"“{outcome.strip()}” gets {trend} likely as {name} rises": f"{key}:{name}"
            for name in names
            for key, trend in (("increasing_in", "more"), ("decreasing_in", "less"))
        }
        self.param.direction.objects = {NO_DIRECTION: ""} | choices
        if self.direction and name not in names:
            old_rows = next((event.old for event in events if event.name == "variables"), [])
            old_names = [drafts.complete_row(row)[0] for row in old_rows]
            is_renamed = len(old_names) == len(names) and name in old_names
            self.direction = f"{keyword}:{names[old_names.index(name)]}" if is_renamed else ""

    def _update_level(self, *events: Any) -> None:
        """Keep `level` halfway between guessing and certainty, unless the user has moved it."""

        def compute_midpoint(guess_rate: float, direction: str, source: str) -> float:
            is_used = direction and source == "ranges" and 0 <= guess_rate < 1
            return round((1 + guess_rate) / 2, 6) if is_used else 0.5

        new = {name: getattr(self, name) for name in ("guess_rate", "direction", "source")}
        if self.level == compute_midpoint(**new | {event.name: event.old for event in events}):
            self.level = compute_midpoint(**new)

    def make_experiment_builder(self) -> Callable[[], tuple[Experiment, Any]]:
        """Return a picklable function that builds an experiment with the current settings."""
        settings: dict[str, Any] = {"level": self.effective_level, "seed": self.seed}
        if self.source == "table":
            table = self.table, self.column_types, list(self.features), self.known
            return partial(
                drafts.build_table_experiment, *table, self.labels, self.budget, **settings
            )
        hidden = self.get_hidden_form_settings()
        if "guess_rate" not in hidden:
            settings |= drafts.parse_direction(self.direction)
            settings["guess_rate"] = self.guess_rate or None
        for name in OPTIONAL_NUMBERS:
            if name not in hidden and (text := getattr(self, name).strip()):
                settings[name] = parse_number(str(self.param[name].label), text)
        arguments = self.design, self.labels, self.budget, self.earlier_trials, self.outcome_column
        return partial(drafts.build_box_experiment, *arguments, **settings)

    def get_worker_affinity(self, name: str) -> WorkerAffinity:
        is_large = self.table is not None and self.table.size > MAX_LOCAL_CELL_COUNT
        return WorkerAffinity(is_large=is_large and name == "draft")

    def get_hidden_form_settings(self) -> set[str]:
        hidden = set() if self.source == "table" and self.table is not None else {*TABLE_SETTINGS}
        if self.earlier_trials is None:
            hidden.add("outcome_column")
        if len(split_outcomes(self.labels)) != 2:
            return hidden | THRESHOLD_SETTINGS | {"direction", "level"}
        if self.source == "table":
            return hidden | THRESHOLD_SETTINGS | {"direction"}
        if not self.direction:
            return hidden | THRESHOLD_SETTINGS
        name, rows = self.direction.partition(":")[2], map(drafts.complete_row, self.variables)
        is_log = any(row[3] for row in rows if row[0] == name)
        return hidden | {"interval_width" if is_log else "interval_ratio"}

    def generate_inputs_code(self) -> dict[str, str]:
        if self.source == "table":
            return {"table": 'read_table("your table.csv")'}
        return {"variables": repr(self.variables)}


def _list_column_choices(table: Any) -> dict[str, str]:
    return {NO_COLUMN: "", **{name: name for name in table.columns}}
