"""How much should the team commit to, if it buys nothing?"""

from dataclasses import dataclass, replace

import numpy as np

from gpucost._notes import Note
from gpucost.capacity.holdings import Holding
from gpucost.capacity.notes import plan_notes
from gpucost.capacity.payments import capacity_of, payments_of
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close
from gpucost.capacity.rivals import all_on_demand, best_trial, renting_trials
from gpucost.capacity.situation import Situation
from gpucost.capacity.targets import largest_contract
from gpucost.chapters._json import private
from gpucost.chapters._sheet import sheet_notes
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.types import Range
from gpucost.training.rates import Rate
from gpucost.training.requirements import renting_notes


@dataclass(frozen=True, kw_only=True)
class Term:
    """The best quote for one length of term, and the best plan that signs no other length."""

    rate: Rate
    effective_per_gpu_hour: float  # with the cost of any prepayment, and of months owed past the horizon
    break_even_allocated_fraction: float
    gpus: int  # signed today, which may be none
    gpus_if_certain: int  # the same, if the likely future were sure
    cost_per_year: float  # of the whole plan, on average


@dataclass(frozen=True, kw_only=True)
class Commitments:
    demand_gpu: str
    mean_gpus: float
    peak_gpus: float
    committed_gpus: int
    cost_per_year: float
    on_demand_cost_per_year: float
    too_close_to_call: bool
    options: tuple[CapacityPlan, ...]
    terms: tuple[Term, ...]
    on_demand: Rate
    spot: Rate | None
    notes: tuple[Note, ...]
    subject: Term | None = private()  # that of the largest contract signed today, or else the nearest to paying


@remembered
def study(scenario: Scenario) -> Commitments:
    trials = renting_trials(scenario)
    best = trials[0]
    situation = best.situation
    options = tuple(described(trial, trials) for trial in trials)
    in_time = [rate for rate in situation.contracts if rate.start_month < situation.horizon]
    lengths = sorted({rate.term_months or 0 for rate in in_time})
    terms = tuple(_term(situation, [rate for rate in in_time if rate.term_months == months]) for months in lengths)

    def nearness(term: Term) -> tuple[bool, float]:
        return term.rate.term_months != options[0].term_months, term.effective_per_gpu_hour

    return Commitments(
        demand_gpu=situation.unit_gpu,
        mean_gpus=situation.demand.mean,
        peak_gpus=situation.demand.peak,
        committed_gpus=options[0].committed_gpus,
        cost_per_year=situation.per_year(best.mean),
        on_demand_cost_per_year=situation.per_year(all_on_demand(situation).mean),
        too_close_to_call=any(is_close(best, rival) for rival in trials[1:]),
        options=options,
        terms=terms,
        on_demand=situation.on_demand,
        spot=situation.spot,
        notes=(*plan_notes(scenario, best), *renting_notes(scenario), *sheet_notes(scenario)),
        subject=min(terms, key=nearness, default=None),
    )


def _term(situation: Situation, rates: list[Rate]) -> Term:
    trial = best_trial(situation, rates)
    rate = largest_contract(trial.policy) or min(rates[:20], key=lambda rate: _full_price(situation, rate))
    sure = {key: Range(*[ends.likely] * 3) for key, ends in situation.uncertainty.ranges.items()}
    certain = replace(situation, uncertainty=replace(situation.uncertainty, ranges=sure))
    price = _full_price(situation, rate)
    return Term(
        rate=rate,
        effective_per_gpu_hour=price,
        break_even_allocated_fraction=price / situation.on_demand.effective_per_gpu_hour,
        gpus=_gpus_today(trial),
        gpus_if_certain=_gpus_today(best_trial(certain, rates)),
        cost_per_year=situation.per_year(trial.mean),
    )


def _gpus_today(trial: Trial) -> int:
    return round(sum(nodes * source.node_gpus for source, nodes in trial.policy.today.items()))


def _full_price(situation: Situation, rate: Rate) -> float:
    """All that a contract signed today costs, for each hour of work inside the horizon."""
    likely = situation.uncertainty.likely
    holding = Holding(rate, 1, start_month=rate.start_month)
    owed = payments_of(situation, holding, likely)["committed"] @ situation.discounts
    hours = HOURS_PER_MONTH * capacity_of(situation, holding, likely) @ situation.discounts[1:]
    return float(np.sum(owed) / np.sum(hours))
