"""The pages of the dashboard, in navigation order."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class PageEntry:
    title: str
    class_path: str  # "module:Class", imported when the page is first opened
    description: str
    reference: str  # the part of the thesis that the page covers

    def load_class(self) -> Any:
        return resolve_name(self.class_path)


def get_picture_path(name: str) -> Path:
    """Return the index page's picture of the page `name`, which tools/make_pictures.py writes."""
    return Path(__file__).with_name("pictures") / f"{name}.webp"


PAGES = {
    "active": PageEntry(
        "Active learning",
        "explorer.pages.active:ActivePage",
        "Watch a confidence band shrink and the labels gather at the decision boundary, on a "
        "simulated problem or on your own table.",
        "Chapter II",
    ),
    "lower_bound": PageEntry(
        "Lower bound",
        "explorer.pages.lower_bound:LowerBoundPage",
        "Build the family of problems that no learner can beat, and check each step of the proof "
        "by eye and by number.",
        "Theorem 2.6.1",
    ),
    "rates": PageEntry(
        "Rates",
        "explorer.pages.rates:RatesPage",
        "See when choosing the labels pays, and by how much: the theorems' exponents beside "
        "simulated learning curves.",
        "Sections 2.6 and 3.7",
    ),
    "dictionary": PageEntry(
        "Dictionary",
        "explorer.pages.dictionary:DictionaryPage",
        "Fit a sparse mixture of simple functions with an entropy penalty, and see what makes it "
        "recoverable.",
        "Chapter III",
    ),
    "density": PageEntry(
        "Density",
        "explorer.pages.density:DensityPage",
        "Estimate a density as a mixture of kernels, beside the truth and a kernel estimate.",
        "Section 3.6",
    ),
    "concentration": PageEntry(
        "Concentration",
        "explorer.pages.concentration:ConcentrationPage",
        "Compare simulated tails with the inequalities on which the proofs rest.",
        "Chapter I",
    ),
    "label": PageEntry(
        "Label",
        "explorer.pages.label:LabelPage",
        "Run your own experiment: the page proposes each trial, keeps every answer, and says when "
        "to stop.",
        "Your own data",
    ),
}
