"""The code that runs in a worker process. Each task is a thread, so that it can be polled."""

import math
import multiprocessing
import os
import shutil
import threading
import time
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from joblib.externals.loky import process_executor

from explorer.cancellation import is_cancelled, raise_if_cancelled
from explorer.models.base import Progress
from explorer.models.job import MISSING, describe_error
from explorer.models.task_files import NotPortableError, read_call, write_result
from explorer.progress import listen_to_progress
from explorer.threads import limit_blas_threads

MIN_RESULT_INTERVAL_SECONDS = 0.15
POLL_TIMEOUT_SECONDS = 0.02


@dataclass
class TaskUpdate:
    """What has happened since the previous poll."""

    progress: Progress | None = None
    result_filename: str = ""
    error: Exception | None = None
    is_finished: bool = False


class _RunningTask(threading.Thread):
    def __init__(self, directory: str, skip_count: int) -> None:
        super().__init__(daemon=True)
        self.directory, self.skip_count = Path(directory), skip_count
        self.is_cancelled = False
        self._update, self._lock = TaskUpdate(), threading.Lock()
        self._references: list[Any] = []
        self._unsent_result, self._result_count, self._next_result_time = MISSING, 0, 0.0

    def run(self) -> None:
        is_cancelled.set(lambda: self.is_cancelled)
        try:
            self._run_steps()
        except CancelledError:
            pass
        except NotPortableError:
            self._post(error=NotPortableError())
        except Exception as error:
            self._post(error=ValueError(describe_error(error)))

    def take_update(self) -> TaskUpdate:
        is_finished = not self.is_alive()
        with self._lock:
            update, self._update = self._update, TaskUpdate()
        return replace(update, is_finished=is_finished or update.error is not None)

    def _run_steps(self) -> None:
        function, arguments, self._references = read_call(self.directory)
        with (
            limit_blas_threads(),
            listen_to_progress(lambda *report: self._post(progress=Progress.from_report(*report))),
            closing(function(arguments)) as steps,
        ):
            for step in islice(steps, self.skip_count, None):
                raise_if_cancelled()
                if isinstance(step, Progress):
                    self._post(progress=step)
                else:
                    self._unsent_result = step
                if time.monotonic() > self._next_result_time:
                    self._send_result()
        self._send_result()

    def _send_result(self) -> None:
        if self._unsent_result is MISSING:
            return
        start_time, self._result_count = time.monotonic(), self._result_count + 1
        filename = f"result-{self._result_count}"
        write_result(self.directory / filename, self._unsent_result, self._references)
        with self._lock:
            if superseded := self._update.result_filename:
                (self.directory / superseded).unlink()
            self._update.result_filename, self._unsent_result = filename, MISSING
        # Large partial results are sent rarely, so that sending takes a small share of the time.
        interval = max(MIN_RESULT_INTERVAL_SECONDS, 10 * (time.monotonic() - start_time))
        self._next_result_time = time.monotonic() + interval

    def _post(self, **fields: Any) -> None:
        with self._lock:
            self._update = replace(self._update, **fields)


_tasks: dict[str, _RunningTask] = {}  # by directory


def poll_task(directory: str, skip_count: int, should_stop: bool) -> TaskUpdate:
    """Start the task in `directory` without its first `skip_count` steps, or report on it."""
    if directory not in _tasks:
        _tasks[directory] = _RunningTask(directory, skip_count)
        _tasks[directory].start()
    task = _tasks[directory]
    task.is_cancelled |= should_stop
    task.join(POLL_TIMEOUT_SECONDS)
    if (update := task.take_update()).is_finished:
        del _tasks[directory]
    return update


def initialize_worker(server_pid: int) -> None:
    # loky has no option against replacing a worker that grows by 300 MB, which would lose its task.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    if os.name == "posix":
        os.nice(5)  # the server's events take precedence
        threading.Thread(target=_exit_with_server, args=[server_pid], daemon=True).start()


def _exit_with_server(server_pid: int) -> None:
    while os.getppid() == server_pid:
        time.sleep(0.5)
    for child in multiprocessing.active_children():  # joblib's, which would idle for minutes
        child.terminate()
    for directory in list(_tasks):
        shutil.rmtree(directory, ignore_errors=True)
    os._exit(0)
