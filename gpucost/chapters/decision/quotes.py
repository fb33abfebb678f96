"""What became of every quote and server that the team gave."""

from collections.abc import Collection
from dataclasses import dataclass

from gpucost._words import mode_text
from gpucost.capacity.budget import Cluster, yearly_budget
from gpucost.capacity.holdings import Source
from gpucost.capacity.owning import Server, quoted_servers
from gpucost.capacity.payments import payments_of
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import is_affordable
from gpucost.capacity.situation import Credit
from gpucost.chapters.project.sizing import Project
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.records.offers import Offer, provider_key
from gpucost.scenario import Scenario
from gpucost.training.bills import Price, offer_name, prices_of
from gpucost.training.job import is_allowed_gpu
from gpucost.training.machines import if_asked, machine_of
from gpucost.training.rates import Rate, gpu_speed, planned_months
from gpucost.training.requirements import ruled_out
from gpucost.training.sizes import Supply, bill_of
from gpucost.training.sizing import SizedPlan, cheapest, sizes_of

_MOST_SIZED = 24  # prices for which a project is sized one by one
_OVER_THE_CAP = "It would commit you to more than your signing budget"
_NO_SPEED = "Its GPU cannot run the work, or has no known speed"


@dataclass(frozen=True)
class Quote:
    name: str
    price: float  # of a GPU-hour, or of a server
    cost: float | None  # of a busy hour's work in the unit of demand, or of a project's run
    outcome: str
    is_used: bool = False


def _own_prices(team: Scenario) -> list[tuple[str, Offer, Price]]:
    listed = set(team.loaded.list_offers)
    found = []
    for offer in team.loaded.offers:
        for price in prices_of(offer) if offer not in listed else ():
            found.append(
                (f"{offer_name(offer)}, {mode_text(price.mode, price.term_months)} (line {offer.line})", offer, price)
            )
    return found


def of_a_fleet(team: Scenario, best: Trial, plan_b: Trial | None = None) -> list[Quote]:
    """`plan_b` is the other plan, where the memo finds two too close to call."""
    situation = best.situation
    rates = {(rate.offer, rate.mode, rate.term_months): rate for rate in situation.quotes}
    moves = _moved_by_credits(best)
    quotes = []
    for name, offer, price in _own_prices(team):
        rate = rates.get((offer, price.mode, planned_months(price.term_months)))
        cost = rate.effective_per_gpu_hour if rate else None
        use = (_signing_of(rate, best, plan_b) or _hourly_use_of(rate, best, moves)) if rate else ""
        outcome = use or _barred(team, offer, price) or _why_it_lost(team, best, offer, price, rate)
        quotes.append(Quote(name, price.per_gpu_hour, cost, outcome, bool(use)))
    quotes += [_of_a_server(server, best, plan_b) for server in situation.servers if not server.is_list_price]
    priced = {server.gpu for server in situation.servers if not server.is_list_price}
    return quotes + _unpriced_servers(team, _NO_SPEED, but_for=priced)


def _server_name(gpus: int | None, gpu: str) -> str:
    return f"A server of {gpus} {gpu}"


def _of_a_server(server: Server, best: Trial, plan_b: Trial | None) -> Quote:
    """Every server is priced in a cluster for the same work, since staff and storage are shared."""
    situation, limits = best.situation, best.situation.limits
    today = best.policy.today
    bought = sum(today[each] * each.node_gpus * each.speed for each in today if isinstance(each, Server))
    servers = max(round((bought or situation.demand.mean) / server.speed / server.node_gpus), 1)
    cluster = Cluster(situation, server, servers, 1)
    yearly_work = cluster.gpus * server.speed * HOURS_PER_YEAR * cluster.uptime
    cost = sum(yearly_budget(cluster).values()) / yearly_work
    lost = "Buying costs more, once idle time, delivery and resale are counted"
    if not limits.may_buy or not is_affordable(situation, server):
        lost = "Your requirements rule it out"
    elif any(isinstance(holding.source, Server) for holding in best.holdings):
        lost = "Another server does the same work for less"
    if server.gpu in situation.slow_ends and limits.may_buy:
        lost += f". We guess its speed at {server.speed:.2f}×, so give yours under demand.speeds"
    use = _signing_of(server, best, plan_b)
    return Quote(_server_name(server.node_gpus, server.gpu), server.price, cost, use or lost, bool(use))


def _unpriced_servers(team: Scenario, reason: str, but_for: Collection[str] = ()) -> list[Quote]:
    """The team's quotes for servers that no plan could use. Those of the GPUs in `but_for` are left out."""
    return [
        Quote(_server_name(quote.gpus_per_server, quote.gpu), quote.server_price, None, reason)
        for quote in quoted_servers(team)
        if quote.gpu not in but_for
    ]


def _signing_of(source: Source, best: Trial, plan_b: Trial | None) -> str:
    action = "Buy it today" if isinstance(source, Server) else "Sign it today"
    in_plan_a = source in best.policy.today
    if plan_b and in_plan_a != (source in plan_b.policy.today):
        return f"{action} if you take plan {'A' if in_plan_a else 'B'}"
    if in_plan_a:
        return action
    if any(holding.source == source for holding in best.holdings):
        return "Likely to be signed later"
    return ""


def _hourly_use_of(rate: Rate, best: Trial, moves: dict[Rate, Rate]) -> str:
    if rate in moves.values():
        return "Rent it by the hour while your credit lasts"
    if rate in moves:
        return "Rent it by the hour for any work that your credit does not pay for"
    return "Rent it by the hour" if rate in best.rented_from else ""


def _moved_by_credits(best: Trial) -> dict[Rate, Rate]:
    """For each offer whose work goes to another seller while a credit lasts there: the offer that takes it."""
    moves: dict[Rate, Rate] = {}
    for credit, spent in zip(best.situation.credits, best.ledger.credits_spent, strict=True):
        if spent.sum() > _owed_on_contracts(best, credit) + 1:
            uses = best.situation.credit_uses(credit)
            moves |= {usual: theirs for usual, theirs in uses if usual != theirs and usual in best.rented_from}
    return moves


def _owed_on_contracts(best: Trial, credit: Credit) -> float:
    """At its seller before it expires, which it pays first."""
    situation, owed = best.situation, 0.0
    for holding in (*situation.held, *best.holdings):
        source = holding.source
        if not isinstance(source, Server) and provider_key(source.provider or "") == provider_key(credit.provider):
            (amounts,) = payments_of(situation, holding, situation.uncertainty.likely).values()
            owed += float(amounts[0, : credit.months_left + 1].sum())
    return owed


def _barred(team: Scenario, offer: Offer, price: Price) -> str:
    if team.requirements.data_stays_on_site or ruled_out(team.requirements, price.mode, price.term_months):
        return "Your requirements rule it out"
    if not is_allowed_gpu(team.job, offer.gpu):
        return "Its GPU is not in job.allowed_gpus"
    if offer.max_gpus is not None and offer.max_gpus < offer.gpus:
        return "Less than one whole node is available"
    return ""


def _why_it_lost(team: Scenario, best: Trial, offer: Offer, price: Price, rate: Rate | None) -> str:
    if gpu_speed(team, offer.gpu) is None:
        return _NO_SPEED
    if price.term_months and not planned_months(price.term_months):
        return "Its term is under four weeks, too short for ongoing work"
    if rate is None and not machine_of(team, offer).is_cluster:
        return "Its nodes are small, and the quote names no network"
    if rate is None:
        return "It cannot finish the work, or the same seller has it cheaper"
    if rate.start_month >= best.situation.horizon:
        return "It starts after the months that we plan"
    highest = best.situation.demand.peak * best.situation.uncertainty.likely_scale.max()
    if rate.min_gpus > rate.node_gpus and rate.min_gpus * rate.speed > highest:
        return "Its minimum is more than you need"
    if rate.owed_for(max(rate.min_gpus, rate.node_gpus)) > best.situation.limits.signing_budget:
        return _OVER_THE_CAP
    if rate.mode == "spot" and not best.situation.spot_fraction:
        return "Your work cannot run on spot"
    if rate in best.situation.queue:
        return "Rent it by the hour only if demand is higher than expected"
    used = [source for source in (*best.policy.today, *best.rented_from) if isinstance(source, Rate)]
    if any(
        other.effective_per_gpu_hour <= rate.effective_per_gpu_hour and other.mode in (rate.mode, "on_demand")
        for other in used
    ):
        return "Another quote is at least as cheap for the same work"
    if any(other.term_months == rate.term_months and other.prepaid_fraction < rate.prepaid_fraction for other in used):
        return "Paying in advance costs you more than its lower price saves"
    if rate.term_months:
        return "You would pay for too many idle hours, or be locked in to today's price"
    return "The plan does not need it, or its minimum is too large"


def _would_do_without_the_cap(team: Scenario, supplies: list[Supply]) -> bool:
    if team.requirements.signing_budget is None:
        return False
    return cheapest(team.replace({"requirements.signing_budget": None}), supplies) is not None


def of_a_project(found: Project, chosen: SizedPlan | None) -> list[Quote]:
    """What is chosen is the project's own plan, or a contract that carries later runs too."""
    team = found.team
    prices = _own_prices(team)
    quotes = []
    for name, offer, price in prices:
        supplies = [supply for supply in found.supplies if (supply.offer, supply.price) == (offer, price)]
        if chosen and (chosen.size.supply.offer, chosen.size.supply.price) == (offer, price):
            quotes.append(Quote(name, price.per_gpu_hour, chosen.plan.cost.mean, "Rent it", is_used=True))
            continue
        outcome = "It costs more for the run"
        sized = cheapest(team, supplies) if supplies and len(prices) <= _MOST_SIZED else None
        if not supplies:
            outcome = "It cannot run this job on time, or the same seller has it cheaper"
        elif len(prices) > _MOST_SIZED:
            outcome = "It costs more for the run, or misses the deadline"
        elif sized is None and price.term_months and _would_do_without_the_cap(team, supplies):
            outcome = _OVER_THE_CAP
        elif sized is None and all(supply.deadline_hours <= 0 for supply in supplies):
            outcome = "It starts too late for this run"
        elif sized is None and not any(bill_of(team, size) for size in sizes_of(team, supplies)):
            outcome = "The job does not fit on its machines"
        elif sized is None:
            sized = cheapest(team, supplies, any_budget=True) if team.job.budget else None
            outcome = "It is too likely to go over your budget" if sized else "It cannot meet the deadline"
        elif chosen and sized.plan.cost.mean < chosen.plan.cost.mean:
            outcome = "It is cheaper on average, but its speed or cost is too uncertain"
            if sized.plan.credit.mean > chosen.plan.credit.mean and sized.plan.cost.p90 < chosen.plan.cost.p90:
                outcome = "It takes a little less cash, but uses up more of your credit"
            if team.job.value_of_a_day and sized.plan.hours.mean > chosen.plan.hours.mean:
                outcome = "It is cheaper, but slower by more than it saves"
            if sized.size.supply.start_month > chosen.size.supply.start_month:
                outcome = "It starts later, and may save too little to be worth the wait"
            if chosen is not found.nearest:
                outcome = "It is cheaper for one run, but the contract carries later runs too"
        if if_asked(team, offer):
            outcome += ", if its network is an ordinary one. Ask, since the quote names none"
        cost = sized.plan.cost.mean if sized else None
        quotes.append(Quote(name, price.per_gpu_hour, cost, _barred(team, offer, price) or outcome))
    return quotes + _unpriced_servers(team, "Buying is considered for ongoing demand, and not for a run")
