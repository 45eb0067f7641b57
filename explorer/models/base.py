"""Models: validated settings, and cached results that are functions of them."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Never, Self, overload

import param

from explorer.models.settings import is_setting, is_user_object
from explorer.user_functions import get_object_name


@dataclass(frozen=True)
class Progress:
    """A progress report from a long computation, which can be cancelled wherever it yields one.

    Attributes
    ----------
    fraction : float
        Completed fraction in [0, 1], or NaN if unknown.
    text : str
        Caption of the progress bar.
    needs_worker : bool
        Whether a server moves the computation to a worker process at once, not when it proves long.
    """

    fraction: float = math.nan
    text: str = "Computing"
    needs_worker: bool = False

    @classmethod
    def from_report(cls, stage: str, completed: int, total: int | None) -> Self:
        """Convert the arguments of `explorer.progress.report_progress`."""
        if total:
            return cls(completed / total, stage)
        return cls(text=f"{stage} ({completed:,})" if completed else stage)


@dataclass(frozen=True)
class WorkerAffinity:
    """The process that a computation prefers, on a server.

    Attributes
    ----------
    key : str
        If it is not empty, it names a cache. Once a computation with this key has moved to a worker
        process, the later ones run there too.
    is_large : bool
        Whether the computation starts in a worker, because its input is large.
    """

    key: str = ""
    is_large: bool = False


class Computed[Result]:
    """A result of a `Model`, computed when it is read and cached until its arguments change.

    Parameters
    ----------
    function : callable
        Its arguments are bound by name to parameters or other results of the model. It returns
        the result, or yields `Progress` and partial results, of which the last is the result.
        A page shows the message of a `ValueError` that it raises.
    deferred : bool
        Whether a page computes it only after the other results are drawn and the settings have
        stopped changing, so that it never delays a repaint.

    Examples
    --------
    >>> class SquareModel(Model):
    ...     side = param.Integer(3)
    ...     area = Computed(lambda side: side**2)
    >>> SquareModel(side=4).area
    16
    """

    @overload
    def __init__(
        self, function: Callable[..., Iterator[Result | Progress]], deferred: bool = False
    ) -> None: ...
    @overload
    def __init__(self, function: Callable[..., Result], deferred: bool = False) -> None: ...
    def __init__(self, function: Callable[..., Any], deferred: bool = False) -> None:
        self.function, self.deferred, self.__doc__ = function, deferred, function.__doc__
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        self.inputs = tuple(signature.parameters)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: Model, owner: type) -> Result: ...
    def __get__(self, model: Model | None, owner: type) -> Any:
        if model is None:
            return self
        arguments = tuple(getattr(model, name) for name in self.inputs)
        if not model.is_cached(self.name, arguments):
            result = None
            for step in self.iterate_steps(arguments):
                if not isinstance(step, Progress):
                    result = step
            model.results[self.name] = arguments, result
        return model.results[self.name][1]

    def __set__(self, model: Model, value: Never) -> None:
        sources = model.find_dependencies(self.inputs) - model.computed().keys()
        raise AttributeError(
            f"{type(model).__name__}.{self.name} is computed, and cannot be assigned. Assign one "
            f"of the parameters that it depends on: {', '.join(sorted(sources))}."
        )

    def iterate_steps(self, arguments: tuple[Any, ...]) -> Generator[Result | Progress]:
        """Call `function` with `arguments`, and yield what it yields or returns."""
        output = self.function(**dict(zip(self.inputs, arguments, strict=True)))
        yield from output if inspect.isgenerator(output) else [output]


def are_inputs_equal(first: Any, second: Any) -> bool:
    """Compare settings by value, and tables and results by identity."""
    if first is second:
        return True
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(are_inputs_equal, first, second, strict=True))
    return isinstance(first, int | float | str) and type(first) is type(second) and first == second


class Model(param.Parameterized):
    """The state of a page, a notebook cell or a script: parameters and `Computed` results.

    Number, selector, boolean and string parameters are settings, unless their precedence is
    negative. A setting has a control and a URL key. Other parameters, such as tables, have neither.

    Parameters
    ----------
    **settings
        Initial values of the parameters.

    Attributes
    ----------
    presets : dict
        Maps the title of each preset to the settings that it changes from their defaults.
    results : dict
        The cache. Maps the name of a result to its (arguments, value).
    outputs : dict
        What the script of `generate_code` computes; if empty, the cached results that no other
        uses. Maps the name of a result to the functions, as "module:function", that format it. If
        there are no functions at all, the script prints the results themselves.
    """

    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    def __init__(self, **settings: Any) -> None:
        self.results: dict[str, tuple[tuple[Any, ...], Any]] = {}
        self.outputs: dict[str, list[str]] = {}
        for name in settings.keys() & self.computed().keys():
            setattr(self, name, settings[name])  # raises an error that names the alternatives
        super().__init__(**settings)  # type: ignore[no-untyped-call]

    @classmethod
    def computed(cls) -> dict[str, Computed[Any]]:
        """Return the `Computed` descriptor of each result, by name."""
        members = (item for base in reversed(cls.__mro__) for item in vars(base).items())
        return {name: member for name, member in members if isinstance(member, Computed)}

    @classmethod
    def find_dependencies(cls, names: Iterable[str]) -> set[str]:
        """Return `names` with the parameters and results that they depend on, transitively."""
        computed, found, queue = cls.computed(), set[str](), list(names)
        while queue:
            if (name := queue.pop()) not in found:
                found.add(name)
                queue += computed[name].inputs if name in computed else ()
        return found

    def is_cached(self, name: str, arguments: tuple[Any, ...]) -> bool:
        """Return whether the cached result `name` was computed from `arguments`."""
        return name in self.results and are_inputs_equal(self.results[name][0], arguments)

    def settings(self) -> dict[str, Any]:
        """Return the value of each setting, by name."""
        parameters = self.param.objects("existing")
        return {name: getattr(self, name) for name in parameters if is_setting(parameters[name])}

    def get_hidden_settings(self) -> set[str]:
        """Return the names of the settings that currently have no effect, to hide the controls."""
        return set()

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        """Map each setting whose choices depend on a result to (result name, update function)."""
        return {}

    def get_worker_affinity(self, name: str) -> WorkerAffinity:
        """Return what a server must know to select the process that computes the result `name`."""
        return WorkerAffinity()

    def apply_preset(self, name: str) -> None:
        """Apply `presets[name]`, and reset every other setting to its default."""
        defaults = {key: type(self).param[key].default for key in self.settings()}
        self.param.update(defaults | self.presets[name])

    def get_user_objects(self) -> dict[str, str]:
        """Map each parameter that holds a user's Python objects to their names."""
        objects = {
            name: get_object_name(value)
            for name, value in self.settings().items()
            if is_user_object(value)
        }
        for name, parameter in self.param.objects("existing").items():
            if isinstance(parameter, param.Dict) and (mapping := getattr(self, name)):
                objects[name] = ", ".join(map(str, mapping))
        return objects

    def generate_inputs_code(self) -> dict[str, str]:
        """Map parameters that are not settings to expressions, such as `read_table("a.csv")`."""
        return {}

    def generate_code(self) -> str:
        """Return a Python script that computes and prints `outputs` at the current settings."""
        cls, computed, outputs = type(self), self.computed(), self.outputs
        if not outputs:
            used = {name for result in self.results for name in computed[result].inputs}
            outputs = {name: [] for name in self.results if name not in used}
        unused = self.find_dependencies(computed) - self.find_dependencies(outputs or computed)
        changed = {
            name: repr(value)
            for name, value in self.settings().items()
            if value != cls.param[name].default
        }
        objects = {key: text for key, text in self.get_user_objects().items() if key not in unused}
        inputs = changed | {name: name for name in objects} | self.generate_inputs_code()
        arguments = "".join(
            f"\n    {name}={code}," for name, code in inputs.items() if name not in unused
        )
        imports, prints = {f"from {cls.__module__} import {cls.__name__}"}, []
        if "read_table(" in arguments:
            imports.add("from explorer.tables import read_table")
        for name, paths in outputs.items():
            for module, function in (path.split(":") for path in paths):
                imports.add(f"from {module} import {function}")
                imports.add("from explorer.views.plain_text import format_plain_text")
                prints.append(f"print(format_plain_text({function}({name})))")
        lines = [
            *(f"# First define `{name}` as your own {text!r}." for name, text in objects.items()),
            *sorted(imports),
            f"\nmodel = {cls.__name__}({arguments}{arguments and '\n'})",
            *(f"{name} = model.{name}" for name in outputs),
            *(prints or (f"print({name})" for name in outputs)),
        ]
        return "\n".join(lines)
