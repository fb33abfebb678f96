"""The page on data that is far from the GPUs."""

import numpy as np

from gpucost._search import threshold
from gpucost._words import duration, money, number
from gpucost.capacity.demand import profile
from gpucost.capacity.feeds import STRATEGIES, Feed, cheapest
from gpucost.capacity.supply import supply
from gpucost.chapters.data_locality import study
from gpucost.explorers import Curves, Series
from gpucost.explorers.data_locality import EXPLORER
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.transfer import transfer_days
from gpucost.report import inputs
from gpucost.report.charts import Chart, line_chart
from gpucost.report.html import Html, prose, solution, strong, table, verdict
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.tariffs import tariff_of

_STRATEGIES = {"mirror": "mirror the whole dataset", "cache": "cache the hot set", "stream": "stream everything"}
_LINKS = {"internet": "the internet", "dedicated": "a dedicated link"}
_COSTS = {
    "storage": "Storage",
    "requests": "Requests",
    "inbound": "Traffic in",
    "outbound": "Traffic out",
    "link": "The link",
    "first_copy": "First copy, spread out",
    "waiting": "GPUs waiting",
}


def feed_text(feed: Feed) -> str:
    return f"{_STRATEGIES[feed.strategy]} over {_LINKS[feed.link]}"


def _rent(scenario: Scenario) -> float:
    return profile(scenario).mean * HOURS_PER_MONTH * supply(scenario).on_demand.effective_per_gpu_hour


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best = result.best
    other = min(
        (feed for feed in result.leaders if feed.strategy != best.strategy), key=lambda feed: feed.cost_per_month
    )
    return verdict(
        [
            f"With {number(scenario.locality.dataset_tb)} TB on site, {strong(feed_text(best))}: about "
            f"{money(best.cost_per_month, unit)} a month, beside {money(_rent(scenario), unit)} for the GPUs.",
            f"The first copy takes {_days(best)}." * bool(best.first_copy_days),
            f"Even so, {number(best.gpu_hours_lost)} GPU-hours a month go to waiting." * bool(best.gpu_hours_lost),
            f"The next best way costs {money(other.cost_per_month, unit)}.",
        ],
        result.notes,
    )


def _days(feed: Feed) -> str:
    return (
        f"{number(feed.first_copy_days, 2)} days" if feed.first_copy_days > 2 else duration(24 * feed.first_copy_days)
    )


def assumptions(scenario: Scenario) -> Html:
    main = "data_on_site dataset_tb hot_fraction hit_fraction read_tb_per_day new_tb_per_day internet_gbps"
    return inputs.assumptions(scenario, [f"locality.{key}" for key in main.split()], ["locality", "tariffs"])


def comparison(scenario: Scenario) -> Html:
    feeds, unit = study(scenario).leaders, scenario.currency
    rows = [("Over", *(feed.link for feed in feeds))]
    rows += [(label, *(money(feed.costs[name], unit) for feed in feeds)) for name, label in _COSTS.items()]
    rows += [(strong("A month"), *(strong(money(feed.cost_per_month, unit)) for feed in feeds))]
    rows += [("GPU-hours lost a month", *(number(feed.gpu_hours_lost) for feed in feeds))]
    rows += [("First copy takes", *(_days(feed) if feed.first_copy_days else "–" for feed in feeds))]
    return table(("", *(feed.strategy.capitalize() for feed in feeds)), rows)


def reading_chart(scenario: Scenario) -> Chart:
    result, now = study(scenario), max(scenario.locality.read_tb_per_day, 0.1)
    reads = np.geomspace(now / 10, now * 30, 70)
    series = [
        Series(strategy.capitalize(), reads, [cheapest(scenario, strategy, tb).cost_per_month for tb in reads])
        for strategy in STRATEGIES
    ]
    series.append(Series("Yours", [now], [result.best.cost_per_month], points=True))
    top = 2.5 * max(result.leaders[0].cost_per_month, result.best.cost_per_month, 1)
    curves = Curves(
        "Read by the GPUs (TB a day)", f"Cost a month ({scenario.currency})", tuple(series), log_x=True, y_top=top
    )
    return line_chart("The monthly cost of mirroring, caching and streaming against how much the GPUs read.", curves)


def tiering(scenario: Scenario) -> Html:
    tariff, given = tariff_of(scenario, supply(scenario).on_demand.provider), scenario.locality
    gb = 1000 * given.dataset_tb
    return prose(
        f"All on fast disks, the dataset would cost {money(gb * tariff.disk_per_gb_month, scenario.currency)} a "
        "month. With "
        f"only the hot {number(given.dataset_tb * given.hot_fraction)} TB there, and everything in object storage, it "
        f"costs {money(study(scenario).leaders[0].costs['storage'], scenario.currency)}."
    )


def reversal(scenario: Scenario) -> Html:
    best, now = study(scenario).best.strategy, max(scenario.locality.read_tb_per_day, 1e-3)

    def winner(tb: float) -> str:
        return min(STRATEGIES, key=lambda strategy: cheapest(scenario, strategy, tb).cost_per_month)

    sentences = [
        f"If the GPUs read {word} than {strong(number(at, 2) + ' TB a day')}, {_STRATEGIES[winner(at * step)]} instead."
        for word, step, low, high in (("less", 0.999, now / 1e4, now), ("more", 1.001, now, now * 1e4))
        if (at := threshold(lambda tb: winner(tb) == best, low, high))
    ]
    return prose(*sentences or ["How much the GPUs read does not change the answer."])


def explorer(scenario: Scenario) -> ExplorerView:
    given = scenario.locality
    values = {
        "read": given.read_tb_per_day,
        "hits": given.hit_fraction,
        "link": given.internet_gbps * given.usable_fraction,
    }
    return ExplorerView(EXPLORER, values | {"rent": _rent(scenario)}, scenario.currency)


def solve_direction(scenario: Scenario) -> Html:
    return solution(
        f"Going in, nothing: the large clouds do not charge for it. Coming out, the 60 TB of a month cost "
        f"{money(tariff_of(scenario, 'AWS').egress_cost(60_000), scenario.currency)}. Data is cheap to put next to the GPUs and "
        "dear to take away, which is the real lock-in."
    )


def solve_petabyte() -> Html:
    days = transfer_days(gb=1e6, link_gbps=[1, 10], usable_fraction=0.8)
    return solution(
        f"It takes {number(days[0])} days, or {number(days[1], 2)} at 10 Gbit/s. Do not start a commitment's clock "
        "until the hot set has arrived."
    )
