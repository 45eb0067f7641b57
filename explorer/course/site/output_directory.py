"""Write generated files into a directory that may also hold a user's files."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from explorer.tables.atomic import replace_file

MANIFEST_NAME = ".course-export.json"


class OutputDirectory:
    """A directory in which only the unchanged files of an earlier export are replaced or removed.

    A manifest lists the name and the SHA-256 digest of each file that was written.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def check_writable(self, names: Iterable[str]) -> None:
        """Raise ValueError or OSError unless the files `names` can be written. Change nothing."""
        entries, conflicts = self._read_manifest(), []
        for name in [*names, MANIFEST_NAME]:
            path = self.path / name
            directory = next(each for each in path.absolute().parents if _is_present(each))
            if not directory.is_dir():
                raise ValueError(
                    f"{directory} is not a directory. Choose another output directory."
                )
            try:
                TemporaryFile(dir=directory).close()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(directory)) from error
            if (
                name != MANIFEST_NAME
                and _is_present(path)
                and not self._is_generated(name, entries)
            ):
                conflicts.append(name)
        if conflicts:
            raise ValueError(
                f"{self.path} has files that no export wrote, or that were edited since: "
                f"{', '.join(conflicts)}. Move them, or choose another output directory."
            )

    def write_files(self, contents: Mapping[str, bytes]) -> list[str]:
        """Write `contents` by name, and remove the other files of earlier exports.

        Return the names of those that are kept because they were edited.
        """
        self.check_writable(contents)
        old_entries = self._read_manifest()
        entries = {(name, hashlib.sha256(data).hexdigest()) for name, data in contents.items()}
        self.path.mkdir(parents=True, exist_ok=True)
        self._write_manifest(old_entries | entries)  # so that an interrupted export can be repeated
        for name, data in contents.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            replace_file(self.path / name, data)
        for name, digest in old_entries:
            if name not in contents and self._is_generated(name, old_entries):
                (self.path / name).unlink()
            elif name not in contents and _is_present(self.path / name):
                entries.add((name, digest))
        self._write_manifest(entries)
        return sorted({name for name, _ in entries}.difference(contents))

    def _is_generated(self, name: str, entries: set[tuple[str, str]]) -> bool:
        path = self.path / name
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            return (name, hashlib.file_digest(file, "sha256").hexdigest()) in entries

    def _read_manifest(self) -> set[tuple[str, str]]:
        path = self.path / MANIFEST_NAME
        if not _is_present(path):
            return set()
        try:
            entries = {
                (name, str(digest)) for name, digest in json.loads(path.read_bytes())["files"]
            }
            names = [PurePosixPath(name.replace("\\", "/")) for name, _ in entries]
            if any(name.is_absolute() or ".." in name.parts or ":" in str(name) for name in names):
                raise ValueError("a path leaves the directory")
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"{path} is not the manifest of an export ({error}). Choose another output "
                "directory."
            ) from error
        return entries

    def _write_manifest(self, entries: set[tuple[str, str]]) -> None:
        replace_file(self.path / MANIFEST_NAME, json.dumps({"files": sorted(entries)}).encode())


def _is_present(path: Path) -> bool:
    return path.exists(follow_symlinks=False)
