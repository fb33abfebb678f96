"""Which rules of thumb hold?"""

from dataclasses import dataclass

from gpucost.chapters.rules_of_thumb import capacity, hardware, jobs, spot
from gpucost.chapters.rules_of_thumb.claims import Rule
from gpucost.scenario import Scenario, remembered


@dataclass(frozen=True)
class Rules:
    rules: tuple[Rule, ...]
    notes: tuple[str, ...]


@remembered
def study(scenario: Scenario) -> Rules:
    groups = (
        jobs.idle_time(scenario),
        jobs.three_clouds(),
        spot.savings(),
        spot.risks(scenario),
        spot.checkpoints(),
        hardware.hardware(scenario),
        capacity.commitments(),
        capacity.elasticity(),
        capacity.ownership(scenario),
    )
    notes = (
        "A claim's inputs are as they circulate, and in US dollars whatever your currency. They are not our "
        "measurements.",
    )
    return Rules(tuple(rule for group in groups for rule in group), notes)
