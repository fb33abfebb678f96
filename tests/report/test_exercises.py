"""Each exercise answers back, and gives nothing away."""

import ast
import tomllib

import numpy as np
import pytest
from helpers import notebook

from gpucost import report
from gpucost._files import DATA, chapters


def cells(chapter, tag):
    return [cell for cell in notebook(chapter)["cells"] if tag in cell["metadata"].get("tags", ())]


@pytest.mark.parametrize("chapter", [name for name in chapters() if cells(name, "solution")])
def test_a_chapters_exercises(chapter):
    exercises = tomllib.loads((DATA / f"exercises/{chapter}.toml").read_text(encoding="utf-8"))["exercise"]
    in_order = zip(exercises, cells(chapter, "your-answer"), cells(chapter, "solution"), strict=True)
    for number, (exercise, asked, solved) in enumerate(in_order, 1):
        assert f'report.check("{chapter}", {number}, ' in "".join(asked["source"])
        last = ast.parse("".join(solved["source"])).body[-1]
        assert ast.unparse(last).startswith(f"solution = report.solution('{chapter}', {number}, ")
        assert solved["metadata"]["jupyter"]["source_hidden"]

        assert report.check(chapter, number, exercise["answer"]).text == "Right."
        assert exercise["mistakes"]
        for mistake in exercise["mistakes"]:
            assert mistake["hint"] in report.check(chapter, number, mistake["answer"]).text
        assert exercise["hint"] in report.check(chapter, number, -1e12).text


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [(57, True), (np.array(57.08), True), (55, False), (0.571, False), ("57", False), (None, False), (np.nan, False)],
)
def test_an_answer_may_be_rounded_but_not_guessed(answer, is_right):
    said = report.check("on_prem", 1, answer).text
    assert (said == "Right.") == is_right
    assert "62" not in said


def test_a_solution_that_disagrees_with_its_key_fails():
    with pytest.raises(AssertionError, match="by hand"):
        report.solution("on_prem", 1, 70, "It is 70%.")
