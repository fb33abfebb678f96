"""Claims about commitments, elasticity, data and buying."""

from collections.abc import Iterator

import numpy as np

from gpucost._words import count, money
from gpucost.capacity.budget import owned_cluster, waiting
from gpucost.chapters.rules_of_thumb.claims import HOLDS, ONLY_WHEN, RuleOfThumb, agrees, list_prices, literal, rule
from gpucost.chapters.rules_of_thumb.spot import spot_shares
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.capacity import best_commitment
from gpucost.formulas.ownership import break_even_allocated_fraction
from gpucost.scenario import Scenario
from gpucost.training.tariffs import tariff_of


def _break_even(share_of_list: float) -> float:
    """The use that a commitment needs, at this share of the on-demand price."""
    yearly = HOURS_PER_YEAR * share_of_list
    return float(break_even_allocated_fraction(annual_cost=yearly, price_per_gpu_hour=1, gpus=1))


def commitments() -> Iterator[RuleOfThumb]:
    yield rule(
        "monthly",
        "commitments",
        "A monthly plan at 55% of list loses below 50% use.",
        agrees(_break_even(0.55), 0.5),
        "It loses below {even:.0%}, the ratio of the prices, if you would release idle on-demand machines.",
        even=_break_even(0.55),
    )
    yield rule(
        "terms",
        "commitments",
        "Commitments save 37 to 40% for one year, and 55 to 60% for three.",
        ONLY_WHEN,
        "every hour is used. They save nothing at {one_low:.0%} to {one_high:.0%} use, and at {three_low:.0%} to "
        "{three_high:.0%}.",
        one_low=_break_even(1 - 0.40),
        one_high=_break_even(1 - 0.37),
        three_low=_break_even(1 - 0.60),
        three_high=_break_even(1 - 0.55),
    )
    demand = [16, 16, 16, 16, 136]
    best = best_commitment(demand_gpus=demand, committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, gpus_per_node=8)
    yield rule(
        "baseline",
        "commitments",
        "Own or commit the baseline, and rent the overflow.",
        HOLDS,
        "But the baseline is not the mean. A team at 16 GPUs, and at 136 for a fifth of the time, averages {mean:.0f} "
        "and should commit to {gpus:.0f}.",
        mean=np.mean(demand),
        gpus=best.gpus,
    )


def elasticity() -> Iterator[RuleOfThumb]:
    aws = tariff_of(list_prices(), "AWS")
    yield rule(
        "pools",
        "inference",
        "Keep two pools: inference on demand (0 to 32), and training on spot (0 to 64) capped at 30% of list. "
        "Release nodes after 10 idle minutes.",
        ONLY_WHEN,
        "the limits fit your load. That tail adds {tail:.0%} to a 45 min job, and the cap admits {admitted:.0%} of "
        "the spot prices in this book's list.",
        tail=10 / 45,
        admitted=np.mean(np.array(spot_shares()) <= 0.3),
    )
    yield rule(
        "cold_start",
        "inference",
        "GPU nodes take 5 to 15 min to start, so inference needs a forecast and a buffer.",
        HOLDS,
        "If traffic doubles in half an hour, a pool that only reacts must keep {low:.0%} to {high:.0%} spare.",
        low=2 ** (5 / 30) - 1,
        high=2 ** (15 / 30) - 1,
    )
    yield rule(
        "egress",
        "data_locality",
        "Sync only the hot data, say 2 TB a day, and read through a cache. Egress prices do not apply going in.",
        HOLDS,
        "A month of that costs ${out:,.0f} leaving AWS, and nothing going in.",
        out=round(aws.egress_cost(60_000), -1),
    )
    yield rule(
        "multi_cloud",
        "spot",
        "A second cloud is insurance, not a saving.",
        ONLY_WHEN,
        "the data is large. A second zone shortens the waits for spot, and each 10 TB costs ${move:,.0f} to move out "
        "of AWS and ${keep:,.0f} a month to keep twice.",
        move=aws.egress_cost(10_000),
        keep=10_000 * aws.object_per_gb_month,
    )


def _staff_finding(overtaken_at_servers: int | None) -> str:
    if overtaken_at_servers is None:
        return "stays first"
    if overtaken_at_servers == 1:
        return "is not first even for one server"
    return f"stops being first at {count(overtaken_at_servers, 'server')}"


def ownership(scenario: Scenario) -> Iterator[RuleOfThumb]:
    result = owned_cluster(scenario)
    dear, cheap = break_even_allocated_fraction(annual_cost=1_400_000, price_per_gpu_hour=[7, 4], gpus=64)
    yield rule(
        "threshold",
        "on_prem",
        "Owning breaks even at its yearly cost ÷ (price × GPUs × 8,760). There is no universal threshold.",
        HOLDS,
        "64 GPUs at $1.4 million a year need {dear:.0%} use against a rent of $7, and {cheap:.0%} against $4.",
        dear=dear,
        cheap=cheap,
    )
    yield rule(
        "staff",
        "on_prem",
        "Staff is the largest line, then depreciation, then power, cooling, network, storage and financing. "
        "Maintenance lowers use.",
        ONLY_WHEN,
        "the cluster is small, though the last point holds. At this team's costs, staff "
        f"{_staff_finding(result.staff_overtaken_at_servers)}.",
    )
    here = ""
    if wait := waiting(scenario):
        verb = "cost" if wait.extra_cost >= 0 else "save"
        here = f" Here six months {verb} {money(abs(wait.extra_cost), scenario.currency)} on average."
    yield rule(
        "wait",
        "on_prem",
        "If you do not know your use, rent and measure for one to six months.",
        ONLY_WHEN,
        "the wait costs less than a wrong purchase would." + literal(here),
    )
