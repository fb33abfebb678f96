"""What if the data is far from the GPUs?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpucost._html import strong
from gpucost._notes import Condition, Note
from gpucost._search import threshold
from gpucost._words import count, duration, money, number, percent
from gpucost.capacity.demand import profile
from gpucost.capacity.feeds import LINKS, STRATEGIES, route, route_text
from gpucost.capacity.inputs import renting_situation
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import data_locality as calculator
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario
from gpucost.training.tariffs import STAND_IN, tariff_of

_MAIN = ("data_on_site", "dataset_tb", "hot_fraction", "hit_fraction", "read_tb_per_day", "new_tb_per_day")
INPUTS = Inputs([f"locality.{key}" for key in (*_MAIN, "internet_gbps")], ["locality", "tariffs"], shows_job=False)
COST_LINES = {
    "storage": "Storage",
    "link": "Network link",
    "requests": "Storage requests",
    "inbound": "Ingress (data in)",
    "outbound": "Egress (data out)",
    "first_copy": "First copy, per month",
    "waiting": "GPUs waiting",
}
_REACH = 1e4  # a reversal is looked for up to this many times above and below today's reading


@dataclass(frozen=True)
class Rented:
    """The GPUs that wait if the data is late."""

    provider: str
    gpus: float
    per_gpu_hour: float

    @property
    def cost_per_month(self) -> float:
        return self.gpus * HOURS_PER_MONTH * self.per_gpu_hour


@dataclass(frozen=True, kw_only=True)
class Feed:
    """One strategy over one link. Costs are for a month."""

    strategy: str
    link: str  # internet or dedicated
    link_load: float  # the days that a day's data takes to arrive
    first_copy_days: float
    gpu_hours_lost: float
    costs: dict[str, float]
    cost_per_month: float
    delay_per_month: float  # the worth of the work that waits for the first copy, which is no payment

    @property
    def score(self) -> float:
        return self.cost_per_month + self.delay_per_month

    @property
    def phrase(self) -> str:
        return route_text(self.strategy, self.link)


def calc(team: Scenario) -> Result:
    rented = rented_gpus(team)
    read = team.locality.read_tb_per_day
    return verdict(team, rented=rented, feeds=ranked_feeds(team, rented, read), reversals=reversals(team, rented, read))


def rented_gpus(team: Scenario) -> Rented:
    """The team's mean demand, as if all of it were rented on demand."""
    rate = renting_situation(team).usual_on_demand
    return Rented(rate.provider, profile(team).mean, rate.effective_per_gpu_hour)


def storage_prices(team: Scenario, rented: Rented) -> tuple[float, float]:
    """Of a TB for a month, in object storage and on fast disks."""
    tariff = tariff_of(team, rented.provider)
    return 1000 * tariff.object_per_gb_month, 1000 * tariff.disk_per_gb_month


def ranked_feeds(team: Scenario, rented: Rented, read_tb_per_day: float) -> list[Feed]:
    """Every strategy over every link, the best first."""
    feeds = [_feed(team, rented, read_tb_per_day, strategy, link) for strategy in STRATEGIES for link in LINKS]
    return sorted(feeds, key=lambda feed: (feed.score, feed.first_copy_days))


def _feed(team: Scenario, rented: Rented, read_tb_per_day: float, strategy: str, link: str) -> Feed:
    way = route(team, rented.provider, strategy, link, read_tb_per_day)
    lost = rented.gpus * HOURS_PER_MONTH * float(way.extra_hours(1))
    costs = {
        **way.fixed_costs,
        **way.traffic_costs,
        "first_copy": way.first_copy_cost / team.money.horizon_months,
        "waiting": lost * rented.per_gpu_hour,
    }
    return Feed(
        strategy=strategy,
        link=link,
        link_load=way.link_load,
        first_copy_days=way.first_copy_days,
        gpu_hours_lost=lost,
        costs=costs,
        cost_per_month=sum(costs.values()),
        delay_per_month=way.delay_cost(rented.cost_per_month) / team.money.horizon_months,
    )


def best_of_each(feeds: Sequence[Feed]) -> list[Feed]:
    """Of ranked feeds, each strategy over the link that suits it better. They stay in order."""
    best: dict[str, Feed] = {}
    for feed in feeds:
        best.setdefault(feed.strategy, feed)
    return list(best.values())


def reversals(team: Scenario, rented: Rented, read_tb_per_day: float) -> list[dict[str, Any]]:
    """Each amount of reading, below and above this one, at which another strategy or another link wins."""

    def winner(read: float) -> str:
        return ranked_feeds(team, rented, read)[0].phrase

    def next_change(start: float, end: float) -> float | None:
        first = winner(start)
        return threshold(lambda read: winner(read) == first, start, end)

    today = max(read_tb_per_day, 1e-3)
    rows: list[dict[str, Any]] = []
    for direction, end, just_past in (("less", today / _REACH, 0.999), ("more", today * _REACH, 1.001)):
        start = today
        while (limit := next_change(start, end)) and len(rows) < len(STRATEGIES) * len(LINKS):
            start = limit * just_past
            rows.append({"direction": direction, "read_tb_per_day": limit, "advice": winner(start)})
    return rows


def verdict(team: Scenario, *, rented: Rented, feeds: Sequence[Feed], reversals: Sequence[dict[str, Any]]) -> Result:
    best = feeds[0]
    dataset = f"{number(team.locality.dataset_tb)} TB"
    advice = f"With {dataset} on site, {strong(best.phrase)}."
    if team.requirements.data_stays_on_site:
        advice = strong("Bring the GPUs to the data, since it may not leave the site")
        advice += f"; for comparison only, the cheapest way to move it would be to {best.phrase}."
    return Result(
        team=team,
        figures={
            "best": best,
            "feeds": feeds,
            "reversals": reversals,
            "counted_in_renting": team.locality.data_on_site,
            "provider": rented.provider,
            "mean_gpus": rented.gpus,
            "effective_per_gpu_hour": rented.per_gpu_hour,
        },
        sentences=[advice, _cost_text(rented, feeds, team.currency), _limit_text(best, reversals)],
        notes=_notes(team, rented),
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _cost_text(rented: Rented, feeds: Sequence[Feed], currency: str) -> str:
    best, runner_up, _ = best_of_each(feeds)
    rent = money(rented.cost_per_month, currency)
    text = f"That adds about {money(best.cost_per_month, currency)} a month to the {rent} for the GPUs"
    if best.first_copy_days:
        text += f", and the first copy takes {_copy_time(best)}"
    cheapest = min(feeds, key=lambda feed: feed.cost_per_month)
    if cheapest is best:
        cost = money(runner_up.cost_per_month, currency, beside=best.cost_per_month)
        return f"{text}; the next best strategy, to {runner_up.strategy} the data, adds {cost}."
    cost = money(cheapest.cost_per_month, currency, beside=best.cost_per_month)
    return f"{text}; to {cheapest.phrase} adds only {cost}, but holds up your work for {_copy_time(cheapest)}."


def _copy_time(feed: Feed) -> str:
    days = feed.first_copy_days
    return f"{number(days, 2)} days" if days > 2 else duration(24 * days)


def _limit_text(best: Feed, reversals: Sequence[dict[str, Any]]) -> str:
    if best.gpu_hours_lost:
        return f"Even so the link is too slow, and {number(best.gpu_hours_lost)} GPU-hours a month are spent waiting."
    for row in reversals:
        if row["direction"] == "more":
            return f"If the GPUs read more than {number(row['read_tb_per_day'])} TB a day, {row['advice']} instead."
    return ""


def _notes(team: Scenario, rented: Rented) -> list[Note]:
    scope = "The other chapters leave this cost out. If your data really is on site, set locality.data_on_site: true."
    if team.locality.data_on_site:
        scope = "The memo counts this cost for ongoing demand. A single job only waits for a copy of its dataset."
    waiting = f"We assume that you rent {count(rented.gpus, 'GPU')}, your average demand, from {rented.provider}."
    notes = [*team.loaded.notes, Note(scope), Note(waiting)]
    if (share := team.loaded.inputs.part.traffic_share) < 1:
        notes.append(Condition(f"These amounts are for this workload, which does {percent(share)} of the reading."))
    if tariff_of(team, rented.provider).borrowed:
        text = f"We use {STAND_IN}'s storage and egress prices for {rented.provider}. Give the real ones under tariffs."
        notes.append(Note(text))
    return notes
