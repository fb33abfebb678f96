"""Keeps the notebooks of version 0.1 running. They import `gpucost.studies.*` and `gpucost.views.*`.

Their answers, assumptions and explorers are today's. Working that has moved into the new notebooks shows a pointer.
Nothing in the package may import this module, but `studies` and `views`.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from gpucost import Scenario, calc, report
from gpucost.report.html import Html, bullets, table
from gpucost.training.bills import current_bill
from gpucost.training.run import spot_case

_TOPICS = (
    "checkpoints",
    "commitments",
    "data_locality",
    "fabric",
    "inference",
    "job_cost",
    "on_prem",
    "precision",
    "spot",
    "utilization",
)


def add_studies() -> None:
    for chapter in _TOPICS:
        _add_module(f"studies.{chapter}", study=partial(_study, chapter))
    _add_module("studies.bills", home=current_bill)
    _add_module("studies.run", spot_case=spot_case)


def add_views() -> None:
    for chapter in _TOPICS:
        _add_view(chapter, chapter)
    _add_view("activity", "utilization")
    _add_view("spot_cases", "spot")
    _add_view("decision", "decision", notes=_decision_notes)
    _add_view("rules_of_thumb", "rules_of_thumb", rules=_rules)
    _add_view("workshop", "workshop", predict=_question)
    _add_module("views.inputs", prices_as_read=report.prices_as_read)
    _add_module("views.notebook", open_scenario=report.open_scenario)


def _add_module(name: str, **contents: Any) -> None:
    module = ModuleType(f"gpucost.{name}")
    vars(module).update(contents)
    sys.modules[module.__name__] = module


def _add_view(name: str, chapter: str, **others: Callable[..., Html]) -> None:
    def pointer(*_: object) -> Html:
        return report.prose(f"This part has moved to the new {chapter}.ipynb, which gpucost build writes.")

    def any_other(view: str) -> Callable[..., Html]:
        if view.startswith("_"):
            raise AttributeError(view)
        return pointer

    _add_module(
        f"views.{name}",
        answer=partial(calc, chapter),
        assumptions=lambda scenario: report.assumptions(calc(chapter, scenario)),
        explorer=lambda scenario: report.explorer(calc(chapter, scenario)),
        __getattr__=any_other,
        **others,
    )


class _Figures(dict[str, Any]):
    """Published results as attributes. A name that was never published is looked up in the chapter's own result."""

    def __init__(self, published: dict[str, Any], unpublished: object) -> None:
        super().__init__(published)
        self._unpublished = unpublished

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self:
            return getattr(self._unpublished, name)
        if isinstance(self[name], dict):
            return _Figures(self[name], getattr(self._unpublished, name, None))
        return self[name]


def _study(chapter: str, scenario: Scenario) -> _Figures:
    result = calc(chapter, scenario)
    return _Figures(result._data, result._study)


def _decision_notes(scenario: Scenario) -> Html:
    return bullets(calc("decision", scenario)["notes"])


def _rules(scenario: Scenario, *chapters: str) -> Html:
    rules = [rule for rule in calc("rules_of_thumb", scenario)["rules"] if rule["chapter"] in chapters]
    rows = [(rule["claim"], rule["verdict"], rule["finding"]) for rule in rules]
    return table(("The claim", "Verdict", "Recomputed"), rows)


def _question(scenario: Scenario, name: str) -> Html:
    for asked in calc("workshop", scenario)["rounds"]:
        if asked["name"] == name:
            choices = zip("ABCDEFGH", asked["choices"], strict=False)
            lines = [f"{letter}. {choice['text']}" for letter, choice in choices]
            return report.prose(asked["question"]) + bullets(lines)
    return report.prose("This round does not apply to your scenario.")
