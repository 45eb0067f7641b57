"""Input just past each limit of docs/limits.md is refused, with a message that names the limit."""

import pytest

from tests.support.limits import LIMITS

# The other rows need large files, or are limits on iterations.
MESSAGES = {
    "file-bytes": "100,000,000",
    "decoded-bytes": "1,000,000,000",
    "table-columns": "limit is 5,000",
    "fit-classes": "limit is 100",
    "excel-rows": "1,048,575",
    "variables": "the 6 supported",
    "budget": "10,000,000",
    "mixture-classes": "more than 100",
    "multiscale-classes": "more than 12",
    "plugin-classes": "two classes",
    "experiment-budget": "100,000",
    "batch-size": "10,000",
    "narrow-pool-rows": "1,000,000 rows",
    "pool-bytes": "300,000,000 bytes",
    "location-atoms": "4000",
    "gram-atoms": "limit is 5000",
    "density-columns": "two",
    "custom-dimension": "the 6 supported",
    "custom-bumps": "65,536",
    "custom-smoothness": "β ≤ 3",
    "thesis-dimension": "1 to 3",
    "thesis-smoothness": "at most 3",
    "thesis-bumps": "1,048,576",
    "annulus-cubes": "37,449 bumps",
    "study-runs": "1,000,000 runs",
    "study-budget": "10000000",
    "active-page-budget": "1,?000,?000",
    "active-page-rows": "20,?000",
    "rates-page-budget": "1,?000,?000",
    "simulation-budget": "limited to 100,000",
    "density-page-sample": "1,?000,?000",
    "dictionary-page-classes": "takes 20",
}


@pytest.mark.parametrize("name", MESSAGES)
def test_input_past_a_limit_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = LIMITS[name](1)
    with pytest.raises(ValueError, match=MESSAGES[name]):
        job()
