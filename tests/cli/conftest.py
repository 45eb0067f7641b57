import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run each test in a temporary directory that contains parts.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"width": rng.uniform(0, 10, 120), "noise": rng.normal(size=120)})
    table["mass"] = 3 * table.width + rng.normal(size=120)
    table.assign(size=np.where(table.width > 4, "big", "small")).to_csv("parts.csv", index=False)
    return tmp_path
