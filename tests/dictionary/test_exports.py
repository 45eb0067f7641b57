import subprocess
import sys
from pathlib import Path

import pytest

import explorer

ESTIMATORS = ["FunctionalLasso", "MixtureClassifier", "MixtureDensity", "MixtureRegressor"]


def run_python(*arguments):
    root = Path(explorer.__file__).parents[1]
    result = subprocess.run([sys.executable, *arguments], cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_star_import_includes_estimators():
    namespace = {}
    exec("from explorer.dictionary import *", namespace)
    assert [namespace[name].__name__ for name in ESTIMATORS] == ESTIMATORS


def test_solver_import_does_not_load_pandas_or_sklearn():
    code = "import sys; from explorer.dictionary import solve_mixture; print(*sys.modules)"
    assert not {"pandas", "sklearn"} & set(run_python("-c", code).split())


def test_type_checker_resolves_estimators(tmp_path):
    pytest.importorskip("mypy")
    code = "from explorer.dictionary import *\n"
    code += "".join(f"reveal_type({name}())\n" for name in ESTIMATORS)
    options = ["--follow-imports=silent", "--no-site-packages", "--ignore-missing-imports"]
    output = run_python(
        "-m", "mypy", "--config-file=", f"--cache-dir={tmp_path}", *options, "-c", code
    )
    assert all(f'.{name}"' in output for name in ESTIMATORS), output
