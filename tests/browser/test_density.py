import numpy as np
import pandas as pd
import pytest

from explorer.dictionary import MixtureDensity


def test_each_slider_repaints(visit):
    visitor = visit("density")
    visitor.check_sliders_repaint()
    visitor.set_value("tab", "theorem")
    visitor.check_sliders_repaint("n")
    visitor.set_value("tab", "tuned")
    visitor.check_sliders_repaint("n", "sparsity")
    assert visitor.get_message() == ""


def test_uploaded_table_is_fitted_scored_and_downloadable(visit, tmp_path):
    points = np.random.default_rng(0).normal([10, 0], [2, 1], (200, 2))
    pd.DataFrame(points, columns=["<img src=x>", "$$b$$"]).to_csv(tmp_path / "t.csv", index=False)
    visitor = visit("density", tab="table")
    visitor.upload(tmp_path / "t.csv")
    visitor.page.get_by_text("200 held-out rows").wait_for()
    with visitor.expect_repaint():
        visitor.set_value("second", "$$b$$")

    def download_table(name):
        with visitor.page.expect_download() as download:
            visitor.page.get_by_text(f"Download the {name}").click()
        return pd.read_csv(download.value.path())

    weights, predictions = download_table("weights"), download_table("predictions")
    with visitor.page.expect_download() as download:
        visitor.page.get_by_text("Download the model").click()
    rebuilt = MixtureDensity.from_json(download.value.path().read_text())
    assert rebuilt.score_samples(points) == pytest.approx(predictions["log_density"], abs=1e-4)
    assert list(download_table("curve"))[:2] == ["<img src=x>", "$$b$$"]
    assert weights["weight"] @ weights["location of <img src=x>"] == pytest.approx(10, abs=0.4)
    assert predictions["log_density"].mean() == pytest.approx(-np.log(4 * np.pi * np.e), abs=0.2)
    assert visitor.get_message() == ""
