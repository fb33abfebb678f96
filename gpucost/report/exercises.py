"""The check of a learner's answer. `data/exercises/` has each right answer and the likely mistakes, worked by hand."""

import math
import tomllib
from numbers import Real
from typing import Any

from gpucost._files import DATA
from gpucost._html import Html, prose, strong

_NEAR = 0.02  # so that an answer which was rounded on the way is still right


def _exercise(chapter: str, number: int) -> dict[str, Any]:
    exercises = tomllib.loads((DATA / "exercises" / f"{chapter}.toml").read_text(encoding="utf-8"))["exercise"]
    return dict(exercises[number - 1])


def _is_near(value: float, expected: float) -> bool:
    return math.isclose(value, expected, rel_tol=_NEAR)


def _is_right(value: float, exercise: dict[str, Any]) -> bool:
    if "within" in exercise:
        return bool(abs(value - exercise["answer"]) <= exercise["within"])
    return _is_near(value, exercise["answer"])


def check(chapter: str, number: int, answer: Any) -> Html:
    """Say that an answer to one of a chapter's exercises is right, or give a hint. It never gives the answer."""
    if answer is None:
        return prose("In a notebook, type your answer after the equals sign, and run the cell to have it checked.")
    if getattr(answer, "size", None) == 1:  # as a formula returns it
        answer = answer.item()
    if isinstance(answer, bool) or not isinstance(answer, Real):
        return prose("Give one plain number, with no unit or quotation marks.")
    exercise = _exercise(chapter, number)
    if _is_right(float(answer), exercise):
        return prose(strong("Right."))
    for mistake in exercise["mistakes"]:
        if _is_near(float(answer), mistake["answer"]):
            return prose(strong("Not yet."), mistake["hint"])
    if 0 < exercise["answer"] <= 100 and _is_right(100 * float(answer), exercise):
        return prose(strong("Not yet."), "Check the unit. A percentage is written as 25, and not as 0.25.")
    return prose(strong("Not yet."), exercise["hint"])


def solution(chapter: str, number: int, answer: Any, *sentences: str) -> Html:
    """The explanation of an exercise. It raises an error if the formulas and the hand calculation disagree."""
    exercise = _exercise(chapter, number)
    if not _is_right(float(answer), exercise):
        raise AssertionError(f"Exercise {number} of {chapter} comes to {answer}, but by hand to {exercise['answer']}.")
    return prose(*sentences)
