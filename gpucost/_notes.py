"""What a reader must know beside an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A remark on an answer. A caution is one that could change the answer, so it is shown before it."""

    text: str
    is_caution: bool = False


@dataclass(frozen=True)
class StandIn(Note):
    """A caution that an input is still the book's own. The memo gathers these into one line."""

    is_caution: bool = True


@dataclass(frozen=True)
class Condition(Note):
    """What must hold for the answer to be right. It is said as the end of the answer."""


@dataclass(frozen=True)
class NextStep(Note):
    """Something to ask or to measure, with what that could win."""


@dataclass(frozen=True)
class BetterPlan(Note):
    """That a plan of the team's own beats the search. The memo on a fleet opens with it."""

    is_caution: bool = True


@dataclass(frozen=True)
class Scope(Note):
    """Which of a team's workloads an answer is about."""


def caution(text: str) -> Note:
    return Note(text, is_caution=True)
