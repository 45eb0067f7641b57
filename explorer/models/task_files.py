"""The pickles through which a server and a worker process exchange a call and its results.

They are files in a private temporary directory. An array is then copied by system calls that
release the GIL, whereas a pickle in memory would hold it for a copy of the whole table.
"""

import pickle
import site
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle
import param

CALL_FILENAME = "call"
# These are sent with each call, because a worker has only their built-in entries.
REGISTRIES = {
    "explorer.active.registry": "METHODS",
    "explorer.dictionary.losses": "LOSSES",
    "explorer.problems.registry": "PROBLEMS",
    "explorer.theory.constructions.registry": "CONSTRUCTIONS",
}
_LIBRARY_DIRECTORIES = (*site.getsitepackages(), site.getusersitepackages())


class NotPortableError(Exception):
    """A call or its result cannot be transferred between processes."""


@dataclass(frozen=True)
class TaskFiles:
    """A serialized call. Its directory is removed when this object is garbage-collected."""

    directory: TemporaryDirectory[str]
    references: list[Any]  # the arguments and the user's code, which a result does not copy
    byte_count: int

    def read_result(self, filename: str) -> Any:
        path = Path(self.directory.name, filename)
        with path.open("rb") as file:
            unpickler = pickle.Unpickler(file)
            unpickler.persistent_load = self.references.__getitem__  # type: ignore[method-assign]
            result = unpickler.load()
        path.unlink()
        return result


class _CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies the user's code with the globals that it reads, which an import would reset."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.user_code: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, param.Parameterized):  # its watchers refer to a whole session
            raise pickle.PicklingError(f"{type(value).__name__} belongs to the server's process.")
        if isinstance(value, type | FunctionType | ModuleType):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if _is_user_module(name or ""):
                self.user_code.append(value)
                if name in sys.modules:
                    cloudpickle.register_pickle_by_value(sys.modules[name])
        return super().reducer_override(value)


def _is_user_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package == "explorer" or package in sys.stdlib_module_names:
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    path = getattr(sys.modules[name], "__file__", None) or ""
    return path.endswith((".py", ".ipynb", ".md")) and not path.startswith(_LIBRARY_DIRECTORIES)


def write_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> TaskFiles | None:
    """Serialize `function(arguments)`, or return None if that is not possible."""
    modules = {name: sys.modules.get(name) for name in REGISTRIES}
    registries = {name: getattr(modules[name], key, {}) for name, key in REGISTRIES.items()}
    try:
        directory = TemporaryDirectory(prefix="explorer-task-", ignore_cleanup_errors=True)
    except OSError:
        return None
    try:
        with Path(directory.name, CALL_FILENAME).open("wb") as file:
            pickler = _CallPickler(file)
            # The list is filled by the items before it.
            pickler.dump((function, arguments, registries, pickler.user_code))
            return TaskFiles(directory, [*arguments, *pickler.user_code], file.tell())
    except Exception:  # a user's `__reduce__` may raise any type
        directory.cleanup()
        return None


def read_call(directory: Path) -> tuple[Callable[..., Any], tuple[Any, ...], list[Any]]:
    """Return the function, its arguments and `TaskFiles.references`, and fill the registries."""
    try:
        with (directory / CALL_FILENAME).open("rb") as file:
            function, arguments, registries, user_code = pickle.load(file)
    except Exception as error:
        raise NotPortableError from error
    (directory / CALL_FILENAME).unlink(missing_ok=True)
    for name, entries in registries.items():
        if entries:
            getattr(import_module(name), REGISTRIES[name]).update(entries)
    return function, arguments, [*arguments, *user_code]


def write_result(path: Path, result: Any, references: list[Any]) -> None:
    indices = {id(value): index for index, value in enumerate(references)}
    try:
        with path.open("wb") as file:
            pickler = cloudpickle.Pickler(file)
            pickler.persistent_id = lambda value: indices.get(id(value))
            pickler.dump(result)
    except OSError:  # the task must not be repeated for a full disk, since it may have saved a file
        raise
    except Exception as error:
        raise NotPortableError from error
