"""Experiment files. Each read-modify-write cycle holds a file lock."""

import json
import os
import re
import secrets
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from explorer.active import storage
from explorer.active.concurrency import lock_file
from explorer.experiments.experiment import DEFAULT_LABELER, Experiment
from explorer.experiments.json_cache import CachingEncoder
from explorer.tables import replace_file

ID_LENGTH = 6
_POOL_PREFIX = b', "table": '
_ID_LETTERS = "bcdfghjklmnpqrstvwxz"  # a spreadsheet takes these for neither a number nor a date


class ExperimentFile:
    """A saved learner's file, with additional keys for the trials and the user's table.

    Parameters
    ----------
    path : str or path-like
    name : str, optional
        How error messages refer to the file. The default is `path`.
    """

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        self.path = Path(path).resolve()
        self.name = name or str(path)
        self._thread_lock = threading.Lock()
        # The file is the head, and then the pool's JSON, which is constant and may be large.
        self._cached_head, self._cached_pool_json = b"", list[bytes]()
        self._encoder = CachingEncoder()
        self._cached_experiment: Experiment | None = None

    def create(self, experiment: Experiment) -> None:
        """Write `experiment` to a new file. Raise ValueError if the file exists."""
        if not self.path.parent.is_dir():
            raise ValueError(f"The directory of {self.name} does not exist.")
        with self._thread_lock, lock_file(self.path, self.name):
            if self.path.exists():
                raise ValueError(f"{self.name} exists, and is kept. Choose another name.")
            experiment.id, self._cached_pool_json = _generate_id(), []
            self._write_experiment(experiment)

    @contextmanager
    def editing(self) -> Iterator[Experiment]:
        """Lock the file and load its experiment, then save it unless the block raises.

        Yields
        ------
        Experiment
        """
        self._check_exists()
        with self._thread_lock, lock_file(self.path, self.name):
            if not self._is_cache_current():
                self._cached_experiment = None  # frees its memory first
            experiment, self._cached_experiment = self._cached_experiment or self._load(), None
            experiment.id = experiment.id or _generate_id()
            yield experiment
            self._write_experiment(experiment)

    def read(self) -> Experiment:
        """Return a copy of the experiment. Writes are atomic, so this takes no lock."""
        self._check_exists()
        return self._parse_experiment(self.path.read_bytes())

    def export_copy(self) -> bytes:
        """Return the contents of a copy in which the command may run any trial and undo."""
        self._check_exists()
        saved = storage.parse_json(self.path.read_bytes(), self.name)
        labelers = [
            name if name == storage.TABLE_LABELER else DEFAULT_LABELER
            for name in saved.get("labelers", ())
        ]
        return json.dumps(saved | {"labelers": labelers, "reservations": {}}).encode()

    def _check_exists(self) -> None:
        if not self.path.is_file():
            raise ValueError(f"{self.name} does not exist.")

    def _parse_experiment(self, contents: bytes) -> Experiment:
        experiment = Experiment.from_dict(storage.parse_json(contents, self.name), self.name)
        if experiment.release_notice:
            warnings.warn(experiment.release_notice, stacklevel=3)
        return experiment

    def _is_cache_current(self) -> bool:
        size = len(self._cached_head) + sum(map(len, self._cached_pool_json))
        with self.path.open("rb") as file:
            has_size = os.fstat(file.fileno()).st_size == size
            return has_size and file.read(len(self._cached_head)) == self._cached_head

    def _load(self) -> Experiment:
        self._cached_head, self._cached_pool_json, self._encoder = b"", [], CachingEncoder()
        contents = self.path.read_bytes()
        experiment = self._parse_experiment(contents)
        head = self._encode_state(experiment)[0]
        if contents.startswith(head + _POOL_PREFIX):  # this release wrote it
            self._cached_head, self._cached_pool_json = head, [contents[len(head) :]]
        else:
            self._cached_head = contents
        return experiment

    def _encode_state(self, experiment: Experiment) -> tuple[bytes, Any]:
        """Return the head of the file, and the pool's columns or None."""
        state = experiment.learner.collect_state() | experiment.serialize_state()
        columns = state.pop("columns", None)
        ending = b"}" if columns is None else b""
        return b"".join([b"{", *self._encoder.encode_members(state), ending]), columns

    def _write_experiment(self, experiment: Experiment) -> None:
        head, columns = self._encode_state(experiment)
        if columns is not None and not self._cached_pool_json:
            pool = json.dumps(storage.convert_to_json_types(columns)).encode()
            table = map(str.encode, experiment.table.iterate_json())
            self._cached_pool_json = [_POOL_PREFIX, *table, b', "columns": ', pool, b"}"]
        if head != self._cached_head or not self.path.exists():
            replace_file(self.path, head, *self._cached_pool_json)
        self._cached_head, self._cached_experiment = head, experiment


def store_experiment(experiment: Experiment) -> str:
    """Write `experiment` to the user's data directory, and return its secret id."""
    _get_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    experiment_id = secrets.token_hex(16)
    open_stored_experiment(experiment_id).create(experiment)
    return experiment_id


def open_stored_experiment(experiment_id: str) -> ExperimentFile:
    """Return the file for an id from `store_experiment`."""
    if not re.fullmatch("[0-9a-f]{32}", experiment_id):
        raise ValueError("This is not the id of an experiment, which has 32 hexadecimal digits.")
    return ExperimentFile(_get_directory() / f"{experiment_id}.json", "This experiment")


def _generate_id() -> str:
    """Return a public id. Experiments with equal settings and seeds must get different ones."""
    return "".join(secrets.choice(_ID_LETTERS) for _ in range(ID_LENGTH))


def _get_directory() -> Path:
    home = os.environ.get("EXPLORER_HOME") or platformdirs.user_data_dir("minimax-explorer")
    return Path(home) / "experiments"
