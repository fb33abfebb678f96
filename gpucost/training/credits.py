"""What a provider's credits pay of one job's rent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gpucost.formulas._checks import Floats
from gpucost.training.tariffs import provider_key

# Of its face value. Between plans that take the same cash, this prefers the one that leaves more credit.
CREDIT_WEIGHT = 0.01


@dataclass(frozen=True)
class Credit:
    """A balance that nothing else will spend."""

    provider: str
    amount: float
    hours_left: float


def credits_at(credits: Iterable[Credit], provider: str) -> tuple[Credit, ...]:
    return tuple(credit for credit in credits if provider_key(credit.provider) == provider_key(provider))


def credits_after(credits: Iterable[Credit], hours: float) -> tuple[Credit, ...]:
    """Those that have not expired by then, with the time that they have left."""
    lasting = [credit for credit in credits if credit.hours_left > hours]
    return tuple(replace(credit, hours_left=credit.hours_left - hours) for credit in lasting)


def credit_spent(credits: Iterable[Credit], *, rent: ArrayLike, hours: ArrayLike) -> Floats:
    """Rent falls due evenly over its hours. Each credit pays what is due before it expires, the soonest first."""
    ends = np.isfinite(rent) & np.isfinite(hours)
    rent = np.where(ends, rent, 0.0)
    hours = np.where(ends, hours, 1.0)
    spent: Floats = np.zeros(rent.shape)
    for credit in sorted(credits, key=lambda credit: credit.hours_left):
        due = rent * np.minimum(credit.hours_left / hours, 1)
        spent = np.minimum(spent + credit.amount, due)
    return spent
