"""A limit of one BLAS thread for the engines.

Their matrices are small, and the separate thread pools of NumPy and SciPy busy-wait and contend for
cores, which slows fits over twentyfold under load. With one thread, rounding is also independent of
the number of cores.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

_lock = Lock()
_original_counts: dict[LibController, int] = {}
_reference_count = 0


@cache
def _find_libraries(is_scipy_loaded: bool) -> tuple[list[LibController], ThreadpoolController]:
    """Return the BLAS libraries whose limit is process-wide, and those whose limit is per thread.

    Library discovery is slow, and finds SciPy's BLAS only after scipy.linalg is imported.
    """
    controller = ThreadpoolController().select(user_api="blas")
    per_thread = controller.select(internal_api="mkl", threading_layer="openmp")  # either matches
    libraries = controller.lib_controllers
    return [item for item in libraries if item not in per_thread.lib_controllers], per_thread


def _set_thread_count(library: LibController, count: int) -> None:
    """threadpoolctl ignores all threads but the controlling one, so take control and release it."""
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Of overlapping contexts, on any threads, the last to exit restores a process-wide limit."""
    global _reference_count
    with _lock:
        shared, per_thread = _find_libraries(hasattr(sys.modules.get("scipy.linalg"), "lapack"))
        for library in shared:
            if (count := library.num_threads) != 1:
                _original_counts[library] = count
                _set_thread_count(library, 1)
        _reference_count += 1
    try:
        with per_thread.limit(limits=1):
            yield
    finally:
        with _lock:
            _reference_count -= 1
            while _original_counts and not _reference_count:
                library, count = _original_counts.popitem()
                if library.num_threads == 1:  # otherwise the user has set a new limit
                    _set_thread_count(library, count)
