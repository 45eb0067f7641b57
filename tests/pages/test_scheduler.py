"""Models, their settings, and the scheduling of their results."""

import threading
import time

import param
import pytest

from explorer.models.base import Computed, Model, Progress
from explorer.models.scheduler import DEFERRED_DELAY_SECONDS, ComputationScheduler, Subscription
from explorer.models.settings import LogInteger, LogNumber, compute_slider_values, parse_setting


def compute_square(x, record_call):
    record_call(x)
    if x == 7:
        raise ValueError("x must not be 7.")
    return x * x


def yield_after_event(x, unblocked):
    yield Progress(0.5, "Waiting")
    assert unblocked.wait(30)
    yield -x
    yield x


class StubModel(Model):
    x = param.Integer(2, bounds=(0, 10))
    y = LogNumber(0, bounds=(0, 1), softbounds=(0.01, 1))
    size = LogInteger(50, bounds=(30, 1000))
    record_call = param.Parameter()
    unblocked = param.Parameter()

    square = Computed(compute_square)
    blocking_result = Computed(yield_after_event)
    deferred_square = Computed(compute_square, deferred=True)


@pytest.fixture
def calls():
    return []


@pytest.fixture
def model(calls):
    return StubModel(record_call=calls.append, unblocked=threading.Event())


def start_scheduler(model, name, in_background):
    """Subscribe to the result `name`. Return the scheduler and the list of drawn values."""
    call_later = (lambda *_: None) if in_background else None
    scheduler, drawn = ComputationScheduler(model, call_later, lambda: None), []
    scheduler.subscriptions.append(Subscription(name, drawn.append, lambda: True))
    scheduler.refresh(timeout=0)
    return scheduler, drawn


def wait_until_idle(scheduler):
    while scheduler.progress:
        for job in scheduler.jobs.values():
            job.join()
        scheduler.refresh()


def test_result_is_recomputed_only_when_its_inputs_change(model, calls):
    assert model.square == 4
    model.y = 0.5
    assert model.square == 4
    model.x = 3
    assert (model.square, calls) == (9, [2, 3])


def test_computed_does_not_evaluate_annotations():
    def compute_length(table: UndefinedType):  # noqa: F821
        return len(table)

    assert Computed(compute_length).inputs == ("table",)


def test_error_is_reported_and_nothing_is_redrawn(model):
    scheduler, drawn = start_scheduler(model, "square", in_background=False)
    model.x = 7
    scheduler.refresh()
    assert (drawn, scheduler.errors) == ([4], ["x must not be 7."])
    model.x = 3
    scheduler.refresh()
    assert (drawn, scheduler.errors) == ([4, 9], [])


def test_latest_setting_supersedes_a_running_job(model):
    scheduler, drawn = start_scheduler(model, "blocking_result", in_background=True)
    for model.x in 3, 4, 5:
        scheduler.refresh(timeout=0)
    assert scheduler.progress
    assert drawn == []
    model.unblocked.set()
    wait_until_idle(scheduler)
    assert drawn in ([5], [-5, 5])


def test_cancelled_job_caches_no_result_and_can_be_resumed(model):
    scheduler, drawn = start_scheduler(model, "blocking_result", in_background=True)
    scheduler.cancel()
    model.unblocked.set()
    scheduler.jobs["blocking_result"].join()
    scheduler.refresh()
    assert (scheduler.cancelled, scheduler.progress, drawn, model.results) == (True, None, [], {})
    scheduler.resume()
    scheduler.refresh()
    wait_until_idle(scheduler)
    assert drawn[-1] == 2


def test_deferred_job_starts_after_the_other_jobs_with_the_last_setting(model, calls):
    callbacks, drawn = [], []
    scheduler = ComputationScheduler(model, lambda _, call: callbacks.append(call), lambda: None)
    for name in "deferred_square", "blocking_result":
        scheduler.subscriptions.append(Subscription(name, drawn.append, lambda: True))

    def poll():
        time.sleep(DEFERRED_DELAY_SECONDS)
        while callbacks:
            callbacks.pop()()
        scheduler.refresh()

    for model.x in 3, 4:
        scheduler.refresh(timeout=0)
    poll()
    assert (calls, scheduler.is_busy) == ([], True)
    model.unblocked.set()
    while scheduler.progress:
        poll()
    assert (calls, drawn[-2:]) == ([4], [4, 16])


def test_deferred_result_is_computed_without_an_event_loop(model):
    assert start_scheduler(model, "deferred_square", in_background=False)[1] == [4]


def test_slider_values_are_round_and_include_both_bounds():
    sizes, ys = map(compute_slider_values, (StubModel.param.size, StubModel.param.y))
    assert (sizes[:6], sizes[-1]) == ((30, 40, 50, 60, 80, 100), 1000)
    assert (ys[:3], ys[-1]) == ((0, 0.01, 0.012), 1)


@pytest.mark.parametrize(
    "text", ["11", "-1", "2.5", "nan", "1e999", "null", "", "__import__('os')"]
)
def test_invalid_text_raises_an_error_that_names_the_bounds(model, text):
    with pytest.raises(ValueError, match="an integer from 0 up to 10"):
        parse_setting(model.param.x, text)
    assert model.x == 2
