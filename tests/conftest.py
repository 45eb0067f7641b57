import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of public tables that docs/benchmarks.md lists."""
    directory = os.environ.get("EXPLORER_DATA")
    if not directory:
        pytest.skip("set EXPLORER_DATA to the directory of public tables")
    return Path(directory)
