import time

import psutil

from tests.support.browser import run_server


def test_a_long_job_runs_in_a_worker_and_stops_with_its_tab(visitor):
    def count_worker_cpu_seconds():
        children = psutil.Process(process.pid).children(recursive=True)
        return sum(child.cpu_times().user for child in children)

    with run_server() as (url, process):
        visitor.navigate(f"{url}/rates", tab="learners", repetitions=1000)
        visitor.page.locator(".toast.task").get_by_text("Run ").wait_for()
        deadline = time.monotonic() + 120
        while count_worker_cpu_seconds() < 3:
            assert time.monotonic() < deadline, "no worker started"
            time.sleep(0.2)
        visitor.page.goto("about:blank")
        time.sleep(5)  # the session itself lasts 15 s
        stopped_seconds = count_worker_cpu_seconds()
        time.sleep(1)
        assert count_worker_cpu_seconds() < stopped_seconds + 0.05
