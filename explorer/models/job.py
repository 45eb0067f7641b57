"""One computation of a result: on a thread and, if it takes long, in a worker process."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from explorer.cancellation import is_cancelled
from explorer.models.base import Computed, Progress
from explorer.progress import listen_to_progress
from explorer.threads import limit_blas_threads

if TYPE_CHECKING:
    from explorer.models.task_files import TaskFiles

MIN_POLL_INTERVAL_SECONDS = 0.2
MISSING: Any = object()


@dataclass(frozen=True)
class WorkerPolicy:
    """When a job moves to a worker process, and to which. By default it never does.

    Attributes
    ----------
    delay : float
        After these seconds the job restarts in a worker, at its next step or cancellation point,
        unless it is nearly complete or cannot be serialized.
    max_local_bytes : int, optional
        A job whose serialized call is larger starts in a worker.
    key : str
        Jobs with the same nonempty key run in the same worker, and so share its caches.
    """

    delay: float = math.inf
    max_local_bytes: int | None = None
    key: str = ""


NO_WORKER = WorkerPolicy()


class _Stopwatch:
    def __init__(self) -> None:
        self._start_time, self._module_count = time.monotonic(), len(sys.modules)

    def get_elapsed_time(self) -> float:
        """Return the seconds since the start or the last import, which a worker would repeat."""
        if self._module_count != len(sys.modules):
            self._start_time, self._module_count = time.monotonic(), len(sys.modules)
        return time.monotonic() - self._start_time


class Job(threading.Thread):
    """A thread that computes one result. It stops at its next step once `cancelled` is set."""

    def __init__(
        self,
        computed: Computed[Any],
        arguments: tuple[Any, ...],
        on_finish: Callable[[], None],
        policy: WorkerPolicy = NO_WORKER,
    ) -> None:
        super().__init__(daemon=True)
        self.computed, self.arguments, self.on_finish = computed, arguments, on_finish
        self.result = self._partial_result = MISSING
        self.progress = self._step_progress = Progress()  # the latter omits reports within a step
        self.error = ""
        self.cancelled = self.cancelled_by_user = self.finished = self.timed_out = False
        self.creation_time = self._partial_result_time = time.monotonic()
        self.duration, self._step_count = 0.0, 0
        self._policy = policy
        self._task_files: TaskFiles | None = None  # set when the job is to move to a worker

    @classmethod
    def from_function(cls, function: Callable[[], Any], policy: WorkerPolicy, text: str) -> Job:
        job = cls(Computed(lambda function: function()), (function,), lambda: None, policy)
        job.progress = Progress(text=text)
        return job

    @property
    def is_queued(self) -> bool:
        return self.ident is None and not self.finished

    def cancel(self, by_user: bool = False) -> None:
        self.cancelled, self.cancelled_by_user = True, by_user
        if self.is_queued:
            self.finished = True

    def get_partial_result(self) -> Any:
        """Return the latest result, throttled so that a short job does not make plots flicker."""
        now = time.monotonic()
        if self.finished or now - self._partial_result_time >= MIN_POLL_INTERVAL_SECONDS:
            self._partial_result, self._partial_result_time = self.result, now
        return self._partial_result

    def run_to_completion(self) -> Any:
        """Start the job and return its result. Raise ValueError if it fails or is cancelled."""
        self.start()
        self.join()
        if self.cancelled or self.error:
            raise ValueError(self.error or "Cancelled.")
        return self.result

    @limit_blas_threads()
    def run(self) -> None:
        self._stopwatch = _Stopwatch()
        is_cancelled.set(self._should_interrupt)
        try:
            with suppress(CancelledError), listen_to_progress(self._record_report):
                self._run_steps()
        except Exception as error:
            self.error = describe_error(error)
        if self._task_files:
            self._task_files.directory.cleanup()
        self.duration, self.finished = self._stopwatch.get_elapsed_time(), True
        if self.timed_out:
            self.on_finish()

    def _run_steps(self) -> None:
        if (max_bytes := self._policy.max_local_bytes) is not None:
            self._prepare_move(min_bytes=max_bytes + 1)
        with suppress(CancelledError):
            if not self._should_interrupt():
                self._record_steps(self.computed.iterate_steps(self.arguments))
                return
        if self._task_files and not self.cancelled:
            self._run_in_worker(self._task_files)

    def _run_in_worker(self, files: TaskFiles) -> None:
        from explorer.models.task_files import NotPortableError
        from explorer.models.workers import iterate_in_worker

        key, skip_count = self._policy.key, self._step_count
        self._policy, self._task_files = NO_WORKER, None
        callbacks = lambda: self.cancelled, lambda: self.cancelled_by_user
        try:
            self._record_steps(iterate_in_worker(files, skip_count, key, *callbacks))
        except NotPortableError:
            self._record_steps(self.computed.iterate_steps(self.arguments), skip_count)

    def _record_steps(self, steps: Generator[Any], skip_count: int = 0) -> None:
        with closing(steps):
            for step in islice(steps, skip_count, None):
                if self.cancelled:
                    raise CancelledError
                self._step_count += 1
                if not isinstance(step, Progress):
                    self.result = step
                    continue
                self.progress = self._step_progress = step
                if self._should_interrupt():
                    raise CancelledError

    def _record_report(self, stage: str, completed: int, total: int | None) -> None:
        self.progress = Progress.from_report(stage, completed, total)

    def _should_interrupt(self) -> bool:
        """Return whether the job is cancelled, or is to move to a worker."""
        delay, progress = self._policy.delay, self._step_progress
        if delay < math.inf and not (self.cancelled or self._task_files):
            elapsed, fraction = self._stopwatch.get_elapsed_time(), progress.fraction
            remaining = elapsed * (1 - fraction) / fraction if fraction > 0 else math.inf
            if progress.needs_worker or min(elapsed, remaining) >= delay:
                self._prepare_move()
        return self.cancelled or self._task_files is not None

    def _prepare_move(self, min_bytes: int = 0) -> None:
        from explorer.models.task_files import write_call

        files = write_call(self.computed.iterate_steps, self.arguments)
        if files is None:
            self._policy = NO_WORKER
        elif files.byte_count < min_bytes:
            files.directory.cleanup()
        else:
            self._task_files = files


def describe_error(error: Exception) -> str:
    """Return the message to show for `error`. Any type but ValueError is a bug, and is logged."""
    if isinstance(error, ValueError):
        return str(error)
    logging.getLogger("explorer").error("Unexpected error", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"
