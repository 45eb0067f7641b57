"""Atomic and durable replacement of a file."""

import errno
import glob
import os
import secrets
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

MAX_UNLOCKED_SECONDS = 60  # between the creation of a temporary file and its lock


def replace_file(path: str | os.PathLike[str], *contents: bytes) -> None:
    """Write the pieces `contents` to `path` atomically: a crash leaves the old or the new file.

    The file keeps its mode and group, and a read-only file raises PermissionError. Temporary files
    that a killed process left for `path` are removed.
    """
    path = Path(path).resolve()
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        status = path.stat() if path.exists() else None
        # `os.access` is always true for root.
        if status and not (os.access(path, os.W_OK) and status.st_mode & 0o222):
            raise PermissionError(errno.EACCES, "The file is read-only")
        _remove_orphaned_files(path)
        with temporary_path.open("xb") as file:
            _lock_file(file)
            if status:
                _copy_permissions(status, temporary_path)
            file.writelines(contents)
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # which cannot rename an open file
                file.close()
            temporary_path.replace(path)
        _sync_directory(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _lock_file(file: IO[bytes]) -> bool:
    """Lock `file` until it is closed, and return False if another writer holds the lock."""
    if sys.platform != "win32":  # where an open file cannot be removed
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _remove_orphaned_files(path: Path) -> None:
    for orphan in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}"):
        with suppress(OSError):
            status = orphan.stat()
            if status.st_size or time.time() - status.st_mtime > MAX_UNLOCKED_SECONDS:
                with orphan.open("rb") as file:
                    is_orphaned = _lock_file(file)
                if is_orphaned:
                    orphan.unlink()


def _copy_permissions(status: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        for owner in -1, status.st_uid:  # only root may change the owner
            with suppress(OSError):
                os.chown(path, owner, status.st_gid)
    path.chmod(stat.S_IMODE(status.st_mode))


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a directory
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
