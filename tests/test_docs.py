"""Every code block of the manual runs, and every link's target exists."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.support.examples import CODE_BLOCK, run_code_blocks
from tools.generate_api import OUTPUT_PATH, render_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_code_blocks_run(page, tmp_path, monkeypatch):
    run_code_blocks(page.read_text(encoding="utf-8"), tmp_path, monkeypatch)


@each_page
def test_link_targets_exist(page):
    prose = CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            slugs = {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}
            assert anchor in slugs, f"{path}#{anchor}"


def test_api_reference_is_current():
    assert OUTPUT_PATH.read_text(encoding="utf-8") == render_reference()


def test_manual_has_at_most_16000_words():
    pages = [page for page in PAGES if page.stem not in {"api", "benchmarks", "thesis"}]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= 16_000


def test_thesis_table_names_can_be_imported():
    rows = (ROOT / "docs/thesis.md").read_text(encoding="utf-8")
    names = re.findall(r"`(\w+\.[\w.]+)`", rows)
    assert len(names) > 60
    assert all(resolve_name(f"explorer.{name}") is not None for name in names)
