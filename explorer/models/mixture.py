"""The settings of a sparse mixture problem, and the results that depend on them."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import param

from explorer.dictionary import LOSSES
from explorer.dictionary.examples import (
    CELL_COUNTS,
    EXAMPLES,
    DictionarySource,
    ExampleDictionary,
    resolve_dictionary,
)
from explorer.dictionary.losses import Loss, get_loss
from explorer.dictionary.spikes import SparseProblem
from explorer.models.base import Computed, Model
from explorer.models.menus import MenuModel, MenuOptions
from explorer.models.settings import LogInteger, LogNumber, OpenSelector, make_seed_parameter
from explorer.studies.dictionary import geometry as geometry_study
from explorer.studies.dictionary.geometry import SPARSITIES
from explorer.studies.dictionary.seed_band import SeedBand, stream_seed_band
from explorer.studies.dictionary.tradeoff import Tradeoff


def _make_dictionary_menu() -> MenuOptions:
    return {"objects": {example.title: name for name, example in EXAMPLES.items()}}


def _make_loss_menu() -> MenuOptions:
    return {"objects": {loss.title: name for name, loss in LOSSES.items()}}


def _resolve_atoms(dictionary: DictionarySource) -> str | ExampleDictionary:
    """Wrap a user's atoms once, so that their Gram matrix is reused when a slider moves."""
    return dictionary if isinstance(dictionary, str) else resolve_dictionary(dictionary)


def _build_problem(
    atoms: str | ExampleDictionary,
    loss: str | Loss,
    noise: float,
    sparsity: int,
    width: float,
    separation: float,
    blocks: int,
) -> SparseProblem:
    blocks = min(blocks, resolve_dictionary(atoms).max_blocks)
    return SparseProblem(atoms, loss, noise, sparsity, width, separation, blocks)


def _stream_error_band(tradeoff: Tradeoff, n: int, seed: int) -> Iterator[SeedBand]:
    return stream_seed_band(
        tradeoff, lambda other: Tradeoff(tradeoff.problem, n, other).errors, seed
    )


class SimulationModel(Model):
    """The settings that all simulated tabs share: the true sparse weights, and the sample."""

    n = LogInteger(
        500,
        bounds=(10, 100_000),
        label="Sample size n",
        doc="The number of observations. The random error falls with it; the approximation "
        "error does not depend on it.",
    )
    noise = param.Number(
        0.2,
        bounds=(0, 1),
        step=0.05,
        label="Noise",
        doc="The standard deviation of the noise in Y. For the logit and exponential losses, "
        "the share of labels replaced by a coin toss.",
    )
    sparsity = param.Integer(
        3,
        bounds=(SPARSITIES[0], SPARSITIES[-1]),
        label="Sparsity d",
        doc="The number of spikes in the true weights. While they stay apart, the alignment "
        "of a subgradient grows as √d.",
    )
    width = param.Number(
        0.12,
        bounds=(0.04, 0.6),
        step=0.02,
        label="Spike width",
        doc="Narrow spikes are rough, so they align badly with the dictionary and need a "
        "smaller penalty.",
    )
    separation = param.Number(
        0.26,
        bounds=(0, 0.5),
        step=0.02,
        label="Separation",
        doc="The distance between the centres of neighbouring spikes. A subgradient must dip "
        "between them, which is costly when they almost touch.",
    )
    seed = make_seed_parameter("Draws another sample. Step through a few to see what is luck.")


class MixtureModel(SimulationModel, MenuModel):
    """The entropy-penalized problems (3.3.1) and (3.3.2), on a simulated sparse mixture.

    The keywords are the settings declared here and in `SimulationModel`. `dictionary` may be a
    function atom(x, t) or a `Dictionary`, and `loss` an instance of `Loss`. Changing `penalty`
    reuses the sample and the path.

    Attributes
    ----------
    problem : SparseProblem
        The true distribution, whose dictionary and marginal are `design`.
    solutions : Solutions
        The population and empirical solutions at `penalty`.
    tradeoff : Tradeoff
        Both solutions along the penalty path.
    error_band : SeedBand
        The errors along the path on 20 other samples.
    directions : AlignmentDirections
        The changes of weights that attain the two alignment coefficients.
    by_sparsity, by_separation : AlignmentCurve
        The alignment coefficients, as a function of each of the two settings.

    Examples
    --------
    >>> MixtureModel(n=10_000).solutions.random.excess_risk < 1e-3
    True
    """

    menus: ClassVar[dict[str, Callable[[], MenuOptions]]] = {
        "dictionary": _make_dictionary_menu,
        "loss": _make_loss_menu,
    }

    dictionary = OpenSelector(
        resolve_dictionary,
        **_make_dictionary_menu(),
        label="Dictionary",
        doc="The simple functions h(x, t) to be mixed. The smoother they are in t, the harder "
        "it is to tell their weights apart.",
    )
    loss = OpenSelector(
        get_loss,
        **_make_loss_menu(),
        label="Loss",
        doc="Squared is regression. Logit and exponential are classification, with labels ±1; "
        "the second is the loss of boosting.",
    )
    penalty = LogNumber(
        1e-3,
        bounds=(1e-6, 1),
        label="Penalty ε",
        doc="The price of straying from uniform weights. Large ε flattens the weights; small ε "
        "lets them chase the noise.",
    )
    blocks = param.Integer(
        1,
        bounds=(1, max(CELL_COUNTS)),
        label="Blocks N",
        doc="The number of uncorrelated inputs, each with its own copy of the dictionary. The "
        "spikes are dealt to them in turn, so with d < N some inputs are idle.",
    )

    atoms = Computed(_resolve_atoms)
    problem = Computed(_build_problem)
    design = Computed(lambda problem: problem.design)
    tradeoff = Computed(Tradeoff)
    solutions = Computed(lambda tradeoff, penalty: tradeoff.solve(penalty))
    error_band = Computed(_stream_error_band, deferred=True)
    directions = Computed(geometry_study.find_alignment_directions)
    by_sparsity = Computed(geometry_study.sweep_sparsity)
    by_separation = Computed(geometry_study.sweep_separation)
    geometry = Computed(geometry_study.compute_geometry)
    prediction_terms = Computed(geometry_study.compute_prediction_terms)
    random_error_terms = Computed(geometry_study.compute_random_error_terms)
    stump_terms = Computed(geometry_study.compute_stump_terms)
