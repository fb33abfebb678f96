"""Should you buy the GPUs?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucost._html import strong
from gpucost._notes import Note
from gpucost._words import count, listed, money, percent
from gpucost.capacity import budget as budgets
from gpucost.capacity.budget import BreakEven, Cluster, Wait
from gpucost.capacity.deciding import deciding_defaults
from gpucost.capacity.flip_search import Flip, flips
from gpucost.capacity.futures import POWER, RENTS, RESALE
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.ledger import WAITING, Ledger, ledger
from gpucost.capacity.notes import plan_notes, sources_used
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close, win_shares
from gpucost.capacity.rivals import Contest, contest, is_allowed, is_open
from gpucost.capacity.words import month_text, option_text, server_price_text, step_text, waiting_text
from gpucost.capacity.worth_asking import ServerToQuote, server_to_quote
from gpucost.chapters.result import Inputs, Result, plan_tables
from gpucost.explorers import Opening
from gpucost.explorers import on_prem as calculator
from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas._checks import Floats, ceil
from gpucost.formulas.ownership import resale_fraction_at_age
from gpucost.scenario import Scenario
from gpucost.training.job import dataset_notes
from gpucost.training.requirements import requirement_text

_OF_SERVERS = ("quotes", "gpu", "servers", "server_price", "site", "life_months", "resale_fraction", "staff_per_year")
_OF_MONEY = ("rental_change_per_year", "discount_rate", "horizon_months", "after_horizon")
INPUTS = Inputs(
    [
        *(f"owned.{key}" for key in _OF_SERVERS),
        "holdings",
        "demand.growth_per_year",
        *(f"money.{key}" for key in _OF_MONEY),
    ],
    ["owned", "demand", "money", "locality.data_on_site", "requirements"],
)
BUDGET_LINES = {
    "servers": "Servers, less resale",
    "network": "Network",
    "nvme": "NVMe storage",
    "cooling": "Cooling",
    "staff": "Staff",
    "power": "Power",
    "colocation": "Colocation",
    "support": "Support and spares",
    "financing": "Financing",
}


@dataclass(frozen=True)
class Plans:
    options: tuple[CapacityPlan, ...]  # those that could be advised, the cheapest first
    owning: CapacityPlan  # the best that buys today, and the best that never does; either may be ruled out
    renting: CapacityPlan
    too_close_to_call: bool

    @property
    def buy(self) -> bool:
        return self.owning is self.options[0]

    @property
    def rival(self) -> CapacityPlan:
        return self.renting if self.buy else self.owning


@dataclass(frozen=True)
class Trend:
    """Present costs in the future in which rents change by this much a year."""

    rental_change_per_year: float
    renting: float
    outright: float
    financed: float
    payback_month: int | None  # bought outright and before any resale


def calc(team: Scenario) -> Result:
    situation = situation_of(team)
    plans = compare(contest(situation))
    cluster = budgets.owned_cluster(situation)
    return verdict(
        team,
        plans=plans,
        cluster=cluster,
        budget=budgets.yearly_budget(cluster),
        break_evens=budgets.break_evens(cluster),
        trends=trends(plans, rental_changes=[-0.2, 0.0, 0.1]),
        flips=flips(situation),
        wait=budgets.waiting(situation),
    )


def compare(found: Contest) -> Plans:
    """The plans that the search found, each with its odds against the others."""
    trials = found.trials
    best = trials[0]
    buy = best is found.owning
    rival = found.renting if buy else found.owning
    too_close = is_open(rival, best.situation) and is_close(best, rival)
    if too_close and not any(math.isclose(trial.mean, rival.mean) for trial in trials):
        # It resembles another plan, but without it the odds would show a clear win beside a close call.
        trials = (best, *sorted((*trials[1:], rival), key=lambda trial: trial.mean))
    options = tuple(described(trial, trials) for trial in trials)
    owning = options[0] if buy else described(found.owning, trials, allowed=is_open(found.owning, best.situation))
    renting = described(found.renting, trials, allowed=is_open(found.renting, best.situation))
    return Plans(options, owning, renting, too_close)


def cost_per_useful_hour(team: Scenario, cluster: Cluster, budget: dict[str, float]) -> float:
    """Of a GPU-hour that is left after idle time, starts, checkpoints, failures and waits."""
    hours = cluster.gpus * HOURS_PER_YEAR * budgets.useful_fraction(team, cluster)
    return sum(budget.values()) / hours if hours > 1e-6 else math.inf


def cash_by_month(plans: Plans, rental_change: float | None = None) -> dict[str, Floats]:
    """What is paid in each month, when buying outright, buying with a loan, and renting."""
    return {way: book.cash[0] for way, book in _ledgers(plans, rental_change).items()}


def _ledgers(plans: Plans, rental_change: float | None) -> dict[str, Ledger]:
    """The loan is the team's own, or else one for the whole price."""
    borrowed = plans.owning.trial.situation.site.terms.loan_fraction or 1
    ways = {"outright": (plans.owning, 0), "financed": (plans.owning, borrowed), "renting": (plans.renting, 0)}
    books = {}
    for way, (plan, loan_fraction) in ways.items():
        situation = plan.trial.situation
        terms = situation.site.terms.model_copy(update={"loan_fraction": loan_fraction})
        situation = replace(situation, site=replace(situation.site, terms=terms))
        future = situation.uncertainty.likely
        if rental_change is not None:
            future = situation.uncertainty.at({RENTS: rental_change})
        books[way] = ledger(situation, plan.trial.policy.holdings(situation, future), future)
    return books


def trends(plans: Plans, *, rental_changes: Sequence[float]) -> list[Trend]:
    """Buying against renting, for each of some yearly changes in rents."""
    rows = []
    for change in rental_changes:
        books = _ledgers(plans, change)
        owning = sum(amounts[0] for name, amounts in books["outright"].payments.items() if name != "resale")
        renting = sum(amounts[0] for name, amounts in books["renting"].payments.items() if name != WAITING)
        months_behind = np.flatnonzero(np.cumsum(owning) > np.cumsum(renting))
        payback = int(months_behind[-1]) + 1 if months_behind.size else 0
        is_in_time = payback <= plans.owning.trial.situation.horizon
        costs = {way: float(book.present_cost[0]) for way, book in books.items()}
        rows.append(Trend(rental_change_per_year=change, **costs, payback_month=payback if is_in_time else None))
    return rows


def sizes(plans: Plans, cluster: Cluster) -> list[dict[str, float]]:
    """The plan that buys, with other numbers of its server today. Its contracts stay, and its reviews follow."""
    owning = plans.owning.trial
    policy = owning.policy
    place = [item.source for item in policy.menu.items].index(cluster.server)
    counts = {max(round(cluster.servers * share), 1) for share in (0.5, 1, 1.5, 2)} | {0, cluster.servers + 1}
    rows = []
    for servers in sorted(counts):
        nodes = list(policy.choice.nodes)
        nodes[place] = servers
        choice = policy.choice._replace(nodes=tuple(nodes))
        trial = owning
        if choice != policy.choice:
            trial = Trial(owning.situation, replace(policy, choice=choice, fixed=None))
        allowed = is_allowed(trial, plans.options[0].trial.situation)
        rows.append({"servers": servers, "mean_cost": trial.mean, "allowed": allowed})
    return rows


def clusters_for_the_same_work(cluster: Cluster) -> list[Cluster]:
    """Enough of each server to stand in for the cluster, though not for capacity that no peak would use."""
    situation = cluster.situation
    capacity = cluster.gpus * cluster.server.speed
    peak = situation.demand.peak * situation.uncertainty.likely_scale.max()
    needed = min(capacity, peak / cluster.uptime)
    clusters = []
    for server in situation.servers:
        each = server.node_gpus * server.speed
        servers = cluster.servers if server == cluster.server else max(int(ceil(np.asarray(needed / each))), 1)
        clusters.append(Cluster(situation, server, servers, capacity * cluster.allocated_fraction / (servers * each)))
    return clusters


def lowest_h100_rent(team: Scenario) -> float:
    """The lowest list price of an hour of eight H100s on demand."""
    servers = [offer for offer in team.loaded.list_offers if (offer.gpu, offer.gpus) == ("H100 SXM", 8)]
    return 8 * min(offer.on_demand_per_gpu_hour for offer in servers if offer.on_demand_per_gpu_hour)


def wait_text(wait: Wait | None, currency: str) -> str:
    if wait is None:
        return "You cannot wait that long: you plan too few months ahead, or your work could not run meanwhile."
    if abs(wait.extra_cost) < 1:
        return "Waiting costs the same as the recommended plan, so nothing is lost by it."
    effect = "costs" if wait.extra_cost > 0 else "saves"
    return f"On average, waiting {strong(f'{effect} {money(abs(wait.extra_cost), currency)}')}."


def verdict(
    team: Scenario,
    *,
    plans: Plans,
    cluster: Cluster,
    budget: dict[str, float],
    break_evens: Sequence[BreakEven],
    trends: Sequence[Trend],
    flips: Sequence[Flip],
    wait: Wait | None,
) -> Result:
    best = plans.options[0]
    situation = best.trial.situation
    quote = server_to_quote(situation)
    cost = money(best.present_cost.mean, team.currency, beside=plans.rival.present_cost.mean)
    months = count(situation.horizon, "month")
    reason = "" if plans.rival.allowed else f", since {obstacle(team, plans)}"
    sentences = [
        f"{strong(_lead(plans, quote))}{reason}: the best plan is to {option_text(best)}, for an expected {cost} over "
        f"{months} in today's money.",
        waiting_text(best),
    ]
    if cluster.server.is_example:
        sentences.append(
            f"We have no list price for one either, so the working below is only an example, on a server of "
            f"{cluster.server.node_gpus} {cluster.server.gpu}: set owned.server_price to have buying considered."
        )
    elif situation.servers_on_offer or not situation.limits.may_buy:
        sentences.append(_rival_text(plans, team.currency))
    else:
        sentences.append(server_price_text(quote, team.currency))
    on_demand = _against(situation.usual_on_demand.provider, situation.usual_on_demand.mode, break_evens)
    notes = [*_later_purchase(best), *plan_notes(team, best.trial), *deciding_defaults(situation), *dataset_notes(team)]
    return Result(
        team=team,
        figures={
            "buy": plans.buy,
            "too_close_to_call": plans.too_close_to_call,
            "gpu": cluster.server.gpu,
            "servers": cluster.servers,
            "budget_per_year": budget,
            "allocated_fraction": cluster.allocated_fraction,
            "cost_per_useful_gpu_hour": cost_per_useful_hour(team, cluster, budget),
            "break_evens": break_evens,
            "trends": trends,
            "options": plans.options,
            "flips": flips,
            "wait": wait,
            "server_to_quote": quote,
        },
        sentences=sentences,
        notes=[*notes, *_server_notes(team, best, cluster)],
        inputs=INPUTS,
        opening=_opening(plans, cluster, budget, on_demand, break_evens),
        more_tables=lambda: plan_tables(best),
    )


def _lead(plans: Plans, quote: ServerToQuote | None) -> str:
    if plans.too_close_to_call:
        return "Too close to call"
    if plans.buy:
        return "Buy"
    buys_later = any(step.action == "buy" for step in plans.options[0].later_steps)
    if buys_later or (quote and quote.wins_below_price > quote.list_price):
        return "Do not buy yet"
    return "Do not buy"


def obstacle(team: Scenario, plans: Plans) -> str:
    """Why the best plan of the other kind is not open to the team."""
    situation = plans.options[0].trial.situation
    ban = "requirements.data_stays_on_site" if plans.buy else "requirements.no_purchase"
    if team.value(ban):
        return requirement_text(team.requirements, ban, team.currency)
    if not plans.buy and not situation.servers_on_offer:
        return "nobody has quoted you a server for this work"
    if not plans.rival.trial.serves_enough:
        return f"{percent(plans.rival.unserved_fraction)} of the work would otherwise wait for a GPU"
    if not plans.buy and situation.demand.says_too_little:
        return "your history of demand is too short or too coarse to justify a purchase"
    return requirement_text(
        team.requirements,
        "requirements.longest_term_months" if plans.buy else "requirements.purchase_budget",
        team.currency,
    )


def _later_purchase(best: CapacityPlan) -> list[Note]:
    purchases = [step for step in best.later_steps if step.action == "buy"]
    if not purchases:
        return []
    month = purchases[0].month
    first = listed(step_text(step) for step in purchases if step.month == month)
    return [Note(f"If things go as expected you would {first} in {month_text(month)}, but decide that then.")]


def _rival_text(plans: Plans, currency: str) -> str:
    best, rival = plans.options[0], plans.rival
    kind = "Never buying" if plans.buy else "Buying today"
    cost = money(rival.present_cost.mean, currency, beside=best.present_cost.mean)
    if not rival.allowed:
        return f"{kind} would cost {cost} if it were allowed."
    if len(best.trial.costs) == 1:
        return f"{kind} would cost {cost}."
    if best.trial.situation.minimises_p90:
        ours = money(best.present_cost.p90, currency)
        theirs = money(rival.present_cost.p90, currency, beside=best.present_cost.p90)
        return f"{kind} would cost {cost} on average, and {theirs} against {ours} in the bad case that you plan for."
    share = percent(win_shares([best.trial, rival.trial])[1])
    return f"{kind} would cost {cost}, and turns out cheaper in {share} of our simulations."


def _against(provider: str, mode: str, break_evens: Sequence[BreakEven]) -> BreakEven:
    return next((even for even in break_evens if (even.provider, even.mode) == (provider, mode)), break_evens[-1])


def _server_notes(team: Scenario, best: CapacityPlan, cluster: Cluster) -> list[Note]:
    server = cluster.server
    notes = []
    if server.is_list_price and server not in sources_used(best.trial):
        notes.append(Note(f"The {server.gpu} server on this page has an old list price. Get a quote."))
    bought_gpus = best.owned_gpus * max(server.speed, 1)  # faster GPUs count for more
    if 0 < bought_gpus < team.job.gpus and team.given("job.gpus"):
        needs = count(team.job.gpus, "GPU")
        notes.append(Note(f"Your job needs {needs}, more than you would buy, so it would have to run elsewhere."))
    return notes


def _opening(
    plans: Plans, cluster: Cluster, budget: dict[str, float], on_demand: BreakEven, break_evens: Sequence[BreakEven]
) -> Opening:
    """The chapter's cluster, unless the calculator would then say otherwise, for want of something that it lacks."""
    situation, server = cluster.situation, cluster.server
    site, likely = situation.site, {key: ends.likely for key, ends in situation.uncertainty.ranges.items()}
    months = cluster.life_months if situation.continues else min(cluster.life_months, situation.horizon)
    resale = resale_fraction_at_age(age_months=months, life_months=cluster.life_months, final_fraction=likely[RESALE])
    contracts = [even.rent_per_gpu_hour for even in break_evens if even.rate in situation.contracts]
    contract = min(contracts, default=on_demand.rent_per_gpu_hour)
    values = {
        "server_price": server.price,
        "servers": cluster.servers,
        "gpus_per_server": server.node_gpus,
        "rent": on_demand.rent_per_gpu_hour,
        "contract": contract * server.node_gpus * HOURS_PER_MONTH,
        "rent_change": likely[RENTS],
        "used": cluster.allocated_fraction,
        "life_months": months,
        "resale": float(resale),
        "discount_rate": situation.discount_rate,
        "support": site.terms.support_fraction,
        "fittings": sum(budgets.purchase_of(cluster).values()) - cluster.servers * server.price,
        "staff": budget["staff"],
        "space": site.space_per_kw_month * server.max_kw,
        "draw_kw": cluster.mean_kw / cluster.servers,
        "tariff": 0 if site.is_all_in else likely[POWER],
        "pue": site.pue,
    }
    is_within_reach = cluster.allocated_fraction > 0 and not site.terms.loan_fraction
    if is_within_reach and calculator.buying_wins(**values) == plans.buy:
        return Opening(calculator.EXPLORER, values)
    return calculator.EXPLORER.textbook
