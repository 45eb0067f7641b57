"""Naming and docstring conventions of the whole repository."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest
from numpydoc.validate import validate

from tools.generate_api import get_public_objects

ROOT = Path(__file__).parents[1]
# The lessons import each of these from two modules, so neither class can be renamed.
SHARED_CLASS_NAMES = {"AtomsPlot", "ErrorsPlot", "WeightsPlot"}
# A missing docstring or summary; parameters that are missing, unknown, misordered or untyped.
NUMPYDOC_CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR03", "PR04", "PR10"}


def parse_modules(*directories):
    paths = (path for directory in directories for path in (ROOT / directory).rglob("*.py"))
    return [ast.parse(path.read_bytes()) for path in paths]


def test_class_names_are_unique():
    nodes = (node for tree in parse_modules("explorer", "benchmarks") for node in ast.walk(tree))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert {name for name, count in counts.items() if count > 1} == SHARED_CLASS_NAMES


def test_few_public_functions_have_one_word_names():
    nodes = (node for tree in parse_modules("explorer") for node in tree.body)
    names = [n.name for n in nodes if isinstance(n, ast.FunctionDef) and n.name[0] != "_"]
    one_word = [name for name in names if "_" not in name]
    assert len(one_word) <= 0.12 * len(names), one_word


def test_tests_do_not_import_benchmarks():
    nodes = (node for tree in parse_modules("tests") for node in ast.walk(tree))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if re.match(r"\w+ benchmarks\b", line)] == []


@pytest.mark.parametrize("name", get_public_objects())
def test_public_api_follows_numpydoc(name):
    assert [error for error in validate(name)["errors"] if error[0] in NUMPYDOC_CHECKS] == []
