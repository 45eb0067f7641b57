from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import OpenBLASController, ThreadpoolController, threadpool_limits

from explorer.threads import _find_libraries, limit_blas_threads


def get_thread_counts():
    return {library.num_threads for library in _find_libraries(True)[0]}


@pytest.fixture
def threads():
    """Two live threads, in a process with 3 BLAS threads that no thread controls."""
    with threadpool_limits(3), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        OpenBLASController.clear_controlling_thread()
        yield first, second


@pytest.mark.parametrize("exit_order", [(0, 1), (1, 0)])
def test_overlapping_threads_restore_the_original_limit(threads, exit_order):
    contexts = limit_blas_threads(), limit_blas_threads()
    for thread, context in zip(threads, contexts, strict=True):
        thread.submit(context.__enter__).result()
    for index, expected in zip(exit_order, (1, 3), strict=True):
        threads[index].submit(contexts[index].__exit__, None, None, None).result()
        assert get_thread_counts() == {expected}


def test_a_worker_is_limited_while_the_main_thread_has_its_own_limit(threads):
    with threadpool_limits(2):
        assert threads[0].submit(limit_blas_threads()(get_thread_counts)).result() == {1}
        assert get_thread_counts() == {2}
    assert get_thread_counts() == {3}


def test_a_limit_that_the_user_sets_during_a_fit_takes_effect_and_stays(threads):
    context = limit_blas_threads()
    threads[0].submit(context.__enter__).result()
    ThreadpoolController().limit(limits=2, user_api="blas")
    threads[0].submit(context.__exit__, None, None, None).result()
    assert get_thread_counts() == {2}
