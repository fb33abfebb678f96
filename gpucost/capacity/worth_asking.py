"""What the team could win by settling a doubt for which the plan took the safe value."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gpucost._notes import NextStep
from gpucost._search import crossing
from gpucost._words import count, listed, money
from gpucost.capacity.flip_search import Flip
from gpucost.capacity.futures import SPEEDS
from gpucost.capacity.holdings import Kept, Source
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import best_trial, buys_today, contest, server_to_price
from gpucost.capacity.search import best_policy
from gpucost.capacity.sensitivity import with_faster_offers
from gpucost.capacity.situation import Situation, once
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario
from gpucost.training.pace import TOLERATED
from gpucost.training.rates import ORDINARY_NETWORK, Rate, rate_table

_WORTH_ASKING = 0.01  # of the plan's cost
_SLOWEST_SEARCHED = 0.5  # of a GPU's estimated speed
_SPEED_TOLERANCE = 0.1  # of the distance from that speed
_SERVER_PRICES = (0.05, 20)  # times the list price, between which a winning one is looked for
_PRICE_TOLERANCE = 0.02


@dataclass(frozen=True, kw_only=True)
class GpuTrial:
    """A GPU that would save money if it ran at its estimated speed, and not at the slow end of its range."""

    gpu: str
    estimated_speed: float  # in the unit of demand, as the next is
    wins_above_speed: float
    wins_above_tokens_per_s_per_gpu: float
    saving: float  # in present cost, if it is as fast as estimated
    wins_at_any_speed: bool = False  # that was tried; `wins_above_speed` is then only the lowest of them

    def refined_by(self, flips: Iterable[Flip]) -> "GpuTrial":
        """A flip may have found the same speed more exactly. The memo must not give two figures for it."""
        for flip in flips:
            ratio = flip.value / self.wins_above_speed
            if flip.key == SPEEDS + self.gpu and abs(ratio - 1) < _SPEED_TOLERANCE:
                tokens_per_s = ratio * self.wins_above_tokens_per_s_per_gpu
                return replace(self, wins_above_speed=flip.value, wins_above_tokens_per_s_per_gpu=tokens_per_s)
        return self


@dataclass(frozen=True, kw_only=True)
class ServerToQuote:
    """For a team that named no server: the price below which the advice would be to buy one today."""

    gpu: str
    gpus_per_server: int
    wins_below_price: float
    list_price: float


def _saving(best: Trial, hoped: Trial) -> float:
    """Nothing, if it is too little to ask for."""
    saving = best.mean - hoped.mean
    return saving if saving > _WORTH_ASKING * best.mean else 0


def _relied_on(trial: Trial) -> dict[Source, float]:
    """What a plan signs or rents in the likely future, with its share of the work, the largest first."""
    all_work = float(trial.ledger.work["scale"].sum()) * trial.situation.demand.mean
    shares = dict(trial.work_by_source)
    for rate, gpu_months in trial.rented_from.items():
        shares[rate] = gpu_months / all_work
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


@once
def gpu_trial(situation: Situation) -> GpuTrial | None:
    """The GPU whose speed is most worth measuring, if any is."""
    best = contest(situation).trials[0]
    offered: list[Source] = [*situation.rates, *(situation.servers if situation.can_buy else ())]
    estimated = sorted({source.gpu for source in offered if source.gpu in situation.slow_ends})
    if not estimated:
        return None
    hopeful = situation
    for gpu in estimated:
        hopeful = with_faster_offers(hopeful, gpu, 1 / situation.slow_ends[gpu])
    winners = [source.gpu for source in _relied_on(best_trial(hopeful)) if source.gpu in estimated]
    if not winners:
        return None
    gpu = winners[0]

    def measured_at(share_of_estimate: float) -> Trial:
        return best_trial(with_faster_offers(situation, gpu, share_of_estimate / situation.slow_ends[gpu]))

    def work_of_it(trial: Trial) -> float:
        return sum(share for source, share in _relied_on(trial).items() if source.gpu == gpu)

    as_estimated = measured_at(1)
    saving = _saving(best, as_estimated)
    if not saving:
        return None

    def wins_at(share_of_estimate: float) -> bool:
        """An unused GPU wins once it saves money. One that already fills a few months must take over much more."""
        trial = measured_at(share_of_estimate)
        if not work_of_it(best) and _saving(best, trial):
            return True
        return work_of_it(trial) > work_of_it(as_estimated) / 2

    bracket = crossing(wins_at, 1, _SLOWEST_SEARCHED, _SPEED_TOLERANCE)
    estimate = situation.speeds[gpu]
    winning_speed = estimate * (bracket[0] if bracket else _SLOWEST_SEARCHED)
    return GpuTrial(
        gpu=gpu,
        estimated_speed=estimate,
        wins_above_speed=winning_speed,
        wins_above_tokens_per_s_per_gpu=winning_speed * situation.unit_tokens_per_s,
        saving=saving,
        wins_at_any_speed=bracket is None,
    )


@once
def server_to_quote(situation: Situation) -> ServerToQuote | None:
    """For a team that named no server and may buy one: the price at which it should, if there is one."""
    if situation.servers_on_offer or situation.servers[0].is_example or not situation.limits.may_buy:
        return None
    server = server_to_price(situation)
    # Servers that came before any quote starts would win at any price, since only they could serve those months.
    delivery = max(situation.site.terms.delivery_months, situation.first_served_month)
    site = replace(situation.site, terms=situation.site.terms.model_copy(update={"delivery_months": delivery}))

    def wins_at(price: float) -> bool:
        quoted = replace(situation, servers=(replace(server, price=price),), servers_on_offer=True, site=site)
        return buys_today(best_policy(quoted))

    lowest, highest = (times * server.price for times in _SERVER_PRICES)
    if not wins_at(lowest):
        return None
    bracket = crossing(wins_at, lowest, highest, _PRICE_TOLERANCE)
    return ServerToQuote(
        gpu=server.gpu,
        gpus_per_server=server.node_gpus,
        wins_below_price=bracket[0] if bracket else highest,
        list_price=server.price,
    )


def questions(scenario: Scenario, best: Trial) -> list[NextStep]:
    """About machines that their quotes do not describe, and old servers, each with what it could be worth."""
    about_quotes = [*_about_networks(scenario, best), *_about_the_size_of_jobs(scenario, best)]
    return about_quotes + _about_old_servers(scenario, best)


def _about_old_servers(scenario: Scenario, best: Trial) -> list[NextStep]:
    """A plan keeps all that is held, since what is still paid for a server may be a loan that cannot be stopped."""
    situation = best.situation
    cheapest = min(rate.effective_per_gpu_hour for rate in situation.rates) * HOURS_PER_MONTH
    steps = []
    for holding in situation.held:
        kept = holding.source
        if isinstance(kept, Kept) and kept.is_owned and kept.cost_per_gpu_month > cheapest * kept.speed:
            others = tuple(other for other in situation.held if other is not holding)
            without = best_trial(replace(situation, held=others))
            if without.shortfall <= best.shortfall and (saving := _saving(best, without)):
                text = f"Consider retiring your {holding.gpus:,g} {kept.gpu} now."
                worth = money(saving, scenario.currency)
                steps.append(NextStep(f"{text} If that ends their monthly cost, you save {worth}."))
    return steps


def _about_networks(scenario: Scenario, best: Trial) -> list[NextStep]:
    situation = best.situation
    doubted = [rate for rate in situation.rates if rate.assumes == ORDINARY_NETWORK]
    if not doubted:
        return []
    as_if_fast = [rate.repriced(speed_factor=1 / rate.fabric_share) for rate in doubted]
    others = [rate for rate in situation.rates if rate.assumes != ORDINARY_NETWORK]
    hoped = best_trial(replace(situation, rates=(*others, *as_if_fast)))
    used = [source for source in _relied_on(hoped) if isinstance(source, Rate)]
    sellers = dict.fromkeys(rate.provider for rate in used if rate.assumes == ORDINARY_NETWORK)
    saving = _saving(best, hoped)
    if not (sellers and saving):
        return []
    text = (
        f"Ask {listed(sellers)} what network joins the machines. No quote says, so we assume an ordinary one. "
        f"If it is InfiniBand or as fast, you save {money(saving, scenario.currency)}."
    )
    return [NextStep(text)]


def _about_the_size_of_jobs(scenario: Scenario, best: Trial) -> list[NextStep]:
    situation = best.situation
    if scenario.given("job.gpus") or not situation.demand_is_given:
        return []
    on_offer = set()  # at full speed, or with a question about the network already
    for rate in situation.rates:
        if rate.fabric_share >= 1 - TOLERATED or rate.assumes == ORDINARY_NETWORK:
            on_offer.add(rate.offer)
    small = [rate for rate in rate_table(scenario, 1) if rate.offer not in on_offer]
    if not small:
        return []
    hoped = best_trial(replace(situation, rates=(*situation.rates, *small)))
    used = [source for source in _relied_on(hoped) if isinstance(source, Rate) and source.offer not in on_offer]
    saving = _saving(best, hoped)
    if not (used and saving):
        return []
    size = count(min(rate.node_gpus for rate in used), "GPU")
    text = (
        f"Describe your largest job, with job.model and job.gpus. If it needs no more than {size}, the machines "
        f"at {listed(dict.fromkeys(rate.provider for rate in used))} save {money(saving, scenario.currency)}."
    )
    return [NextStep(text)]
