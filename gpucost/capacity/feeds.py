"""Ways to feed rented GPUs with data that is kept on site."""

import math
from dataclasses import dataclass

from gpucost.capacity.demand import profile
from gpucost.capacity.supply import supply
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.transfer import transfer_days
from gpucost.scenario import Scenario, remembered
from gpucost.training.tariffs import tariff_of

STRATEGIES = ("mirror", "cache", "stream")
_DAYS = HOURS_PER_MONTH / 24


@dataclass(frozen=True, kw_only=True)
class Feed:
    """One strategy over one link, if all the team's demand were rented. Costs are for a month."""

    strategy: str
    link: str  # internet or dedicated
    first_copy_days: float
    gpu_hours_lost: float
    costs: dict[str, float]
    cost_per_month: float

    @property
    def fixed(self) -> float:
        """The part that is owed however little is rented."""
        return sum(self.costs[name] for name in ("storage", "link", "first_copy"))


def feed(scenario: Scenario, strategy: str, link: str, read_tb_per_day: float | None = None) -> Feed:
    given, rent = scenario.locality, supply(scenario).on_demand
    tariff, whole = tariff_of(scenario, rent.provider), 1000 * given.dataset_tb
    read = 1000 * (given.read_tb_per_day if read_tb_per_day is None else read_tb_per_day)
    hot, missed, new = whole * given.hot_fraction, read * (1 - given.hit_fraction), 1000 * given.new_tb_per_day
    copied, in_objects, on_nvme, inbound, object_reads = {
        "mirror": (whole, whole, hot, new, missed + new),
        "cache": (hot, 0, hot, new + missed, 0),
        "stream": (0, 0, 0, read, 0),
    }[strategy]
    gbps = given.dedicated_gbps if link == "dedicated" else given.internet_gbps
    days_a_gb = float(transfer_days(gb=1, link_gbps=gbps, usable_fraction=given.usable_fraction))
    # If a day's data takes longer than a day to arrive, the same work holds the GPUs that much longer.
    lost = profile(scenario).mean * HOURS_PER_MONTH * max(inbound * days_a_gb - 1, 0)
    returned = 1000 * given.returned_tb_per_day * _DAYS
    thousands = _DAYS / given.object_mb  # of objects a month, for each GB a day
    writes = given.writes_per_1000 * (strategy == "mirror")
    costs = {
        "storage": in_objects * tariff.object_per_gb_month + on_nvme * tariff.disk_per_gb_month,
        "requests": thousands * (object_reads * given.reads_per_1000 + new * writes),
        "inbound": inbound * _DAYS * given.inbound_per_gb,
        "outbound": returned * given.dedicated_egress_per_gb if link == "dedicated" else tariff.egress_cost(returned),
        "link": given.dedicated_per_month * (link == "dedicated"),
        "first_copy": copied * (given.inbound_per_gb + writes / given.object_mb) / scenario.money.horizon_months,
        "waiting": lost * rent.effective_per_gpu_hour,
    }
    return Feed(
        strategy=strategy,
        link=link,
        first_copy_days=copied * days_a_gb,
        gpu_hours_lost=lost,
        costs=costs,
        cost_per_month=math.fsum(costs.values()),
    )


def cheapest(scenario: Scenario, strategy: str, read_tb_per_day: float | None = None) -> Feed:
    return min((feed(scenario, strategy, link, read_tb_per_day) for link in ("internet", "dedicated")), key=_rank)


def _rank(one: Feed) -> tuple[float, float]:
    return one.cost_per_month, one.first_copy_days


@remembered
def ranked_feeds(scenario: Scenario) -> tuple[Feed, ...]:
    feeds = [feed(scenario, strategy, link) for strategy in STRATEGIES for link in ("internet", "dedicated")]
    return tuple(sorted(feeds, key=_rank))
