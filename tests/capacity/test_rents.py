"""The default rents, against H100 one-year contracts in 2023 to 2026 (the SemiAnalysis index, second-hand)."""

import numpy as np
import pytest
from pytest import approx

import gpucost
from gpucost.capacity.inputs import renting_situation

P10, P90 = -0.30, 0.23  # of the index's changes over twelve months


@pytest.fixture(scope="module")
def changes():
    return renting_situation(gpucost.load()).uncertainty.drawn.rents - 1


def test_a_year_has_the_range_of_the_index(changes):
    assert np.quantile(changes[:, 12], [0.1, 0.9]) == approx([P10, P90], abs=0.03)
    assert np.mean((changes[:, 12] > P10) & (changes[:, 12] < P90)) == approx(0.8, abs=0.04)


def test_three_years_do_not_compound_that_range(changes):
    low, high = np.quantile(changes[:, 36], [0.1, 0.9])
    assert low < -0.40 < -0.06 < high  # the index's least and most over 36 months
    yearly_width = np.log((1 + P90) / (1 + P10))
    assert np.log((1 + high) / (1 + low)) < 1.3 * yearly_width  # 3 if compounded, and 1.7 for a random walk


def test_some_futures_fall_and_then_rise_by_half(changes):
    rents = 1 + changes
    lowest = rents.min(axis=1)
    assert np.mean((lowest < 0.8) & (rents[:, -1] > 1.5 * lowest)) > 0.02
