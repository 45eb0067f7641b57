"""Long jobs move to worker processes, with the same results, and stop when they are cancelled."""

import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from explorer.active import METHODS
from explorer.active.plugin import Plugin
from explorer.cancellation import raise_if_cancelled
from explorer.models import scheduler, task_files, workers
from explorer.models.active import ActiveModel
from explorer.models.base import Computed, Progress
from explorer.models.job import Job, WorkerPolicy
from explorer.models.scheduler import ComputationScheduler
from explorer.pages.registry import PAGES
from explorer.progress import report_progress


def is_alive(pid):
    try:
        return os.kill(pid, 0) is None
    except ProcessLookupError:
        return False


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start_job(function, *arguments, worker_delay=0, key=""):
    job = Job(Computed(function), arguments, lambda: None, WorkerPolicy(worker_delay, key=key))
    job.start()
    return job


def test_a_long_job_continues_in_a_worker_without_repeating_results():
    def count_steps(token):
        for index in range(30):
            time.sleep(0.01)
            yield index, os.getpid(), token
            yield Progress(index / 300)

    job, seen = start_job(count_steps, token := [], worker_delay=0.05), []
    wait_until(lambda: seen.append(job.result) or job.finished)
    indices = [result[0] for result in seen if isinstance(result, tuple)]
    assert indices == sorted(indices) and not job.error
    assert job.result[0] == 29 and job.result[1] != os.getpid() and job.result[2] is token


def test_a_task_survives_the_growth_of_its_worker():
    def allocate():
        yield os.getpid()
        block = b"x" * 400_000_000
        for _ in range(3):
            time.sleep(0.6)
            yield len(block)

    (job := start_job(allocate)).join()
    assert (job.error, job.result) == ("", 400_000_000)


def test_cancel_kills_a_worker_that_never_yields():
    def spin():
        yield os.getpid()
        while True:
            pass

    job = start_job(spin)
    wait_until(lambda: isinstance(job.result, int))
    assert is_alive(job.result)
    job.cancel()
    wait_until(lambda: job.finished and not is_alive(job.result))


def test_errors_and_crashes_of_a_worker_are_reported():
    for function, message in (lambda: int("x"), "invalid literal"), (lambda: os._exit(1), "killed"):
        (job := start_job(function)).join()
        assert message in job.error


def test_a_report_from_inside_a_step_is_the_progress():
    def fit():
        while True:
            report_progress(f"Process {os.getpid()}", 1, 4)
            time.sleep(0.01)

    for worker_delay, is_local in (0, False), (600, True):
        job = start_job(fit, worker_delay=worker_delay)
        wait_until(lambda job=job: job.progress.fraction == 0.25)
        assert (job.progress.text == f"Process {os.getpid()}") == is_local
        job.cancel()
        job.join()


def test_user_code_runs_in_a_worker_with_its_globals_and_registrations(tmp_path, monkeypatch):
    (tmp_path / "user_module.py").write_text("SCALE = 1\ndef scale(x): return SCALE * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "user_module", raising=False)
    user_module = __import__("user_module")
    user_module.SCALE = 7  # an import in the worker would reset it
    monkeypatch.setitem(METHODS, "mine", method := type("Mine", (Plugin,), {"name": "mine"}))

    def compute():
        from explorer.active import METHODS

        return os.getpid(), user_module.scale(2), METHODS.pop("mine")

    (job := start_job(compute)).join()
    assert job.result[0] != os.getpid() and job.result[1:] == (14, method)


class Unloadable:
    def __reduce__(self):
        return int, ("x",)


@pytest.mark.parametrize("argument", [threading.Lock(), Unloadable(), ActiveModel(), "result"])
def test_a_job_that_cannot_be_transferred_runs_on_its_thread(argument):
    def compute(value):
        return os.getpid(), threading.Lock() if value == "result" else None

    (job := start_job(compute, argument)).join()
    assert (job.error, job.result[0]) == ("", os.getpid())


def test_a_keyed_worker_is_killed_only_if_every_task_is_abandoned(tmp_path):
    def wait_for_file(path, is_cooperative):
        yield os.getpid()
        while not path.exists():
            time.sleep(0.01)
            if is_cooperative:
                raise_if_cancelled()
        yield "saved"

    def start_task(name, is_cooperative=False):
        job = start_job(wait_for_file, tmp_path / name, is_cooperative, key=str(tmp_path))
        wait_until(lambda: isinstance(job.result, int))
        return job

    superseded = start_task("never", is_cooperative=True)
    superseded.cancel()
    superseded.join()
    abandoned, saving = start_task("never"), start_task("saved")
    assert superseded.result == abandoned.result == saving.result
    abandoned.cancel(by_user=True)
    time.sleep(1.5)  # past the kill timeout
    (tmp_path / "saved").touch()
    saving.join()
    assert (saving.error, saving.result) == ("", "saved")
    wait_until(lambda: not is_alive(abandoned.result))


def test_a_worker_that_died_while_idle_is_replaced(tmp_path):
    (first := start_job(lambda: os.getpid(), key=str(tmp_path))).join()
    os.kill(first.result, signal.SIGKILL)
    # Until its executor notices, a few milliseconds later, the death counts as that of a task.
    wait_until(lambda: not workers._pool._workers_by_key[str(tmp_path)].is_usable())
    (second := start_job(lambda: os.getpid(), key=str(tmp_path))).join()
    assert not second.error and second.result not in (first.result, os.getpid())


def test_only_a_task_with_much_data_gets_a_worker(monkeypatch):
    monkeypatch.setattr("explorer.models.task_files.REGISTRIES", {})  # other tests add to them
    monkeypatch.setattr(scheduler, "WORKER_DELAY_SECONDS", 60)
    tasks = ComputationScheduler(ActiveModel(), None, lambda: None, uses_workers=True)
    for size, is_local in (10, True), (scheduler.MAX_LOCAL_TASK_BYTES, False):
        pid = tasks.run_task("Reading", partial(lambda content: os.getpid(), bytes(size)))
        assert (pid == os.getpid()) == is_local


def test_only_an_uncancellable_task_runs_after_the_session():
    tasks = ComputationScheduler(ActiveModel(), None, lambda: None)
    tasks.close()
    assert tasks.run_task("", lambda: "saved", is_cancellable=False) == "saved"
    with pytest.raises(ValueError, match="Cancelled"):
        tasks.run_task("Reading", lambda: "read")


@pytest.mark.parametrize("name", [name for name in PAGES if name != "label"])
def test_every_result_of_a_page_can_be_computed_in_a_worker(name, monkeypatch):
    monkeypatch.setattr(task_files, "REGISTRIES", {})  # `read_call` would replace their entries
    model = PAGES[name].load_class().model_class()
    for result_name, computed in model.computed().items():
        arguments = tuple(getattr(model, name) for name in computed.inputs)
        files = task_files.write_call(computed.iterate_steps, arguments)
        assert files, result_name
        with files.directory as directory:
            function, copies, references = task_files.read_call(Path(directory))
            for _, step in zip(range(3), function(copies), strict=False):  # a study's first steps
                task_files.write_result(Path(directory, "result"), step, references)
                assert type(files.read_result("result")) is type(step)
