"""Figures that circulate among practitioners, recomputed. Their inputs are theirs; no result here is typed."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from gpucost.chapters._json import private
from gpucost.scenario import Scenario, load

HOLDS = "holds"
ONLY_WHEN = "holds only when"
WRONG = "wrong"


@dataclass(frozen=True)
class RuleOfThumb:
    name: str
    chapter: str  # that explains why
    claim: str
    verdict: str
    finding: str  # reads on from the verdict
    figures: dict[str, float] = private()


def rule(name: str, chapter: str, claim: str, verdict: str, finding: str, **figures: Any) -> RuleOfThumb:
    """`finding` names its figures in braces."""
    values = {key: float(value) for key, value in figures.items()}
    return RuleOfThumb(name, chapter, claim, verdict, finding.format(**values), values)


def literal(text: str) -> str:
    """Text for a finding, which may hold a team's own names."""
    return text.replace("{", "{{").replace("}", "}}")


def agrees(computed: Any, claimed: float) -> str:
    """Whether a claimed figure is right, allowing for rounding."""
    return HOLDS if math.isclose(float(computed), claimed, rel_tol=0.03) else WRONG


@cache
def list_prices() -> Scenario:
    """The book's own prices and defaults, in USD, whoever the team is."""
    return load()
