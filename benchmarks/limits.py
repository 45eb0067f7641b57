"""Each limit of docs/limits.md: the peak memory at the limit, and the time to refuse just past it.

`python -m benchmarks.limits [--cpu-seconds 120] [name ...]`

Each row has its own process, which is killed above 6 GB of resident memory. The peak includes the
input. A job that reaches `--cpu-seconds` is stopped, and its peak is that of the part that ran.
The jobs are in tests/support/limits.py, because the tests also check their refusals.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.harness import print_table
from explorer.dictionary.solvers.mixture import ConvergenceError
from tests.support.limits import LIMITS

MAX_RESIDENT_BYTES = 6e9


def run_child(name):
    """Print the refusal's message and times, and then run the job at the limit."""
    job = LIMITS[name](1)
    start_times, message = np.array([time.perf_counter(), time.process_time()]), "NOT REFUSED"
    try:
        job()
    except (ValueError, ConvergenceError) as error:
        message = str(error)
    seconds = [time.perf_counter(), time.process_time()] - start_times
    print(json.dumps([*seconds, message]), flush=True)
    del job
    Path("experiment.json").unlink(missing_ok=True)
    LIMITS[name](0)()


def measure_limit(name, max_cpu_seconds):
    command, outcome = [sys.executable, "-m", __spec__.name, "--child", name], ""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with TemporaryDirectory() as directory:
        child = psutil.Popen(command, cwd=directory, env=environment, stdout=subprocess.PIPE)
        while not (exit_info := os.wait4(child.pid, os.WNOHANG))[0]:
            if child.memory_info().rss > MAX_RESIDENT_BYTES:
                outcome = "OUT OF MEMORY"
            elif sum(child.cpu_times()[:2]) > max_cpu_seconds:
                outcome = "stopped"
            if outcome:
                child.kill()
            time.sleep(0.1)
        refusal = json.loads(child.stdout.readline() or '["", "", "NOT REFUSED"]')
    _, status, usage = exit_info
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    outcome = outcome or ("FAILED" if status else "completed")
    return name, outcome, gigabytes, usage.ru_utime + usage.ru_stime, *refusal


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(LIMITS))
    parser.add_argument("--cpu-seconds", type=float, default=120)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        run_child(options.child)
    else:
        header = ["Limit", "Job", "Peak GB", "CPU s", "Refusal, s", "Refusal, CPU s", "Message"]
        names = options.names or LIMITS
        print_table(header, (measure_limit(name, options.cpu_seconds) for name in names))
