"""The methods that saved files, menus and command options can name."""

from collections.abc import Iterator, Mapping

from explorer.active.certified import Certified
from explorer.active.method import Method
from explorer.active.mixture import TableMixture
from explorer.active.multiscale import Multiscale
from explorer.active.plugin import Plugin
from explorer.active.threshold import Threshold
from explorer.user_functions import is_same_definition

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Multiscale, Plugin, Certified, Threshold, TableMixture)
}
DEFAULT_METHOD = Multiscale.name


class _GeneralMethods(Mapping[str, type[Method]]):
    """A live view of the methods in `METHODS` that apply to every problem in a box."""

    def __getitem__(self, name: str) -> type[Method]:
        if (method := METHODS[name]).needs_direction or method.needs_table:
            raise KeyError(name)
        return method

    def __iter__(self) -> Iterator[str]:
        return (name for name in METHODS if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


GENERAL_METHODS = _GeneralMethods()


def register_method[M: Method](method: type[M]) -> type[M]:
    """Add a method to `METHODS`, so that saved files, menus and studies can name it.

    Parameters
    ----------
    method : subclass of Method
        It replaces an earlier definition of the same class, so a cell or a script can be rerun.

    Returns
    -------
    subclass of Method
        `method` itself, so that this function can be a class decorator.
    """
    METHODS[resolve_method(method).name] = method
    return method


def resolve_method(method: str | type[Method]) -> type[Method]:
    """Return the class for a registered name, or validate and return a `Method` subclass."""
    if isinstance(method, type) and issubclass(method, Method):
        registered = METHODS.get(method.name, method)
        if not is_same_definition(registered, method):
            raise ValueError(
                f"{method.__name__}.name={method.name!r} is already registered for "
                f"{registered.__module__}.{registered.__name__}. Choose another name."
            )
        return method
    if isinstance(method, str) and method in METHODS:
        return METHODS[method]
    raise ValueError(f"method must be one of {list(METHODS)} or a Method subclass, not {method!r}.")
