"""The dictionary page's state: which tab is open, and the settings of each."""

from typing import Any, ClassVar

import param

from explorer.dictionary.examples import resolve_dictionary
from explorer.models.functional import FunctionalModel
from explorer.models.mixture import MixtureModel
from explorer.models.table_fit import TableFitModel

SPIKE_SETTINGS = {"noise", "sparsity", "width", "separation", "seed"}
MIXTURE_SETTINGS = SPIKE_SETTINGS | {"dictionary", "loss", "penalty", "n", "blocks"}
SETTINGS_BY_TAB = {
    "mixture": MIXTURE_SETTINGS,
    "alignment": {"dictionary", "sparsity", "width", "separation", "blocks"},
    "bounds": MIXTURE_SETTINGS,
    "functional": SPIKE_SETTINGS | {"domain", "penalty_share", "observations", "correlation"},
    "table": set(TableFitModel.param),
}


class DictionaryModel(MixtureModel, FunctionalModel, TableFitModel):
    """Chapter III on simulated problems whose truth is known, and on a table.

    It has the settings and results of `MixtureModel`, `FunctionalModel` and `TableFitModel`.

    Examples
    --------
    >>> solutions = DictionaryModel(dictionary="stumps", penalty=1e-2).solutions
    >>> solutions.empirical.gap < 1e-9
    True
    """

    tab = param.Selector(
        objects={
            "Sparse mixture": "mixture",
            "Alignment and spectrum": "alignment",
            "What the theorems say": "bounds",
            "Functional model": "functional",
            "Your own table": "table",
        },
        label="View",
    )

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Start here": {},
        "Too little penalty": {"penalty": 1e-6, "n": 150},
        "Too much penalty": {"penalty": 0.05},
        "Plenty of data": {"n": 100_000, "penalty": 1e-4},
        "Spikes that almost touch": {"tab": "alignment", "sparsity": 2, "separation": 0.14},
        "Stumps, with idle inputs": {"dictionary": "stumps", "blocks": 5, "sparsity": 2, "n": 2000},
        "Boosting's loss": {"dictionary": "stumps", "loss": "exponential", "noise": 0.0, "n": 5000},
        "Fourier atoms": {"dictionary": "fourier", "n": 5000},
        "Atoms too alike": {"dictionary": "gaussian", "width": 0.06, "separation": 0.08},
        "A spectrum that plunges": {"tab": "alignment", "dictionary": "gaussian"},
        "The exact identity": {"tab": "bounds"},
        "A sparse slope": {"tab": "functional", "noise": 0.05, "observations": 1000},
        "Spots in an image": {"tab": "functional", "domain": "images", "separation": 0.44},
        "Shapes in real data": {"tab": "table"},
        "Features that interact": {"tab": "table", "source": "bicycles"},
        "Three kinds of wine": {"tab": "table", "source": "wine"},
    }

    def get_hidden_settings(self) -> set[str]:
        visible_settings = {"tab", *SETTINGS_BY_TAB[self.tab]}
        if resolve_dictionary(self.dictionary).max_blocks == 1:
            visible_settings.discard("blocks")
        if self.task == "curves":
            visible_settings -= {"feature", "max_order"}
        return set(self.settings()) - visible_settings
