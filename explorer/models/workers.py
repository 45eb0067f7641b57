"""Worker processes for long computations, which would otherwise delay every session's events.

Each worker is an executor of its own, so that one can be killed without affecting the others. A
task has a worker to itself, unless it has a key. Tasks with equal keys run in the same worker, so
that they share its caches.
"""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from explorer.models.base import Progress
from explorer.models.task_files import TaskFiles
from explorer.models.worker_process import TaskUpdate, initialize_worker, poll_task

MAX_WORKER_COUNT = 2 * cpu_count()  # for tasks without a key, and again for those with one
MAX_IDLE_COUNT = 2
IDLE_TIMEOUT_SECONDS = 600
KILL_TIMEOUT_SECONDS = 0.8  # a worker whose abandoned tasks are still running by then is killed
MAX_POLL_INTERVAL_SECONDS = 0.1
CANCELLATION_INTERVAL_SECONDS = 0.03


def _start_executor() -> ProcessPoolExecutor:
    options = {"initializer": initialize_worker, "initargs": (os.getpid(),)}
    return ProcessPoolExecutor(1, timeout=IDLE_TIMEOUT_SECONDS, **options)


@dataclass(eq=False)
class _Worker:
    executor: ProcessPoolExecutor = field(default_factory=_start_executor)
    awaited_task_count: int = 0
    release_time: float = field(default_factory=time.monotonic)

    def is_usable(self) -> bool:
        """Return False if the process was killed while idle, which must not fail the next task."""
        try:
            self.executor.submit(int)
        except RuntimeError:
            return False
        return True


class _WorkerPool:
    def __init__(self) -> None:
        self.slots = threading.BoundedSemaphore(MAX_WORKER_COUNT)
        self._lock = threading.RLock()
        self._idle_workers: list[_Worker] = []
        self._workers_by_key: dict[str, _Worker] = {}

    def has_key(self, key: str) -> bool:
        with self._lock:
            for worker in set(self._workers_by_key.values()):
                if time.monotonic() - worker.release_time > IDLE_TIMEOUT_SECONDS:
                    self.kill_worker(worker)
            return key in self._workers_by_key

    def acquire_worker(self, key: str) -> _Worker:
        with self._lock:
            if worker := self._select_worker(key):
                if not worker.is_usable():
                    self.kill_worker(worker, force=True)
                    return self.acquire_worker(key)
            else:
                worker = _Worker()
            if key:
                self._workers_by_key[key] = worker
            worker.awaited_task_count += 1
            return worker

    def _select_worker(self, key: str) -> _Worker | None:
        assigned = list(self._workers_by_key.values())
        if key in self._workers_by_key:
            return self._workers_by_key[key]
        if key and len(set(assigned)) >= MAX_WORKER_COUNT:
            return min(assigned, key=assigned.count)
        return self._idle_workers.pop() if self._idle_workers else None

    def release_worker(self, worker: _Worker) -> None:
        with self._lock:
            worker.awaited_task_count -= 1
            worker.release_time = time.monotonic()

    def recycle_worker(self, worker: _Worker) -> None:
        with self._lock:
            if len(self._idle_workers) < MAX_IDLE_COUNT:
                self._idle_workers.append(worker)
            else:
                self.kill_worker(worker)

    def kill_worker(self, worker: _Worker, force: bool = False) -> bool:
        """Kill `worker` and return True, unless a job awaits one of its tasks, such as a save."""
        with self._lock:
            if worker.awaited_task_count and not force:
                return False
            items = self._workers_by_key.items()
            self._workers_by_key = {key: other for key, other in items if other is not worker}
        worker.executor.shutdown(wait=False, kill_workers=True)
        return True


_pool = _WorkerPool()
has_worker_for_key = _pool.has_key


class _RemoteTask:
    def __init__(self, files: TaskFiles, skip_count: int, key: str) -> None:
        self.files, self.skip_count, self.key = files, skip_count, key
        self.worker = _pool.acquire_worker(key)
        self.is_finished = self.is_killed = False
        self._future: Future[TaskUpdate] | None = None

    def poll(self, should_stop: bool) -> TaskUpdate | None:
        """Return the worker's update, or None if it has not replied yet."""
        arguments = self.files.directory.name, self.skip_count, should_stop
        try:
            future = self._future = self._future or self.worker.executor.submit(
                poll_task, *arguments
            )
            if not wait([future], CANCELLATION_INTERVAL_SECONDS).done:
                return None
            self._future, update = None, future.result()
        except RuntimeError as error:  # the process has died, or the executor is shut down
            self.is_killed = _pool.kill_worker(self.worker, force=True)
            cause = ", possibly for lack of memory" * isinstance(error, BrokenProcessPool)
            raise ValueError(f"The computation was killed{cause}.") from None
        self.is_finished = update.is_finished
        return update

    def close(self) -> None:
        """Stop the task if it is running, and free its resources."""
        deadline = time.monotonic() + KILL_TIMEOUT_SECONDS
        with suppress(ValueError):
            while not (self.is_finished or self.is_killed):
                self.is_killed = time.monotonic() > deadline and _pool.kill_worker(self.worker)
                self.poll(should_stop=True)
        if not self.key:
            if not self.is_killed:
                _pool.recycle_worker(self.worker)
            _pool.slots.release()
        self.files.directory.cleanup()


def iterate_in_worker(
    files: TaskFiles,
    skip_count: int,
    key: str,
    is_cancelled: Callable[[], bool],
    is_abandoned: Callable[[], bool],
) -> Generator[Any]:
    """Run the generator of `files`, and yield its latest result and `Progress` at intervals.

    The first `skip_count` steps are omitted. A cancelled task with a key is awaited until its next
    cancellation point, which preserves the worker's caches, unless it is also abandoned.
    """
    try:
        while not (key or _pool.slots.acquire(timeout=CANCELLATION_INTERVAL_SECONDS)):
            yield Progress(text="Waiting for other computations")
    except GeneratorExit:
        files.directory.cleanup()
        raise
    task = _RemoteTask(files, skip_count, key)
    try:
        yield from _iterate_updates(task, is_cancelled, is_abandoned if key else is_cancelled)
    finally:
        _pool.release_worker(task.worker)
        if task.is_finished:
            task.close()  # the next job then finds this worker idle
        else:
            threading.Thread(target=task.close, daemon=True).start()


def _iterate_updates(
    task: _RemoteTask, is_cancelled: Callable[[], bool], is_abandoned: Callable[[], bool]
) -> Iterator[Any]:
    start_time = time.monotonic()
    while not is_abandoned():
        if update := task.poll(is_cancelled()):
            if update.result_filename and not is_cancelled():
                yield task.files.read_result(update.result_filename)
            if update.progress and not is_cancelled():
                yield update.progress
            if update.error:
                raise update.error
            if update.is_finished:
                return
            time.sleep(min((time.monotonic() - start_time) / 20, MAX_POLL_INTERVAL_SECONDS))
    raise CancelledError
