"""How much should the team commit to, if it buys nothing?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucost._files import data_rows
from gpucost._html import strong
from gpucost._words import count, money, percent
from gpucost.capacity import rivals
from gpucost.capacity.bargaining import largest_contract, winning_level
from gpucost.capacity.demand import over_time
from gpucost.capacity.futures import RENTS
from gpucost.capacity.holdings import Holding
from gpucost.capacity.inputs import renting_situation
from gpucost.capacity.ledger import ledger
from gpucost.capacity.notes import plan_notes
from gpucost.capacity.payments import capacity_of, payments_of
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close
from gpucost.capacity.situation import Situation
from gpucost.capacity.words import credit_sellers, month_text, more_later_text, option_text, overflow_text, waiting_text
from gpucost.chapters.result import Inputs, Result, plan_tables
from gpucost.explorers import Opening
from gpucost.explorers import commitments as calculator
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario
from gpucost.training.rates import Rate
from gpucost.training.requirements import renting_notes, requirement_text

_OF_DEMAND = ("file", "baseline_gpus", "peak_gpus", "peak_fraction", "forecast", "spot_fraction", "level")
INPUTS = Inputs(
    [
        *(f"demand.{key}" for key in _OF_DEMAND),
        "demand.growth_per_year",
        "holdings",
        "credits",
        "money.rental_change_per_year",
        "money.horizon_months",
    ],
    ["demand", "money", "spot.mean_up_hours"],
)
_EXAMPLE_SHARE = 0.7  # of the on-demand price: the made-up quote that the page works with if there is no real one
_EXAMPLE_MONTHS = 12
_MOST_COMPARED = 20  # of a term's quotes, cheapest first, by their full price
_WORTH_SAYING = 0.999  # a cost above this share of another is not called a saving


@dataclass(frozen=True, kw_only=True)
class Term:
    """The best quote for one length of term, and the best plan that signs no other length."""

    rate: Rate
    effective_per_gpu_hour: float  # as `full_price` gives it
    break_even_allocated_fraction: float
    gpus: int  # signed today, which may be none
    gpus_if_certain: int  # the same, if the likely future were sure
    cost_per_year: float  # of the whole plan, on average


def calc(team: Scenario) -> Result:
    situation = renting_situation(team)
    plans = compare(rivals.renting_plans(situation))
    return verdict(team, terms=terms(situation), plans=plans, nothing_new=nothing_new(situation))


def with_discount(situation: Situation, discount: float) -> Situation:
    """The same situation with a share taken off the price of every contract."""
    if not discount:
        return situation
    rates = [rate.repriced(price_factor=1 - discount) if rate.term_months else rate for rate in situation.rates]
    return replace(situation, rates=tuple(rates))


def full_price(situation: Situation, quote: Rate) -> float:
    """Of an hour of work inside the horizon, with the cost of any prepayment and of months owed past the horizon."""
    likely = situation.uncertainty.likely
    holding = Holding(quote, 1, start_month=quote.start_month)
    owed = payments_of(situation, holding, likely)["committed"] @ situation.discounts
    hours = HOURS_PER_MONTH * capacity_of(situation, holding, likely) @ situation.discounts[1:]
    return round(float(np.sum(owed) / np.sum(hours)), 12)  # so that a plain quote shows as its own price


def terms(situation: Situation) -> list[Term]:
    """Shortest first, of the contracts that start inside the horizon."""
    contracts = [rate for rate in situation.contracts if rate.start_month < situation.horizon]
    certain = replace(situation, uncertainty=situation.uncertainty.made_certain())
    found = []
    for months in sorted({rate.term_months or 0 for rate in contracts}):
        rates = [rate for rate in contracts if rate.term_months == months]
        trial = rivals.best_trial(situation, rates)
        cheapest = min(rates[:_MOST_COMPARED], key=lambda rate: full_price(situation, rate))
        rate = largest_contract(trial.policy) or cheapest
        price = full_price(situation, rate)
        term = Term(
            rate=rate,
            effective_per_gpu_hour=price,
            break_even_allocated_fraction=price / situation.usual_on_demand.effective_per_gpu_hour,
            gpus=_gpus_today(trial),
            gpus_if_certain=_gpus_today(rivals.best_trial(certain, rates)),
            cost_per_year=situation.per_year(trial.mean),
        )
        found.append(term)
    return found


def _gpus_today(trial: Trial) -> int:
    return round(sum(nodes * source.node_gpus for source, nodes in trial.policy.today.items()))


def quote_to_work(situation: Situation, terms: Sequence[Term]) -> Rate:
    """The quote of the best term if it is worth signing today, or else a cheap one. Without any, it is made up."""
    if not terms:
        months = min(_EXAMPLE_MONTHS, situation.horizon)
        rate = replace(
            situation.usual_on_demand, mode="committed", term_months=months, start_month=0, is_list_price=False
        )
        return rate.repriced(price_factor=_EXAMPLE_SHARE)
    best = min(terms, key=lambda term: term.cost_per_year)
    if best.gpus:
        return best.rate
    # A quote with a cap on its quantity cannot show what too large a size costs, so it comes last.
    return min(terms, key=lambda term: (np.isfinite(term.rate.max_gpus), term.effective_per_gpu_hour)).rate


def compare(trials: Sequence[Trial]) -> list[CapacityPlan]:
    """The plans that the search found, the cheapest first, each with its odds against the others."""
    return [described(trial, trials) for trial in trials]


def nothing_new(situation: Situation) -> CapacityPlan:
    """It uses spot as any plan does, so a commitment gets no credit for what spot saves."""
    trial = rivals.nothing_new(situation)
    return described(trial, [trial])


def cost_of_signing(situation: Situation, quote: Rate, gpus: int) -> float:
    """The present cost if a quote is signed today and nothing later, in the likely future."""
    holdings = [Holding(quote, gpus, start_month=quote.start_month)] if gpus else []
    return float(ledger(situation, holdings, situation.uncertainty.likely).present_cost[0])


def winning_price(situation: Situation, quote: Rate) -> float | None:
    """The price of a GPU-hour at which a losing quote would be signed today, if any plausible one will do."""
    level = winning_level(situation, quote)
    return None if level is None else level / quote.effective_per_gpu_hour * quote.price_per_gpu_hour


def futures(situation: Situation) -> tuple[Floats, Floats]:
    """Mean demand, and rents over today's. Each has a row for each drawn future and a column for each month."""
    uncertainty = situation.uncertainty
    gpus = situation.demand.mean * uncertainty.likely_scale * uncertainty.drawn.surprise
    return gpus, uncertainty.drawn.rents[:, :-1]


def past_demand(team: Scenario, situation: Situation) -> dict[float, float]:
    """GPUs by the day, counted back from the end of the history. Empty if there is none."""
    if situation.demand.series is None:
        return {}
    days, gpus = over_time(team, situation.demand.series)
    return dict(zip(days - days[-1], gpus, strict=True))


def past_rents() -> list[dict[str, str]]:
    """Rows of series, quarter and usd_per_gpu_hour, for the H100."""
    return list(data_rows("rent_history.csv"))


def verdict(
    team: Scenario, *, terms: Sequence[Term], plans: Sequence[CapacityPlan], nothing_new: CapacityPlan
) -> Result:
    best = plans[0]
    situation = best.trial.situation
    sentences = [_advice(team, best, terms), _costs(team, best, nothing_new), more_later_text(best), waiting_text(best)]
    others = [plan for plan in plans[1:] if plan.signed_today != best.signed_today]
    close_rival = next((plan for plan in others if is_close(best.trial, plan.trial)), None)
    if close_rival:
        sentences.append(f"You could instead {option_text(close_rival)}: the choice is too close to call.")
    return Result(
        team=team,
        figures={
            "demand_gpu": situation.unit_gpu,
            "demand_basis": situation.demand.basis,
            "mean_gpus": situation.demand.mean,
            "peak_gpus": situation.demand.peak,
            "committed_gpus": best.committed_gpus,
            "cost_per_year": situation.per_year(best.present_cost.mean),
            "uncommitted_cost_per_year": situation.per_year(nothing_new.present_cost.mean),
            "on_demand_cost_per_year": situation.per_year(rivals.all_on_demand(situation).mean),
            "too_close_to_call": close_rival is not None,
            "options": plans,
            "terms": terms,
            "on_demand": situation.usual_on_demand,
            "spot": situation.spot,
        },
        sentences=sentences,
        notes=[*plan_notes(team, best.trial), *renting_notes(team.requirements)],
        inputs=INPUTS,
        opening=_opening(best, terms),
        more_tables=lambda: plan_tables(best),
    )


def _advice(team: Scenario, best: CapacityPlan, terms: Sequence[Term]) -> str:
    overflow = overflow_text(best)
    sellers = credit_sellers(best)
    rest = f", spend your credit at {sellers}" if sellers else ""  # it may be another than the cheapest seller
    if overflow:
        rest += f", and {'rent the rest' if best.steps or sellers else 'rent'} {overflow}"
    if best.signed_today:
        return f"If you do not buy servers, {strong(option_text(best))}{rest}."

    situation = best.trial.situation
    if not terms and any(rate.term_months for rate in situation.quotes if not rate.start_month):
        reason = requirement_text(team.requirements, "requirements.longest_term_months", team.currency)
    elif not terms:
        reason = "your price sheet has no reserved contract that can run the job"
    elif situation.demand.says_too_little:
        reason = "your history of demand is too short or too coarse to justify a long contract"
    elif best.later_steps:
        reason = f"we expect it to cost less to wait until {month_text(best.later_steps[0].signed_month)}"
    elif any(term.gpus_if_certain for term in terms):
        reason = "the risk is too high that reserved GPUs sit idle or that prices fall"
    else:
        reason = "no contract in your price sheet would save money"
    return f"{strong('Commit to nothing today')}{rest}: {reason}."


def _costs(team: Scenario, best: CapacityPlan, nothing_new: CapacityPlan) -> str:
    situation = best.trial.situation
    cost, otherwise = best.present_cost.mean, nothing_new.present_cost.mean
    held = ", including what you already have" if best.kept else ""
    period = f"over {count(situation.horizon, 'month')} in today's money{held}"
    if cost >= _WORTH_SAYING * otherwise or situation.can_wait:
        return f"Expect to pay {money(cost, team.currency)} {period}."
    expected = f"Expect to pay {money(cost, team.currency, beside=otherwise)} {period}"
    unsigned = money(otherwise, team.currency, beside=cost)
    if not best.signed_today:
        return f"{expected}, if you sign later once it pays; never signing costs {unsigned}."
    text = f"{expected}, against {unsigned} for signing nothing new"
    losing_share = float(np.mean(nothing_new.trial.costs < _WORTH_SAYING * best.trial.costs))
    if not losing_share:
        return f"{text}."
    return f"{text}, although signing nothing turns out cheaper in {percent(losing_share)} of our simulations."


def _opening(best: CapacityPlan, terms: Sequence[Term]) -> Opening:
    """The chapter's quote and demand, unless the calculator would then say otherwise, for want of what it lacks."""
    situation = best.trial.situation
    quote = quote_to_work(situation, terms)
    shares = situation.demand.shares
    gpus = situation.demand.levels * situation.uncertainty.likely_scale[0] / quote.speed
    is_busy = gpus > gpus @ shares + 1e-9  # the hours above the mean become the peak, and the others the usual demand
    base = float(np.average(gpus[~is_busy], weights=shares[~is_busy]))
    values = {
        "base": base,
        "peak": float(np.average(gpus[is_busy], weights=shares[is_busy])) if is_busy.any() else base,
        "at_peak": float(shares[is_busy].sum()),
        "node": quote.node_gpus,
        "contract": quote.price_per_gpu_hour * quote.node_gpus * HOURS_PER_MONTH,
        "term": quote.term_months or 0,
        "on_demand": situation.usual_on_demand.effective_per_gpu_hour * quote.speed,
        "rent_change": situation.uncertainty.ranges[RENTS].likely,
        "discount_rate": situation.discount_rate,
    }
    is_open_choice = terms and not situation.held and not situation.can_wait
    if is_open_choice and calculator.cheapest(values).gpus == best.committed_gpus:
        return Opening(calculator.EXPLORER, values)
    return calculator.EXPLORER.textbook
