"""Selectors whose choices come from the registries of methods and problems."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from explorer.active import METHODS, Method
from explorer.models.base import Model
from explorer.problems import PROBLEMS
from explorer.studies.rates import get_study_families
from explorer.studies.simulation import PAGE_LEARNERS

AUTO_METHOD = "auto"

type MenuOptions = dict[str, Any]  # keywords of param.Selector


class MenuModel(Model):
    """A model whose `menus` are rebuilt for each instance, to include later registrations."""

    menus: ClassVar[dict[str, Callable[[], MenuOptions]]] = {}

    def __init__(self, **settings: Any) -> None:
        # param would validate these values against the choices of the class.
        choices = {name: settings.pop(name) for name in self.menus if name in settings}
        super().__init__(**settings)
        for name, make_menu in self.menus.items():
            for keyword, value in make_menu().items():
                setattr(self.param[name], keyword, value)
        self.param.update(choices)


def make_method_menu() -> MenuOptions:
    return _build_method_menu(method for method in METHODS.values() if not method.needs_table)


def make_table_method_menu() -> MenuOptions:
    """Omit the methods that need a Hölder bound or a direction, which a table does not provide."""
    methods = METHODS.values()
    menu = _build_method_menu(m for m in methods if not (m.needs_holder_bound or m.needs_direction))
    return menu | {"objects": {"Chosen for the table": AUTO_METHOD} | menu["objects"]}


def _build_method_menu(methods: Iterable[type[Method]]) -> MenuOptions:
    by_title = {method.title: method for method in methods}
    doc = " ".join(method.description for method in by_title.values())
    return {"objects": {title: method.name for title, method in by_title.items()}, "doc": doc}


def make_learner_menu(leading: dict[str, str] | None = None) -> MenuOptions:
    objects = dict(leading or {})
    for name, method in PAGE_LEARNERS.items():
        limit = method.max_study_budget
        objects[f"{method.title} (up to {limit:,} labels)" if limit else method.title] = name
    return {"objects": objects}


def make_problem_menu() -> MenuOptions:
    objects = {}
    for family in sorted(PROBLEMS.values(), key=lambda family: family.dimension or 0):
        suffix = f", d = {family.dimension}" if family.dimension else " (β, γ, d)"
        objects[family.title + suffix] = family.name
    return {"objects": objects}


def make_family_menu(trailing: dict[str, str] | None = None) -> MenuOptions:
    objects = {family.title: name for name, family in get_study_families().items()}
    return {"objects": objects | (trailing or {})}
