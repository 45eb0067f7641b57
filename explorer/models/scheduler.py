"""Compute the results that views subscribe to, on background threads."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from explorer.models.base import Model, Progress, WorkerAffinity, are_inputs_equal
from explorer.models.job import (
    MIN_POLL_INTERVAL_SECONDS,
    MISSING,
    NO_WORKER,
    Job,
    WorkerPolicy,
    describe_error,
)

REFRESH_TIMEOUT_SECONDS = 0.07  # a job that ends within it is drawn in the same message
DEFERRED_DELAY_SECONDS = 0.15  # the time for which a deferred job's arguments must be unchanged
MAX_LOCAL_TASK_BYTES = 300_000
NO_AFFINITY = WorkerAffinity()
WORKER_DELAY_SECONDS = 0.4  # a job that takes longer moves to a worker process

# "partial": computed from the current settings, by a job that has not completed. In the last three
# states there is no value for the current settings.
type ResultState = Literal["current", "partial", "pending", "cancelled", "failed"]

# call_later(delay, callback) is thread-safe. After `delay` seconds it runs `callback` and then
# `ComputationScheduler.refresh`, in a context that may draw.
type CallLater = Callable[[float, Callable[[], None]], None]


@dataclass
class Subscription:
    """Calls `draw` with each new value of the setting or result `name`, while `is_visible()`."""

    name: str
    draw: Callable[[Any], object]
    is_visible: Callable[[], bool]
    drawn_value: Any = MISSING
    error: str = ""
    state: ResultState = "pending"  # of `drawn_value`, as of the last refresh while visible


class ComputationScheduler:
    """Computes the results that visible subscriptions require, from the latest settings only.

    Each result has at most one job at a time.
    If `call_later` is None, `refresh` blocks until every job has finished. With `uses_workers`,
    long jobs run in other processes.
    """

    def __init__(
        self,
        model: Model,
        call_later: CallLater | None,
        on_refresh: Callable[[], None],
        uses_workers: bool = False,
    ) -> None:
        self.model, self.call_later, self.on_refresh = model, call_later, on_refresh
        self.computed = model.computed()
        self.subscriptions: list[Subscription] = []
        self.jobs: dict[str, Job] = {}
        self.draw_count = 0
        self._uses_workers, self._is_closed = uses_workers, False
        self._tasks: list[Job] = []  # of `run_task`
        self._latest_durations: dict[str, float] = {}
        self._find_dependencies = cache(model.find_dependencies)
        self._required_results: dict[str, Any] = {}
        self._deadline = 0.0
        self.is_refreshing = self._is_stale = self._is_poll_pending = self._defers_jobs = False

    @property
    def errors(self) -> list[str]:
        sources: list[Job | Subscription] = [*self._required_jobs, *self.subscriptions]
        return list(dict.fromkeys(source.error for source in sources if source.error))

    @property
    def progress(self) -> Progress | None:
        jobs = sorted(self._pending_jobs, key=lambda job: job.computed.deferred)
        return jobs[0].progress if jobs else None

    @property
    def is_busy(self) -> bool:
        """Whether a result that is not deferred is being computed."""
        return any(not job.computed.deferred for job in self._pending_jobs)

    @property
    def cancelled(self) -> bool:
        return any(job.cancelled_by_user for job in self._required_jobs)

    @property
    def _required_jobs(self) -> list[Job]:
        return [job for name, job in self.jobs.items() if name in self._required_results]

    @property
    def _pending_jobs(self) -> list[Job]:
        jobs = self._tasks + self._required_jobs
        return [job for job in jobs if not (job.error or job.cancelled_by_user)]

    def invalidate(self) -> None:
        """Record that a setting has changed, possibly during a refresh."""
        self._is_stale = True

    def refresh(self, timeout: float = REFRESH_TIMEOUT_SECONDS, defer: bool = True) -> None:
        """Start jobs for stale results, wait up to `timeout` seconds, and draw what is ready.

        If `defer` is false, a new deferred job is started and awaited like any other.
        """
        self.invalidate()
        if self.is_refreshing:  # a draw callback changed a setting
            return
        self.is_refreshing = True
        start_time = time.monotonic()
        self._deadline = start_time + timeout
        self._defers_jobs = defer and self.call_later is not None
        try:
            while self._is_stale:
                self._is_stale, self._required_results = False, {}
                for subscription in self.subscriptions:  # grows when a draw callback builds a tab
                    if not self._is_stale:
                        self._update_subscription(subscription)
        finally:
            self.is_refreshing = False
        for name in self.jobs.keys() - self._required_results.keys():
            self.jobs[name].cancel()
            if self.jobs[name].finished:
                del self.jobs[name]
        if self.call_later and self.progress and not self._is_poll_pending:
            self._is_poll_pending = True
            delay = max(MIN_POLL_INTERVAL_SECONDS, 3 * (time.monotonic() - start_time))
            self.call_later(delay, self._handle_poll)
        self.on_refresh()

    def cancel(self) -> None:
        """Cancel the running jobs. Each restarts when its arguments change, or after `resume`."""
        for job in [*self._tasks, *self.jobs.values()]:
            if not job.finished:
                job.cancel(by_user=True)

    def run_task[Result](
        self,
        text: str,
        function: Callable[[], Result],
        affinity: WorkerAffinity = NO_AFFINITY,
        is_cancellable: bool = True,
    ) -> Result:
        """Call `function` as a job with the caption `text`. This blocks, so call it on a thread.

        It runs in a worker if it has much data or takes long. Raises ValueError if the job fails or
        is cancelled. Unless `is_cancellable`, it has no progress bar, and outlives the session.
        """
        policy = self._make_policy(affinity, max_local_bytes=MAX_LOCAL_TASK_BYTES)
        job = Job.from_function(function, policy, text)
        if is_cancellable:
            if self._is_closed:
                job.cancel()
            self._tasks.append(job)
            self._schedule_refresh()
        try:
            result: Result = job.run_to_completion()
        finally:
            if is_cancellable:
                self._tasks.remove(job)
        return result

    def resume(self) -> None:
        for job in self.jobs.values():
            job.cancelled_by_user = False

    def close(self) -> None:
        self.subscriptions.clear()
        self.call_later, self._is_closed = None, True
        self.cancel()

    def _handle_poll(self) -> None:
        self._is_poll_pending = False
        for job in [] if self.is_busy else self.jobs.values():
            if job.is_queued and time.monotonic() - job.creation_time >= DEFERRED_DELAY_SECONDS:
                job.start()

    def _schedule_refresh(self) -> None:
        if call_later := self.call_later:
            call_later(0, self.invalidate)

    def _update_subscription(self, subscription: Subscription) -> None:
        if not subscription.is_visible():
            if subscription.error:  # draw again, and so report the error again, when it is visible
                subscription.drawn_value, subscription.error = MISSING, ""
            return
        value = self._resolve_value(subscription.name)
        if value is MISSING:
            subscription.drawn_value, subscription.error = MISSING, ""
        elif not are_inputs_equal(value, subscription.drawn_value):
            subscription.drawn_value, subscription.error = value, ""
            self.draw_count += subscription.name in self.computed
            try:
                subscription.draw(value)
            except Exception as error:
                subscription.error = describe_error(error)
        subscription.state = self._get_state(subscription)

    def _get_state(self, subscription: Subscription) -> ResultState:
        names = self._find_dependencies((subscription.name,))
        jobs = [job for job in self._required_jobs if job.computed.name in names]
        if subscription.error or any(job.error for job in jobs):
            return "failed"
        if subscription.drawn_value is MISSING:
            return "cancelled" if any(job.cancelled_by_user for job in jobs) else "pending"
        is_partial = any(job.cancelled_by_user or not job.cancelled for job in jobs)
        return "partial" if is_partial else "current"

    def _resolve_value(self, name: str) -> Any:
        """Return the setting, result or partial result `name`, or MISSING if there is none yet."""
        if name not in self.computed:
            return getattr(self.model, name)
        if name not in self._required_results:
            arguments = tuple(map(self._resolve_value, self.computed[name].inputs))
            if any(argument is MISSING for argument in arguments):
                return MISSING
            self._required_results[name] = self._request_result(name, arguments)
        return self._required_results[name]

    def _request_result(self, name: str, arguments: tuple[Any, ...]) -> Any:
        job = self.jobs.get(name)
        if job and not are_inputs_equal(job.arguments, arguments):
            job.cancel()
            job.error = ""
        if job and job.cancelled and not job.cancelled_by_user:
            self._wait_for_job(job)
            if job.finished:
                self._remove_job(name)
                job = None
        if self.model.is_cached(name, arguments):
            return self.model.results[name][1]
        if job is None:
            was_long = self._latest_durations.get(name, 0) > 2 * WORKER_DELAY_SECONDS
            policy = self._make_policy(self.model.get_worker_affinity(name), was_long)
            job = Job(self.computed[name], arguments, self._schedule_refresh, policy)
            self.jobs[name] = job
            if not (job.computed.deferred and self._defers_jobs):
                job.start()
            self._wait_for_job(job)
        if job.error or (job.cancelled and not job.cancelled_by_user):
            return MISSING
        if job.finished and not job.cancelled:
            self.model.results[name] = arguments, self._remove_job(name).result
        return job.get_partial_result()

    def _remove_job(self, name: str) -> Job:
        job = self.jobs.pop(name)
        previous = self._latest_durations.get(name, 0) if job.cancelled else 0
        self._latest_durations[name] = max(job.duration, previous)
        return job

    def _make_policy(
        self, affinity: WorkerAffinity, was_long: bool = False, max_local_bytes: int | None = None
    ) -> WorkerPolicy:
        if not self._uses_workers:
            return NO_WORKER
        if affinity.is_large or was_long or (affinity.key and _has_worker(affinity.key)):
            return WorkerPolicy(0, key=affinity.key)
        return WorkerPolicy(WORKER_DELAY_SECONDS, max_local_bytes, affinity.key)

    def _wait_for_job(self, job: Job) -> None:
        if job.is_alive() and not (job.computed.deferred and self._defers_jobs):
            job.timed_out = False
            job.join(max(self._deadline - time.monotonic(), 0.002) if self.call_later else None)
        job.timed_out = True


def _has_worker(key: str) -> bool:
    from explorer.models.workers import has_worker_for_key  # imports joblib

    return has_worker_for_key(key)
