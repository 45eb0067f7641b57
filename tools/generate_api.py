"""Write docs/api.md from the docstrings: `python -m tools.generate_api`."""

import importlib
import inspect
import re
from annotationlib import Format
from functools import cached_property
from pathlib import Path
from types import FunctionType

from numpydoc.docscrape import NumpyDocString

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
PUBLIC_NAMES = {
    "explorer.active": (
        "ActiveLearner PoolLearner Learner Result PoolError Round Method BandEstimate "
        "register_method"
    ),
    "explorer.problems": "Problem Marginal weierstrass power cantor register_problem",
    "explorer.dictionary": (
        "MixtureRegressor MixtureClassifier FunctionalLasso MixtureDensity estimate_density "
        "LocationFamily solve_mixture mixture_path refine Stumps Steps Fourier Parametric "
        "Matrix Union Loss register_loss"
    ),
    "explorer.dictionary.diagnostics": (
        "alignment GramOperator block_geometry subspace symmetrised_kl"
    ),
    "explorer.theory": (
        "CustomFamily LowerBoundFamily checklist sweep_budgets ConditionCheck Witness "
        "check_holder_function check_low_noise check_strong_density gilbert_varshamov Rates "
        "labels_needed bernstein_tail bousquet_threshold orlicz_norm dudley_bound"
    ),
    "explorer.progress": "show_progress",
    "explorer.studies.rates": "rate_study mixture_study lower_bound_study",
    "explorer.studies.sweep": "sweep_study",
    "explorer.studies.runner": "run_study",
    "explorer.tables": "read_table write_table",
    "explorer.course": "check_answer Feedback",
    "explorer.course.site": "export_course",
    "explorer.views": "save_figure",
    "explorer.pages.notebook": "explore",
}
INTRODUCTION = """\
# API reference

This page is generated from the docstrings. Bad input raises a `ValueError` that names the cause.
[The thesis table](thesis.md) leads from a theorem to its function.

| Import from | Names |
|---|---|"""
MEMBER_TYPES = FunctionType, classmethod, staticmethod, property, cached_property
LIST_SECTIONS = "Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"


def get_public_objects():
    """Return the documented functions and classes, by qualified name."""
    return {
        f"{module}.{name}": getattr(importlib.import_module(module), name)
        for module, names in PUBLIC_NAMES.items()
        for name in names.split()
    }


def format_signature(name, member):
    if not callable(member):
        return name
    parameters = inspect.signature(member, annotation_format=Format.STRING).parameters.values()
    bare = [item.replace(annotation=item.empty) for item in parameters if item.name != "self"]
    return name + re.sub(r"=<.*? at 0x\w+>", "=...", str(inspect.Signature(bare)))


def escape_prose(lines):
    """Escape Markdown outside code spans. Indented lines are already Markdown's literal blocks."""
    parts = re.split(r"(`[^`]*`|^ {4}.*)", "\n".join(lines).replace("::\n", ":\n"), flags=re.M)
    parts[::2] = [re.sub(r"([*<$])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def iterate_blocks(member):
    """Yield the Markdown blocks of the docstring of `member`."""
    doc = NumpyDocString(inspect.getdoc(member) or "")
    yield escape_prose(doc["Summary"])
    yield escape_prose(doc["Extended Summary"])
    for section in filter(doc.get, LIST_SECTIONS):
        yield f"*{section}*"
        yield "\n".join(
            f"- `{': '.join(filter(None, (name, kind)))}` {escape_prose([' '.join(text)])}".strip()
            for name, kind, text in doc[section]
        )
    if doc["Notes"]:
        yield from ("*Notes*", escape_prose(doc["Notes"]))
    if doc["Examples"]:
        yield "\n".join(["```pycon", *doc["Examples"], "```"])


def iterate_members(cls, documented):
    """Yield the public methods and properties of `cls` that no other documented class has."""
    for name, member in inspect.getmembers(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), type)
        is_own = owner is cls or owner not in documented
        is_code = isinstance(vars(owner).get(name), MEMBER_TYPES)
        is_public = owner.__module__.startswith("explorer") and not name.startswith("_")
        if is_own and is_code and is_public and member.__doc__:
            yield name, member


def render_reference():
    objects = get_public_objects()
    rows = (
        f"| `{module}` | {', '.join(f'[{name}](#{name.lower()})' for name in names.split())} |"
        for module, names in PUBLIC_NAMES.items()
    )
    blocks = ["\n".join([INTRODUCTION, *rows])]
    for path, item in objects.items():
        name = path.rpartition(".")[2]
        blocks += [f"## {name}", f"`{format_signature(path, item)}`", *iterate_blocks(item)]
        members = iterate_members(item, objects.values()) if inspect.isclass(item) else ()
        for member_name, member in members:
            blocks += [f"#### `{format_signature(f'{name}.{member_name}', member)}`"]
            blocks += iterate_blocks(member)
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8")
