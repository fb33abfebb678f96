"""The verdict of the chapter on rules of thumb."""

from collections import Counter

from gpucost.chapters.rules_of_thumb import study
from gpucost.chapters.rules_of_thumb.claims import HOLDS, ONLY_WHEN, WRONG
from gpucost.report.html import Html, strong, verdict
from gpucost.scenario import Scenario


def answer(scenario: Scenario) -> Html:
    result = study(scenario)
    tally = Counter(rule.verdict for rule in result.rules)
    hold = strong(f"{tally[HOLDS]} hold")
    hold_only = strong(f"{tally[ONLY_WHEN]} hold only")
    are_wrong = strong(f"{tally[WRONG]} are wrong")
    sentence = (
        f"Of {len(result.rules)} claims, {hold}, {hold_only} under a condition that usually goes unsaid, "
        f"and {are_wrong}."
    )
    return verdict([sentence], result.notes)
