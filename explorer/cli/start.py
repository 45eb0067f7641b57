"""`explorer start`: the set-up of an experiment."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import shared
from explorer.user_input import parse_number_list, rename_parameters, split_outcomes

if TYPE_CHECKING:
    import pandas as pd

    from explorer.experiments import Experiment

_THRESHOLD_KEYWORDS = "guess_rate", "lapse_rate", "interval_width", "interval_ratio"
_BOX_KEYWORDS = "increasing_in", "decreasing_in", "log_scale", "choices", *_THRESHOLD_KEYWORDS
_KEYWORDS = "level", "tolerance", "method", "holder", "seed", *_BOX_KEYWORDS
_OPTION_NAMES = {name: "--" + name.replace("_", "-") for name in ("level", *_BOX_KEYWORDS)}


def _describe_methods() -> str:
    from explorer.active.registry import METHODS

    descriptions = " ".join(method.description for method in METHODS.values())
    return f"One of {', '.join(METHODS)}. {descriptions}  [default: by the table and the options]"


@click.command()
@click.argument("file", type=shared.FILE_PATH)
@click.option(
    "-v",
    "--variable",
    "variables",
    type=(str, float, float),
    multiple=True,
    metavar="NAME LOW HIGH",
    help="A variable and its range; repeat for more.",
)
@click.option(
    "--log-scale", metavar="NAME", multiple=True, help="A variable's axis is logarithmic."
)
@click.option(
    "--choices",
    type=(str, str),
    multiple=True,
    metavar="NAME VALUES",
    help="A variable's only values, such as 1,2,4. It then needs no --variable.",
)
@click.option(
    "--table",
    type=shared.INPUT_PATH,
    help="Choose among these rows, in place of ranges. For a threshold: trials run elsewhere.",
)
@click.option(
    "-x",
    "--feature",
    "features",
    multiple=True,
    help="A column of the table to use.  [default: all but identifiers]",
)
@click.option("--known", help="A column of labels that some rows have.  [default: label]")
@click.option(
    "--labels",
    help="The answers, between commas or line breaks; of two, the second is positive.  "
    "[default: those known, or no,yes]",
)
@click.option("--budget", default=100, help="The maximum number of labels.")
@click.option("--name", default="", show_default=False, help="What to call the experiment.")
@click.option("--increasing-in", metavar="NAME", help="Find a threshold: P rises with NAME.")
@click.option("--decreasing-in", metavar="NAME", help="Find a threshold: P falls with NAME.")
@click.option("--guess-rate", type=float, help="P by guessing: 0.5 in a forced choice of two.")
@click.option("--lapse-rate", type=float, help="1 − P on the easiest trial.  [default: learned]")
@click.option(
    "--level",
    type=float,
    help="P, the chance of the positive answer, on the boundary or at the threshold.  "
    "[default: 0.5, or halfway from --guess-rate to 1]",
)
@click.option("--interval-width", type=float, help="Stop once a threshold's interval is so narrow.")
@click.option("--interval-ratio", type=float, help="The same for the ratio of its limits.")
@click.option(
    "--tolerance",
    type=float,
    help="Stop once the stopping risk, or a wide table's upper limit of error, is below this.",
)
@click.option("--method", cls=shared.LazyHelpOption, get_help=_describe_methods)
@click.option("--holder", type=(float, float), metavar="BETA BOUND", help="A Hölder bound.")
@shared.seed_option
@shared.add_reading_options
def start(
    file: Path,
    variables: tuple[tuple[str, float, float], ...],
    table: Path | None,
    features: tuple[str, ...],
    known: str | None,
    labels: str | None,
    budget: int,
    name: str,
    **options: Any,
) -> None:
    """Start an experiment, to be kept in FILE.

    \b
    Examples:
      explorer start run.json -v heat 20 80 -v dose 0 1 --labels fail,pass
      explorer start run.json --table parts.csv --labels good,worn,broken --budget 200
      explorer start run.json -v contrast 0.001 1 --log-scale contrast \\
        --labels wrong,right --increasing-in contrast --guess-rate 0.5
    """
    settings = {key: value for key in _KEYWORDS if (value := options.pop(key)) not in (None, ())}
    is_threshold = "increasing_in" in settings or "decreasing_in" in settings
    is_pool = table is not None and not is_threshold
    has_ranges = bool(variables) or "choices" in settings
    if has_ranges if is_pool else not table and (not has_ranges or features or known):
        raise click.UsageError("Give either --variable, or --table with its columns.")
    for key in settings.keys() & (_BOX_KEYWORDS if is_pool else ()):
        raise click.UsageError(f"{_OPTION_NAMES[key]} does not apply to the rows of a table.")
    from explorer.experiments import Experiment, ExperimentFile
    from explorer.experiments.description import describe_design, describe_threshold_goal

    rows = shared.read_input_table(table, options) if table else None
    outcomes = split_outcomes(labels) if labels else None
    if 0 <= settings.get("guess_rate", -1) < 1:
        settings.setdefault("level", (1 + settings["guess_rate"]) / 2)
    with rename_parameters(_OPTION_NAMES):
        if rows is not None and is_pool:
            arguments = rows, features or None, outcomes, budget, known
            experiment, notes = Experiment.from_table(*arguments, **settings)
        else:
            experiment, notes = _create_box_experiment(
                [*variables], rows, features, known, outcomes, budget, settings
            )
    experiment.rename(name)
    ExperimentFile(file).create(experiment)
    started = f"Started {file}: {describe_design(experiment.learner)}."
    shared.print_notes(filter(None, [*notes, started, describe_threshold_goal(experiment.learner)]))


def _create_box_experiment(
    ranges: list[tuple[str, float, float]],
    trials: pd.DataFrame | None,
    features: tuple[str, ...],
    column: str | None,
    outcomes: list[str] | None,
    budget: int,
    settings: dict[str, Any],
) -> tuple[Experiment, tuple[str, ...]]:
    """Create the experiment, with `trials` as earlier data and as the source of any defaults."""
    from explorer.active.storage import TABLE_LABELER
    from explorer.experiments import Experiment, earlier_trials, record_batch
    from explorer.experiments.names import DEFAULT_OUTCOMES

    choices = {name: parse_number_list(name, text) for name, text in settings.get("choices", ())}
    given, notes = {*(name for name, _, _ in ranges), *choices}, list[str]()
    if trials is not None:
        column = column or earlier_trials.find_outcome_column(trials, [*given, *features])
        outcomes = outcomes or earlier_trials.infer_trial_outcomes(trials, column)
        if features or not ranges:
            inferred = earlier_trials.infer_ranges(trials, column, features)
            ranges += [item for item in inferred if item[0] not in given]
    for name, values in choices.items():
        if len(set(values)) < 2:
            raise ValueError(f"choices needs two or more values for {name!r}.")
        if name not in [item[0] for item in ranges]:
            ranges.append((name, min(values), max(values)))
    settings = settings | {"choices": choices}
    experiment = Experiment.from_ranges(ranges, outcomes or DEFAULT_OUTCOMES, budget, **settings)
    if trials is not None and column:
        notes = record_batch(experiment, trials, True, column=column, labeler=TABLE_LABELER)
    return experiment, tuple(notes)
