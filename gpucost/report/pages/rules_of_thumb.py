"""The page on rules of thumb."""

from collections import Counter

from gpucost._words import times
from gpucost.chapters.rules_of_thumb import study
from gpucost.chapters.rules_of_thumb.claims import HOLDS, ONLY_WHEN, WRONG
from gpucost.report.charts import Bar, Chart, bar_chart
from gpucost.report.html import Html, box, strong, table, verdict
from gpucost.scenario import Scenario

# A rule, its figure, and the value that people take from the claim.
_MISSES = {
    "Memory to train 70B": ("seventy_billion", "state", 140),
    "Time to save 70B": ("gpudirect", "seconds", 40),
    "Hours of the V100 run": ("throughput", "aws", 82),
    "Cost of saving every 5 min": ("save_overhead", "high", 0.15),
    "Hours billed on spot": ("inflation", "hours", 140),
    "Slowdown on RoCE": ("fabric_gap", "high", 2),
}


def answer(scenario: Scenario) -> Html:
    result = study(scenario)
    tally = Counter(rule.verdict for rule in result.rules)
    return verdict(
        [
            f"Of {len(result.rules)} claims, {strong(f'{tally[HOLDS]} hold')}, "
            f"{strong(f'{tally[ONLY_WHEN]} hold only')} "
            f"under a condition that usually goes unsaid, and {strong(f'{tally[WRONG]} are wrong')}.",
        ],
        result.notes,
    )


def misses(scenario: Scenario) -> Chart:
    figures = {rule.name: rule.figures for rule in study(scenario).rules}
    ratios = {label: figures[name][figure] / claimed for label, (name, figure, claimed) in _MISSES.items()}
    bars = [
        Bar(label, ratio - 1, times(ratio), "loss" if ratio > 1 else "sand", start=1) for label, ratio in ratios.items()
    ]
    return bar_chart("Six recomputed figures, each as a multiple of the claimed one.", bars, "Recomputed ÷ claimed")


def rules(scenario: Scenario, *chapters: str) -> Html:
    rows = [
        (rule.claim, f"{strong(rule.verdict.capitalize() + '.' * (rule.verdict != ONLY_WHEN))} {rule.finding}")
        for rule in study(scenario).rules
        if rule.chapter in chapters
    ]
    return box("rules", table(("The claim", "Recomputed"), rows))
