"""scikit-learn's data sets and a simulated one, as default inputs for the pages."""

import numpy as np
import pandas as pd

BUNDLED_TABLES = ("breast_cancer", "iris", "wine", "digits", "diabetes", "bicycles")


def bundled_table(name: str) -> pd.DataFrame:
    """Load a data set that is installed with scikit-learn, or the simulated "bicycles".

    Parameters
    ----------
    name : {"breast_cancer", "iris", "wine", "digits", "diabetes", "bicycles"}
        "diabetes" and "bicycles" are regression problems, and the others have classes.

    Returns
    -------
    pandas.DataFrame
        The unscaled features, then the column "target" with the class name or the response.

    Examples
    --------
    >>> bundled_table("iris").shape
    (150, 5)
    """
    if name not in BUNDLED_TABLES:
        raise ValueError(f"name must be one of {', '.join(BUNDLED_TABLES)}, not {name!r}.")
    if name == "bicycles":
        return _simulate_bicycle_hires()
    from sklearn import datasets  # slow to import, and not needed to read a file

    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    feature_names = list(map(str, bunch.feature_names))
    return pd.DataFrame(bunch.data, columns=feature_names).assign(target=target)


def _simulate_bicycle_hires(row_count: int = 1200) -> pd.DataFrame:
    """Return hourly hires, in which the hour interacts with the day, and heat with humidity."""
    rng = np.random.default_rng(0)
    day_number, hour = rng.integers(730, size=row_count), rng.integers(6, 23, size=row_count)
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(day_number, "D")
    is_weekend = date.day_of_week >= 5
    temperature = 16 - 10 * np.cos(2 * np.pi * day_number / 365) + rng.normal(0, 4, row_count)
    humidity = np.clip(85 - 1.5 * temperature + rng.normal(0, 14, row_count), 15, 100)
    commutes = np.exp(-((hour - 8) ** 2) / 2) + np.exp(-((hour - 17.5) ** 2) / 3)
    outings = np.exp(-((hour - 13.5) ** 2) / 12)
    hires = 60 + 100 * np.where(is_weekend, outings, commutes) + 3 * temperature + day_number / 20
    hires -= 60 * (temperature > 20) * (humidity > 55)
    columns = {"date": date, "day": np.where(is_weekend, "weekend", "weekday"), "hour": hour}
    weather = {"temperature": temperature.round(1), "humidity": humidity.round()}
    return pd.DataFrame(columns | weather | {"target": rng.poisson(hires)})
