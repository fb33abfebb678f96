"""What a plan expects month by month, in a form that a later bill can be set against."""

from dataclasses import dataclass, replace

import numpy as np

from gpucost.capacity.futures import Futures
from gpucost.capacity.holdings import Holding, Kept, is_owned
from gpucost.capacity.ledger import ledger, rent
from gpucost.capacity.payments import capacity_of, rents_at_signing, while_working
from gpucost.capacity.plans import Trial
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate


@dataclass(frozen=True)
class Band:
    """A figure for each month."""

    likely: list[float]
    p10: list[float]
    p90: list[float]


@dataclass(frozen=True, kw_only=True)
class MainContract:
    """The largest contract signed today. If none is, the cheapest of the shortest term, with no GPUs."""

    provider: str
    gpu: str
    gpus: float
    term_months: int
    price_per_gpu_hour: float
    speed: float
    node_gpus: float
    start_month: int = 0
    min_gpus: float = 0
    max_gpus: float | None = None


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """GPUs are in the unit of demand. Costs are the rent of GPUs alone, with each contract spread over its term."""

    gpus: Band  # mean demand
    cost: Band
    owned_gpus: list[float]  # this and the rest are of the likely future
    contract_gpus: list[float]
    contract_cost: list[float]
    idle_cost: list[float]  # the part of contract_cost that finds no work
    on_demand_per_gpu_hour: list[float]
    spot_per_gpu_hour: list[float]
    spot_fraction: float
    contract: MainContract | None


def outlook_of(trial: Trial) -> Outlook:
    situation = trial.situation
    likely = situation.uncertainty.likely
    drawn = situation.uncertainty.drawn
    scale = situation.uncertainty.likely_scale
    contracts = _contracts(trial, trial.holdings)

    nothing = np.zeros(situation.horizon)
    contract_gpus = sum((np.ravel(capacity_of(situation, holding, likely)) for holding in contracts), nothing)
    contract_cost = _contract_cost(trial, contracts, likely)[0]
    owned_gpus = np.maximum(trial.ledger.work["capacity"][0] - contract_gpus, 0)
    in_use = situation.demand.above(owned_gpus, scale) - trial.ledger.work["overflow"][0]
    idle_share = np.clip(1 - in_use / np.maximum(contract_gpus, 1e-9), 0, 1)

    def hourly(rate: Rate) -> list[float]:
        """Work that cannot be rented waits, and is on no bill."""
        return _rounded(rent(rate, likely)[0] / HOURS_PER_MONTH if situation.queue else nothing)

    mean_gpus = situation.demand.mean * scale
    return Outlook(
        gpus=_band(mean_gpus, mean_gpus * drawn.surprise),
        cost=_band(_rent(trial, likely)[0], _rent(trial, drawn)),
        owned_gpus=_rounded(owned_gpus),
        contract_gpus=_rounded(contract_gpus),
        contract_cost=_rounded(contract_cost),
        idle_cost=_rounded(idle_share * contract_cost),
        on_demand_per_gpu_hour=hourly(_mean_on_demand(trial)),
        spot_per_gpu_hour=hourly(situation.spot or situation.on_demand),
        spot_fraction=situation.spot_fraction if situation.spot else 0,
        contract=_main_contract(trial),
    )


def _mean_on_demand(trial: Trial) -> Rate:
    """At the mean price of the work that is likely to be rented on demand, from however many offers."""
    work = {rate: gpu_months for rate, gpu_months in trial.rented_from.items() if rate.mode == "on_demand"}
    if not work:
        return next((rate for rate in trial.situation.queue if rate.mode == "on_demand"), trial.situation.on_demand)
    price = np.average([rate.effective_per_gpu_hour for rate in work], weights=list(work.values()))
    return replace(next(iter(work)), effective_per_gpu_hour=float(price))


def _contracts(trial: Trial, signed: list[Holding]) -> list[Holding]:
    return [holding for holding in (*trial.situation.held, *signed) if not is_owned(holding.source)]


def _contract_cost(trial: Trial, contracts: list[Holding], futures: Futures) -> Floats:
    cost = np.zeros(futures.surprise.shape)
    for holding in contracts:
        source = holding.source
        working_gpus = while_working(trial.situation, holding, futures, holding.gpus)
        if isinstance(source, Kept):
            cost += working_gpus * source.cost_per_gpu_month
        elif isinstance(source, Rate):
            price = source.price_per_gpu_hour * rents_at_signing(holding, futures)
            cost += working_gpus * price * HOURS_PER_MONTH
    return cost


def _rent(trial: Trial, futures: Futures) -> Floats:
    signed = trial.policy.holdings(trial.situation, futures)
    payments = ledger(trial.situation, signed, futures).payments
    cost = _contract_cost(trial, _contracts(trial, signed), futures)
    for purpose in ("on_demand", "spot"):
        if purpose in payments:
            cost += payments[purpose][:, 1:]
    return cost


def _band(likely: Floats, drawn: Floats) -> Band:
    low, high = np.quantile(drawn, [0.1, 0.9], axis=0)
    return Band(_rounded(likely), _rounded(low), _rounded(high))


def _rounded(amounts: Floats) -> list[float]:
    return [round(float(amount), 6) for amount in amounts]


def _main_contract(trial: Trial) -> MainContract | None:
    choices = [
        (holding.source, float(np.sum(holding.gpus)), int(holding.start_month))
        for holding in trial.holdings
        if isinstance(holding.source, Rate) and holding.signed_month == 0
    ]
    if not choices:
        choices = [(rate, 0, 0) for rate in trial.situation.contracts if not rate.start_month]
    if not choices:
        return None
    rate, gpus, start_month = min(choices, key=lambda choice: (-choice[1], choice[0].term_months))
    return MainContract(
        provider=rate.provider,
        gpu=rate.gpu,
        gpus=gpus,
        term_months=rate.term_months or 0,
        price_per_gpu_hour=rate.price_per_gpu_hour,
        speed=rate.speed,
        node_gpus=rate.node_gpus,
        start_month=start_month,
        min_gpus=rate.min_gpus,
        max_gpus=rate.max_gpus if np.isfinite(rate.max_gpus) else None,
    )
