"""Uploads, reports and formulas in Firefox."""

import os
import time

import numpy as np
import pandas as pd
import pytest

from tests.support.firefox import TIMEOUT_SECONDS, find_firefox, launch_firefox


@pytest.fixture(scope="module")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, download_directory):
    if find_firefox() is None:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("these tests need Firefox on PATH")
    with launch_firefox(tmp_path_factory.mktemp("firefox") / "profile", download_directory) as tab:
        yield tab
    assert tab.errors == []


def wait_for_download(path):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (path.exists() and path.stat().st_size) or any(path.parent.glob("*.part")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return path


def test_uploads_replace_each_other_unless_refused(firefox, server, tmp_path, download_directory):
    rng = np.random.default_rng(0)
    for name in "mass", "length":
        pd.DataFrame({name: rng.normal(size=40).round(3)}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    (tmp_path / "empty.csv").touch()
    firefox.navigate(f"{server}/density?tab=table")
    for name in "mass", "length":
        firefox.upload(tmp_path / f"{name}.csv")
        firefox.find_element(".upload-button", f"Loaded: {name}.csv")
        firefox.find_element("[data-setting=column] option", name)
    firefox.upload(tmp_path / "empty.csv")
    firefox.find_element(".toast.notice", "empty.csv:")
    firefox.find_element(".upload-button", "Loaded: length.csv")

    firefox.wait_for("isPageIdle()")
    firefox.click("button", "Download the predictions")
    predictions = pd.read_csv(wait_for_download(download_directory / "density_predictions.csv"))
    assert predictions["length"].equals(pd.read_csv(tmp_path / "length.csv")["length"])


def test_report_shows_plots_and_typeset_formulas(firefox, server, download_directory):
    firefox.navigate(f"{server}/rates?smoothness=0.7")
    firefox.wait_for("hasPaintedData() && isPageIdle()")
    plot_count = firefox.evaluate("plots().length")
    firefox.click("button", "Export a report")
    firefox.navigate(wait_for_download(download_directory / "rates.html").as_uri())
    firefox.wait_for(f"hasPaintedData() && plots().length === {plot_count}")
    firefox.find_element("pre", "smoothness=0.7")
    base_bottom, exponent_bottom = (
        firefox.evaluate(f"findElement('msup > :{child}-child', '').getBoundingClientRect().bottom")
        for child in ("first", "last")
    )
    assert exponent_bottom < base_bottom
