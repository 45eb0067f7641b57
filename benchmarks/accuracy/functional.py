"""Fat from near-infrared spectra: nested cross-validation of the functional lasso and its peers."""

import warnings

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LassoLarsCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

from benchmarks.harness import get_data_path, print_table
from explorer.dictionary import FunctionalLasso

INNER_CV = KFold(5, shuffle=True, random_state=0)
MODELS = {
    "FunctionalLasso": FunctionalLasso(),
    "PLS, 1 to 25 components": GridSearchCV(
        PLSRegression(),
        {"n_components": range(1, 26)},
        scoring="neg_mean_squared_error",
        cv=INNER_CV,
    ),
    "LassoCV, defaults": LassoCV(cv=INNER_CV),
    "LassoCV, on our range of penalties": LassoCV(eps=1e-7, cv=INNER_CV),
    "LassoLarsCV": LassoLarsCV(cv=INNER_CV),
}


def load_spectra():
    """Return X and y without duplicate rows, which would leak between folds."""
    frame = pd.read_csv(get_data_path("tecator.csv")).drop_duplicates()
    return frame.filter(like="x_").to_numpy(), frame["fat"].to_numpy()


def generate_rows():
    X, y = load_spectra()
    for name, model in MODELS.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            errors = [
                np.sqrt(np.mean((y - cross_val_predict(model, X, y, cv=outer_cv)) ** 2))
                for outer_cv in (KFold(5, shuffle=True, random_state=seed) for seed in (1, 2, 3))
            ]
        yield name, np.mean(errors), min(errors), max(errors)


if __name__ == "__main__":
    print_table(["Method", "RMSE, % fat", "Min", "Max"], generate_rows())
