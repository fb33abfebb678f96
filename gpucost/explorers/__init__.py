"""Private. An explorer is a few fields and a function from them to a sentence and curves. It needs only numpy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from gpucost._words import large
from gpucost.errors import InputError

_JUST_ABOVE_ZERO = 1e-6
_QUOTED_DIGITS = 6  # a value with no more digits than this was stated, not computed


@dataclass(frozen=True)
class Field:
    """One input. The range is the slider's; it widens to take in the scenario's value."""

    name: str
    label: str
    unit: str  # "%" is passed on as a fraction; "money" stands for the scenario's currency
    low: float
    high: float
    step: float
    most: float = 1e12
    example: float = math.nan  # as it is passed on, if the calculator has a textbook case

    @property
    def is_money(self) -> bool:
        return "money" in self.unit

    @property
    def is_count(self) -> bool:
        return self.unit in ("GPUs", "servers")

    @property
    def is_large(self) -> bool:
        """Whether it is usually in the thousands, so that 300.000 may mean 300,000."""
        return self.high > 5000

    @property
    def least(self) -> float:
        """Zero, or less, is allowed only where the slider reaches it."""
        return _JUST_ABOVE_ZERO if self.low > 0 else self.low

    def title(self, currency: str) -> str:
        return f"{self.label} ({self.unit.replace('money', currency)})"

    def shown(self, value: float, digits: int) -> float:
        """A scenario's value as the reader sees it: rounded, but keeping every GPU, a price's cents and a quote."""
        if self.unit == "%":
            value = 100 * value
        if math.isclose(value, float(f"{value:.{_QUOTED_DIGITS}g}"), rel_tol=1e-12):
            digits = _QUOTED_DIGITS
        if self.is_count and value >= 100:
            rounded = float(round(value))
        elif self.is_money and 1 <= value < 100:
            rounded = round(value, digits - 1)
        else:
            rounded = float(f"{value:.{digits}g}")
        if self.is_large:
            rounded = round(rounded, 2)
        return min(max(rounded, self.least), self.most)

    def check(self, shown: float) -> float:
        """The value to compute with."""
        if wanted := self._unmet(shown):
            raise FieldError(self, f"“{self.label}” must be {wanted}.")
        return shown / 100 if self.unit == "%" else shown

    def _unmet(self, shown: float) -> str | None:
        most = 100 if self.unit == "%" else self.most
        if math.isnan(shown):
            return "a number"
        if shown > most:
            return f"at most {large(most)}"
        if shown < self.least:
            return "above zero" if self.least > 0 else f"{self.least:g} or more"
        if self.is_count and self.low and shown != round(shown):  # a demand may be a mean, but hardware is whole
            return "a whole number"
        return None


class FieldError(InputError):
    def __init__(self, field: Field, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str = ""  # a purchasing option, or empty for the next free colour
    points: bool = False
    line: str = "-"  # or "--" or ":"


@dataclass(frozen=True)
class Curves:
    """A line chart, described without a plotting library."""

    x_label: str
    y_label: str
    series: tuple[Series, ...]
    log_x: bool = False
    y_top: float | None = None


@dataclass(frozen=True)
class Answer:
    sentence: str
    curves: Curves


def cheaper(cost_a: float, cost_b: float) -> str:
    """Which of two offers wins, in words."""
    if math.isclose(cost_a, cost_b, rel_tol=1e-5, abs_tol=1e-8):
        return "they are level"
    return "A is cheaper" if cost_a < cost_b else "B is cheaper"


@dataclass(frozen=True)
class Explorer:
    fields: tuple[Field, ...]
    function: Callable[..., Answer]

    @property
    def name(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def textbook(self) -> "Opening":
        return Opening(self, {field.name: field.example for field in self.fields}, is_textbook=True)

    def answer(self, shown: dict[str, float], currency: str) -> Answer:
        """The answer for values as the reader sees them, with percentages from 0 to 100."""
        values = {field.name: field.check(shown[field.name]) for field in self.fields}
        return self.function(currency=currency, **values)


@dataclass(frozen=True)
class Opening:
    """The values on which an explorer opens: its chapter's own, or a textbook case in round US dollars."""

    explorer: Explorer
    values: dict[str, float]
    is_textbook: bool = False
