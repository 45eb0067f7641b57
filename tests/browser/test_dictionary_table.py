import numpy as np
import pandas as pd
from playwright.sync_api import expect


def test_types_can_be_set_and_choices_survive_refused_and_repeated_uploads(visit, tmp_path):
    rng = np.random.default_rng(0)
    dose = rng.random(60).round(3)
    table = pd.DataFrame({"response": 10 * dose, "dose": dose, "site": rng.integers(3, size=60)})
    table.to_csv(tmp_path / "trial.csv", index=False)
    table.head(3).to_csv(tmp_path / "short.csv", index=False)
    visitor = visit("dictionary", tab="table", source="upload", target="response", plots=False)
    visitor.upload(tmp_path / "trial.csv")
    visitor.page.get_by_text("The target is “response”").wait_for()
    visitor.set_value("typed_column", "site")
    visitor.set_value("column_type", "category")
    visitor.page.get_by_text("Read as categories: 'site'").wait_for()

    visitor.upload(tmp_path / "short.csv")
    visitor.page.get_by_text("short.csv was not loaded").wait_for()
    assert visitor.get_value("target") == "response"
    assert visitor.get_value("column_types") == "site=category"

    table.astype({"dose": str}).replace({"dose": {str(dose[4]): "4o.5"}}).to_csv(
        tmp_path / "typo.csv", index=False
    )
    visitor.upload(tmp_path / "typo.csv")
    visitor.page.get_by_text("column 'dose': '4o.5' is not a number").first.wait_for()
    expect(visitor.page.get_by_text("Download the predictions")).to_be_disabled()
    expect(visitor.page.get_by_text("Held-out error", exact=True)).to_be_hidden()


def test_an_uploaded_table_is_fitted_and_downloaded(visit, tmp_path):
    rng = np.random.default_rng(0)
    dose, batch = rng.random(200), rng.choice(["<img src=x>", "$$b$$", "=1+1"], 200)
    response = 10 * dose + (batch == "=1+1") + rng.normal(0, 0.1, 200)
    table = pd.DataFrame({"<img src=dose>": dose, "batch": batch, "response": response})
    table.to_csv(tmp_path / "trial.csv", index=False)
    visitor = visit("dictionary", tab="table")
    visitor.upload(tmp_path / "trial.csv")
    visitor.page.locator("figcaption", has_text="<img src=dose>").wait_for()
    visitor.wait_until_idle()
    visitor.check_sliders_repaint()

    def download_table(name):
        with visitor.page.expect_download() as download:
            visitor.page.get_by_text(f"Download the {name}").click()
        return pd.read_csv(download.value.path())

    weights, predictions = download_table("weights"), download_table("predictions")
    assert "'=1+1" in set(weights["value"])
    held_out = predictions[predictions["role"] == "held out"]
    error = np.sqrt(np.mean((held_out["predicted"] - response[held_out["row"] - 1]) ** 2))
    assert error < 0.3
    assert visitor.page.locator(".headlines b").first.inner_text() == f"{error:.4g}"


def test_heat_maps_and_baselines_follow_the_choice_of_interactions(visit):
    visitor = visit("dictionary", tab="table", source="bicycles")
    heat_map = visitor.page.locator("figcaption", has_text="day × hour")
    heat_map.wait_for()
    visitor.page.get_by_role("cell", name="boosting", exact=True).wait_for()
    visitor.set_value("max_order", 1)
    visitor.page.get_by_text("The mixture is beaten by boosting in RMSE.").wait_for()
    expect(heat_map).to_be_hidden()
    visitor.set_value("max_order", 2)
    heat_map.wait_for()
