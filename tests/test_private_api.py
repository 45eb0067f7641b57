"""Only explorer/panel_compat.py may use private attributes of Panel or param."""

import ast
import re
from pathlib import Path

import panel as pn
import param
import pytest
from panel.custom import JSComponent

PACKAGE_DIRECTORY = Path(__file__).parents[1] / "explorer"


def collect_private_names(*objects):
    return {name for item in objects for name in dir(item) if re.match("_[^_]", name)}


INHERITED_NAMES = collect_private_names(
    JSComponent(), pn.viewable.Viewer(), pn.widgets.FileDownload(), pn.widgets.FileDropper()
)
PRIVATE_NAMES = INHERITED_NAMES | collect_private_names(param.Selector(), pn.io.document, pn.state)


def find_private_names(source):
    """Return the private names of Panel or param that `source` reads, overrides or imports."""
    member_names, external_names = set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                member_names.add(name)
            case ast.Attribute(attr=name) | ast.alias(name=name):
                external_names.add(name)
            case ast.ClassDef(body=body):
                for statement in body:
                    match statement:
                        case ast.FunctionDef(name="_repr_mimebundle_"):
                            pass  # IPython's display protocol
                        case (
                            ast.FunctionDef(name=name)
                            | ast.Assign(targets=[ast.Name(id=name)])
                            | ast.AnnAssign(target=ast.Name(id=name))
                        ):
                            member_names.add(name)
    return member_names & INHERITED_NAMES | external_names & PRIVATE_NAMES


@pytest.mark.parametrize(
    "source",
    [
        "pn.state._views",
        "self._models",
        "card._repr_mimebundle_()",
        "parameter._validate(1)",
        "from panel.io.document import _dispatch_msgs",
        "class A(B): _esm = ''",
        "class A(B): _stylesheets: list = []",
        "class A(B):\n def _handle_msg(self): pass",
    ],
)
def test_private_name_is_detected(source):
    assert find_private_names(source)


def test_only_panel_compat_uses_private_names():
    # The import contracts keep Panel and param out of the other packages.
    paths = [
        path
        for package in ("cli", "models", "pages", "views")
        for path in (PACKAGE_DIRECTORY / package).rglob("*.py")
    ]
    names_by_path = {path: find_private_names(path.read_text(encoding="utf-8")) for path in paths}
    assert {path: names for path, names in names_by_path.items() if names} == {}
