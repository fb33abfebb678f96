"""Spreadsheet formulas that carry their value, so that a preview shows what a recalculation would.

Arithmetic on a `Formula` writes the text and works the value at once. The functions are the spreadsheet's own.
"""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpucost.formulas._checks import Floats

_COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(5)  # how tightly each binds
_OPERATORS: dict[str, tuple[int, Callable[[float, float], float]]] = {
    "=": (_COMPARISON, operator.eq),
    "<": (_COMPARISON, operator.lt),
    "<=": (_COMPARISON, operator.le),
    ">": (_COMPARISON, operator.gt),
    "+": (_SUM, operator.add),
    "-": (_SUM, operator.sub),
    "*": (_PRODUCT, operator.mul),
    "/": (_PRODUCT, operator.truediv),
    "^": (_POWER, operator.pow),
}


@dataclass(frozen=True)
class Formula:
    text: str  # without the leading =
    value: float
    binding: int = _ATOM

    def __add__(self, other: "Operand") -> "Formula":
        return _combine(self, "+", other)

    def __radd__(self, other: float) -> "Formula":
        return _combine(other, "+", self)

    def __sub__(self, other: "Operand") -> "Formula":
        return _combine(self, "-", other)

    def __rsub__(self, other: float) -> "Formula":
        return _combine(other, "-", self)

    def __mul__(self, other: "Operand") -> "Formula":
        return _combine(self, "*", other)

    def __truediv__(self, other: "Operand") -> "Formula":
        return _combine(self, "/", other)

    def __pow__(self, other: "Operand") -> "Formula":
        return _combine(self, "^", other)

    def __neg__(self) -> "Formula":
        return Formula("-" + _bracketed(self, _ATOM), -self.value, _PRODUCT)

    def __lt__(self, other: "Operand") -> "Formula":
        return _combine(self, "<", other)

    def __le__(self, other: "Operand") -> "Formula":
        return _combine(self, "<=", other)

    def __gt__(self, other: "Operand") -> "Formula":
        return _combine(self, ">", other)

    def equals(self, other: "Operand") -> "Formula":
        return _combine(self, "=", other)


Operand = Formula | float


@dataclass(frozen=True, eq=False)
class CellRange:
    text: str
    values: Floats


def _as_formula(operand: Operand) -> Formula:
    if isinstance(operand, Formula):
        return operand
    return Formula(repr(operand).upper(), operand)


def _bracketed(formula: Formula, least_binding: int) -> str:
    return formula.text if formula.binding >= least_binding else f"({formula.text})"


def _combine(left: Operand, symbol: str, right: Operand) -> Formula:
    binding, apply = _OPERATORS[symbol]
    left = _as_formula(left)
    right = _as_formula(right)
    text = _bracketed(left, binding) + symbol + _bracketed(right, binding + 1)
    return Formula(text, float(apply(left.value, right.value)), binding)


def _call(name: str, work: Callable[..., float], *operands: Operand) -> Formula:
    arguments = [_as_formula(operand) for operand in operands]
    text = ",".join(argument.text for argument in arguments)
    return Formula(f"{name}({text})", float(work(*(argument.value for argument in arguments))))


def added(terms: Iterable[Formula]) -> Formula:
    """With plus signs, since SUM takes only so many arguments."""
    first, *others = list(terms) or [_as_formula(0)]
    return sum(others, first)


def if_(condition: Formula, then: Operand, otherwise: Operand = 0) -> Formula:
    return _call("IF", lambda holds, yes, no: yes if holds else no, condition, then, otherwise)


def and_(*conditions: Formula) -> Formula:
    return _call("AND", lambda *values: all(values), *conditions)


def min_(*operands: Operand) -> Formula:
    return _call("MIN", lambda *values: min(values), *operands)


def max_(*operands: Operand) -> Formula:
    return _call("MAX", lambda *values: max(values), *operands)


def int_(operand: Formula) -> Formula:
    return _call("INT", math.floor, operand)


def choose(place: Formula, *operands: Operand) -> Formula:
    return _call("CHOOSE", lambda chosen, *values: values[int(chosen) - 1], place, *operands)


def annuity(rate: Formula, periods: Formula) -> Formula:
    """The present value of 1 paid at the end of each period."""
    value = (1 - (1 + rate.value) ** -periods.value) / rate.value if rate.value else periods.value
    return Formula(f"PV({rate.text},{periods.text},-1)", value)


def sum_(cells: CellRange) -> Formula:
    return Formula(f"SUM({cells.text})", float(cells.values.sum()))


def sumif(keys: CellRange, key: int, cells: CellRange) -> Formula:
    return Formula(f"SUMIF({keys.text},{key},{cells.text})", float(cells.values[keys.values == key].sum()))


def sumproduct(first: CellRange, second: CellRange) -> Formula:
    return Formula(f"SUMPRODUCT({first.text},{second.text})", float(first.values @ second.values))


def index(cells: CellRange, place: Formula) -> Formula:
    return Formula(f"INDEX({cells.text},{place.text})", float(cells.values[int(place.value) - 1]))


def place_of_least(cells: CellRange) -> Formula:
    return Formula(f"MATCH(MIN({cells.text}),{cells.text},0)", float(cells.values.argmin() + 1))


def mean_excess(levels: CellRange, shares: CellRange, scale: Formula, limit: Formula) -> Formula:
    """The mean of what lies above a limit, when each level is multiplied by `scale`."""
    scaled = f"{levels.text}*{_bracketed(scale, _PRODUCT)}"
    bound = _bracketed(limit, _PRODUCT)
    excess = (levels.values * scale.value - limit.value).clip(min=0)
    return Formula(f"SUMPRODUCT(({scaled}>{bound})*({scaled}-{bound})*{shares.text})", float(excess @ shares.values))
