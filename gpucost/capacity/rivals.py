"""The best plan, and the best of each other kind to set against it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucost._words import percent
from gpucost.capacity.holdings import Holding, Source
from gpucost.capacity.ledger import WAITING
from gpucost.capacity.menu import is_premature, leading_servers, start_of, unbeaten, without_dust
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import held_capacity
from gpucost.capacity.plans import LEVEL_WITHIN, Trial
from gpucost.capacity.search import Policy, allowed_sources, as_written, best_among, best_policy
from gpucost.capacity.situation import Situation, once
from gpucost.errors import InputError
from gpucost.training.rates import Rate


@dataclass(frozen=True)
class Contest:
    trials: tuple[Trial, ...]  # allowed plans that really differ, the cheapest first
    owning: Trial  # the best that buys today, and the best that never does; either may be ruled out
    renting: Trial


def best_trial(situation: Situation, sources: Sequence[Source] | None = None) -> Trial:
    """Among `sources`, or all that are allowed."""

    def searched(sought: Situation) -> Trial:
        return Trial(situation, best_policy(sought) if sources is None else best_among(sought, sources))

    found = searched(situation)
    if not situation.minimises_p90:
        return found
    # The search sees only a few futures, so the plan that is best on average may still have the lower P90.
    usual = searched(replace(situation, minimises_p90=False))
    return min(usual, found, key=lambda trial: (trial.shortfall, without_dust(trial.score)))


def own_trial(situation: Situation, written: tuple[Holding, ...]) -> Trial:
    """A plan of the team's own takes the place of today's choice, and has the same later reviews as any other."""
    return best_trial(replace(situation, written=written))


def built_on(situation: Situation, source: Source, others: Sequence[Source]) -> Trial:
    """The best plan that meets half the open demand from one source. A plan that loses would shrink to a token."""
    likely = situation.uncertainty.likely
    month = min(start_of(situation, source, 0), situation.horizon - 1)
    held = held_capacity(situation, likely)
    unmet = situation.demand.above(held, situation.uncertainty.likely_scale[None, :])[0, month]
    gpus = max(unmet / 2 / source.speed, source.min_gpus)
    nodes = max(int(np.ceil(gpus / source.node_gpus - 1e-12)), 1)
    return Trial(situation, best_among(situation, [source, *others], at_least={source: nodes}))


def different(trials: Iterable[Trial]) -> tuple[Trial, ...]:
    """The cheapest of each main order and shape, cheapest first, of those that serve as well as any."""
    ranked = sorted(trials, key=lambda trial: without_dust(trial.score))
    least_shortfall = min(trial.shortfall for trial in ranked)
    kept: dict[object, Trial] = {}
    for trial in ranked:
        if trial.shortfall == least_shortfall:
            kept.setdefault((trial.policy.main_source, trial.shape), trial)
    return tuple(kept.values())


def _is_a_rival(situation: Situation, source: Source, backbone: Source) -> bool:
    """The same contract from another seller is one only if their prices are level, or there is no other way to rent."""
    if source == backbone:
        return False
    if not (isinstance(source, Rate) and isinstance(backbone, Rate) and situation.hourly):
        return True
    if (source.gpu, source.prepaid_fraction) != (backbone.gpu, backbone.prepaid_fraction):
        return True
    return source in unbeaten(situation, [backbone.repriced(price_factor=1 + LEVEL_WITHIN), source])


def _without_backbone(best: Trial) -> list[Trial]:
    """One that signs something else today is free to add the best plan's main source later, as a team would be."""
    situation, backbone = best.situation, best.backbone
    if backbone is None:
        return []
    others = [source for source in allowed_sources(situation) if _is_a_rival(situation, source, backbone)]
    if not others:
        return []
    rival = best_trial(situation, others)
    if rival.policy.main_source in (None, best.policy.main_source):
        return [rival]
    nothing_more_today = replace(situation, written=())
    freed = Trial(situation, best_among(nothing_more_today, allowed_sources(situation), at_least=rival.policy.today))
    return [min(freed, rival, key=lambda trial: (trial.shortfall, without_dust(trial.score)))]


def _committing(situation: Situation, so_far: list[Trial]) -> list[Trial]:
    """Plans built on the cheapest contract and on the shortest, if none of those so far is built on any."""
    starts_in_time = [rate for rate in situation.contracts if rate.start_month < situation.horizon]
    if not starts_in_time or any(trial.backbone in situation.contracts for trial in so_far):
        return []

    def dearness(rate: Rate) -> float:
        """Months owed beyond the horizon make a term dearer."""
        return rate.effective_per_gpu_hour * max(rate.term_months or 0, situation.horizon)

    cheapest = min(starts_in_time, key=dearness)
    shortest = min(starts_in_time, key=lambda rate: (rate.term_months, dearness(rate)))
    return [built_on(situation, rate, []) for rate in dict.fromkeys([cheapest, shortest])]


def renting_plans(situation: Situation) -> tuple[Trial, ...]:
    """For a `renting_situation`: the plans that really differ, the cheapest first, however much work must wait."""
    return contest_in(situation).trials


def server_to_price(situation: Situation) -> Server:
    """The one that a purchase would rest on. Of servers that nobody quoted, that of the team's own GPU is safest."""
    servers = [server for server in situation.servers if is_affordable(situation, server)] or list(situation.servers)
    if not situation.servers_on_offer:
        servers = [server for server in servers if server.gpu == situation.unit_gpu] or servers
    without_a_budget = replace(situation, limits=replace(situation.limits, purchase_budget=np.inf))
    return leading_servers(without_a_budget, servers)[0]


def _owning(situation: Situation) -> Trial:
    """The best plan built on a purchase today, even if that loses, is ruled out or is not on offer."""
    server = server_to_price(situation)
    limits = replace(situation.limits, may_buy=True)
    if not is_affordable(situation, server):
        limits = replace(limits, purchase_budget=np.inf, signing_budget=np.inf)
    free = replace(situation, limits=limits, servers_on_offer=True)
    return built_on(free, server, free.contracts)


def is_affordable(situation: Situation, server: Server) -> bool:
    """Whether the budgets allow its smallest order today."""
    servers = max(server.min_gpus / server.node_gpus, 1)
    budget = min(situation.limits.purchase_budget, situation.limits.signing_budget)
    return situation.site.capital(server, servers) <= budget


def is_allowed(trial: Trial, situation: Situation) -> bool:
    """Whether a plan meets a situation's requirements. It may have been priced with one of them lifted."""
    limits = situation.limits
    terms = [holding.source.term_months or 0 for holding in trial.holdings if isinstance(holding.source, Rate)]
    if trial.purchases and (not limits.may_buy or trial.purchases > limits.purchase_budget * (1 + 1e-9)):
        return False
    if trial.signed_for > limits.signing_budget * (1 + 1e-9):
        return False
    if not limits.may_rent and (trial.situation.limits.may_rent or any(terms)):
        return False
    return trial.serves_enough and max(terms, default=0) <= limits.longest_term_months


def is_open(trial: Trial, situation: Situation) -> bool:
    """Whether a plan could be advised: it is allowed, and the team has been offered all that it signs."""
    if buys_today(trial.policy) and not situation.servers_on_offer:
        return False
    if any(is_premature(situation, source) for source in trial.policy.today):
        return False
    return is_allowed(trial, situation)


def nothing_new(situation: Situation) -> Trial:
    """What is held, and the rest by the hour, even for a team that may not rent."""
    renting = replace(situation, limits=replace(situation.limits, may_rent=True))
    return Trial(renting, as_written(renting))


def all_on_demand(situation: Situation) -> Trial:
    """Nothing new and no spot. What is held is still paid for and used."""
    plain = replace(situation, limits=replace(situation.limits, may_rent=True, may_interrupt=False))
    return Trial(plain, as_written(plain))


def buys_today(policy: Policy) -> bool:
    return any(isinstance(source, Server) for source in policy.today)


def contest(situation: Situation) -> Contest:
    """Search for the best plan, and for the best of each other kind. It refuses if none serves enough of the work."""
    found = contest_in(situation)
    best = found.trials[0]
    if situation.demand_is_given and not best.serves_enough:
        raise _cannot_serve(best)
    return found


def _cannot_serve(best: Trial) -> InputError:
    limits = best.situation.limits
    months = slice(best.situation.first_served_month, None)
    work = best.situation.demand.mean * best.ledger.work["scale"][0, months]
    waiting = best.ledger.work[WAITING][0, months] / np.maximum(work, 1e-9)
    # The search aims for the share in each month, so only that of the worst month is sure to be reached again.
    sure = max(np.floor(100 * (1 - waiting.max()) + 1e-6) / 100, 0.01)
    served = np.floor(100 * (1 - best.unserved_fraction)) / 100
    more = "Add a quote for more GPUs"
    if not limits.may_rent and best.situation.site.terms.delivery_months >= best.situation.horizon:
        more = "Raise money.horizon_months beyond the servers' delivery"
    elif limits.signing_budget < np.inf:
        more = "Raise requirements.signing_budget"
    elif best.situation.can_buy and limits.purchase_budget < np.inf:
        more = "Raise requirements.purchase_budget"
    elif not limits.may_rent:
        more = "Allow more servers under owned"
    return InputError(
        f"Even with every GPU on offer, only {percent(served)} of the work runs without waiting, and "
        f"you require {percent(limits.served_fraction)}. {more}, or accept the waiting with "
        f"'requirements.served_fraction: {sure:g}'."
    )


@once
def contest_in(situation: Situation) -> Contest:
    best = best_trial(situation)
    trials = [best, *_without_backbone(best)]

    has_servers = any(isinstance(item.source, Server) for item in best.policy.menu.items)
    if not situation.limits.may_rent:
        free_to_rent = replace(situation, limits=replace(situation.limits, may_rent=True))
        renting = best_trial(free_to_rent, free_to_rent.contracts)
    elif has_servers:
        renting = best_trial(situation, situation.contracts)
    else:
        renting = best
    owning = best if buys_today(best.policy) or not situation.servers else _owning(situation)

    trials += [trial for trial in (renting, owning) if trial.situation.limits == situation.limits]
    if situation.limits.may_rent:
        trials.append(Trial(situation, as_written(situation)))
        trials += _committing(situation, trials)
    ranked = different(trial for trial in trials if trial is best or is_open(trial, situation))
    if buys_today(ranked[0].policy):
        owning = ranked[0]
    return Contest(ranked, owning, renting)
