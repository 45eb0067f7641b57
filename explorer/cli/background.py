"""Run a function in another process while a command does other work."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


@contextmanager
def start_in_background[Result](function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start `function`, and yield a function that waits for its result. Exiting kills it.

    With one CPU, or off the main thread, `function` runs only when its result is requested.
    """
    if cpu_count() < 2 or threading.current_thread() is not threading.main_thread():
        yield function
        return
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    # The worker inherits this disposition, so Ctrl-C prints no traceback even while it starts.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        try:
            future = executor.submit(_call_in_worker, function)
        finally:
            signal.signal(signal.SIGINT, handler)

        def wait_for_result() -> Result:
            try:
                return future.result()
            except BrokenExecutor:
                raise ValueError("The process was killed, possibly for lack of memory.") from None

        yield wait_for_result
    finally:
        executor.kill_workers()


def _call_in_worker[Result](function: Callable[[], Result]) -> Result:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    # OpenMP threads busy-wait, so leave a CPU to the command.
    openmp = ThreadpoolController().select(user_api="openmp")
    counts = [library.num_threads for library in openmp.lib_controllers]
    with openmp.limit(limits=min([cpu_count() - 1, *counts])):
        return function()
