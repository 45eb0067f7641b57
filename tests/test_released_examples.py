"""The code in the manual and the lessons of the last release still runs unchanged."""

import subprocess
from pathlib import Path

import nbformat
import pytest

from tests.support.examples import CODE_BLOCK, run_code_blocks, run_lesson

ROOT = Path(__file__).parents[1]
RELEASE = "bce8d14"


def run_git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout


def read_changed_files(*patterns):
    """Map the files changed since the release to their released text. Other tests run the rest."""
    options = "--name-only", "--no-renames", "--diff-filter=MD"
    paths = run_git("diff", *options, RELEASE, "--", *patterns).split()
    return {path: run_git("show", f"{RELEASE}:{path}") for path in paths}


def has_changed_code(path, released_text):
    text = (ROOT / path).read_text("utf-8") if (ROOT / path).exists() else ""
    return CODE_BLOCK.findall(text) != CODE_BLOCK.findall(released_text)


PAGES = read_changed_files("README.md", "docs/*.md")
LESSONS = read_changed_files("notebooks/*.ipynb")


@pytest.mark.parametrize("path", [path for path in PAGES if has_changed_code(path, PAGES[path])])
def test_released_code_blocks_run(path, tmp_path, monkeypatch):
    run_code_blocks(PAGES[path], tmp_path, monkeypatch)


@pytest.mark.parametrize("path", LESSONS)
def test_released_lesson_runs(path, tmp_path):
    run_lesson(nbformat.reads(LESSONS[path], 4), tmp_path)
