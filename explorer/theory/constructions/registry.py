"""A construction is a function from (N, d, β, γ) to a family of problems."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from explorer.theory import HypercubeFamily, Rates
from explorer.user_functions import UserFunctionError, call_user_function, describe_function

FAMILY_PARAMETERS = ("budget", "dimension", "smoothness", "noise_exponent")


@dataclass(frozen=True, eq=False)
class Construction:
    """A function that builds a hypercube of problems for each budget and class.

    Parameters
    ----------
    name : str
        The identifier in URLs.
    title : str
        The text in menus.
    make_family : callable
        `make_family(budget, dimension, smoothness, noise_exponent)` returns a `CustomFamily`. It
        may omit any of these four parameters. Parameters with other names are bound by position.
    description : str, optional
        One sentence on the class of problems.
    get_exponent : callable, optional
        Maps `Rates` to the published exponent, for comparison with the fitted one.

    Examples
    --------
    >>> CONSTRUCTIONS["castro_nowak"].build_family(1000, dimension=2).sampling
    'active'
    """

    name: str
    title: str
    make_family: Callable[..., HypercubeFamily]
    description: str = ""
    get_exponent: Callable[[Rates], float] | None = None

    @property
    def parameters(self) -> tuple[str, ...]:
        """Those of `FAMILY_PARAMETERS` that `make_family` takes."""
        positional, keywords = self._binding
        return positional + keywords

    @cached_property
    def _binding(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The parameters to pass by position, and those to pass by keyword."""
        signature = inspect.signature(self.make_family, annotation_format=Format.FORWARDREF)
        named = tuple(name for name in FAMILY_PARAMETERS if name in signature.parameters)
        by_keyword = [((), names) for names in (FAMILY_PARAMETERS, named) if names]
        by_position = [(FAMILY_PARAMETERS[:count], ()) for count in range(4, -1, -1)]
        for positional, keywords in [*by_keyword, *by_position]:
            with suppress(TypeError):
                signature.bind(*positional, **dict.fromkeys(keywords))
                return positional, keywords
        raise UserFunctionError(
            f"{describe_function(self.make_family, 'family')} must take only "
            f"{', '.join(FAMILY_PARAMETERS)}, but it takes {signature}."
        )

    def build_family(
        self, budget: int, dimension: int = 2, smoothness: float = 1, noise_exponent: float = 1
    ) -> HypercubeFamily:
        """Call `make_family`. Any error, or a result that is not a family, names that function."""
        values = budget, dimension, smoothness, noise_exponent
        positional, names = self._binding
        keywords = {name: values[FAMILY_PARAMETERS.index(name)] for name in names}
        arguments = values[: len(positional)]
        family: object = call_user_function(self.make_family, "family", *arguments, **keywords)
        if not isinstance(family, HypercubeFamily):
            problem = f"a CustomFamily, but returned {family!r:.60}"
        elif "budget" in self.parameters and family.budget != budget:
            problem = f"a family with budget={budget}, but returned budget={family.budget}"
        else:
            return family
        raise UserFunctionError(
            f"{describe_function(self.make_family, 'family')} must return {problem}."
        )


CONSTRUCTIONS: dict[str, Construction] = {}


def resolve_construction(source: object) -> Construction:
    """Return the construction of a registered name, a function, or one fixed family."""
    match source:
        case Construction():
            return source
        case str() if source in CONSTRUCTIONS:
            return CONSTRUCTIONS[source]
        case HypercubeFamily():
            return Construction("custom", "Your family", lambda: source)
        case _ if callable(source):
            construction = Construction("custom", "Your family", source)
            _ = construction.parameters  # validates the signature
            return construction
    raise ValueError(
        f"family must be a function of ({', '.join(FAMILY_PARAMETERS)}), a CustomFamily, or one of "
        f"{', '.join(CONSTRUCTIONS)}, not {source!r:.60}."
    )


def register_construction(construction: Construction) -> Construction:
    """Offer `construction` in the menu and in the comparison of the lower-bound page.

    Parameters
    ----------
    construction : Construction
        It replaces any construction with the same name.

    Returns
    -------
    Construction
        The argument.
    """
    CONSTRUCTIONS[construction.name] = construction
    return construction
