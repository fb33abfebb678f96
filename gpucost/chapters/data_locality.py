"""The data is here and the GPUs are not: what does it cost to feed them?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucost._notes import Note, caution
from gpucost._search import threshold
from gpucost._words import number
from gpucost.capacity.demand import profile
from gpucost.capacity.feeds import STRATEGIES, Feed, cheapest, ranked_feeds
from gpucost.capacity.supply import supply
from gpucost.scenario import Scenario, remembered
from gpucost.training.tariffs import STAND_IN, Tariff, tariff_of

if TYPE_CHECKING:
    import pandas as pd

ADVICE = {"mirror": "mirror the whole dataset", "cache": "cache the hot set", "stream": "stream everything"}
_REACH = 1e4  # a reversal is looked for up to this many times above and below today's reading


@dataclass(frozen=True, kw_only=True)
class DataLocality:
    best: Feed
    feeds: tuple[Feed, ...]  # cheapest first
    counted_in_renting: bool
    provider: str  # these four describe the GPUs that wait: the mean demand, rented on demand
    mean_gpus: float
    effective_per_gpu_hour: float
    tariff: Tariff
    notes: tuple[Note, ...]


@remembered
def study(scenario: Scenario) -> DataLocality:
    feeds = ranked_feeds(scenario)
    rate = supply(scenario).on_demand
    mean_gpus = profile(scenario).mean
    tariff = tariff_of(scenario, rate.provider)

    if scenario.locality.data_on_site:
        scope = "This cost is added to renting in the chapters on capacity, in proportion to what is rented."
    else:
        scope = "This is a what-if, not added to the cost of renting. Set locality.data_on_site if it describes you."
    waiting = f"Waiting is priced for {number(mean_gpus)} GPUs, the mean demand, on demand at {rate.provider}."
    notes = [Note(scope), Note(waiting)]
    if tariff.borrowed:
        text = f"Storage and traffic at {rate.provider} are priced at {STAND_IN}'s rates. Give yours under tariffs."
        notes.append(caution(text))

    return DataLocality(
        best=feeds[0],
        feeds=tuple(feeds),
        counted_in_renting=scenario.locality.data_on_site,
        provider=rate.provider,
        mean_gpus=mean_gpus,
        effective_per_gpu_hour=rate.effective_per_gpu_hour,
        tariff=tariff,
        notes=tuple(notes),
    )


def tables(scenario: Scenario) -> dict[str, pd.DataFrame]:
    """How much less, and how much more, the GPUs must read for another strategy to win."""
    import pandas as pd

    def winner(read_tb_per_day: float) -> str:
        return min(STRATEGIES, key=lambda strategy: cheapest(scenario, strategy, read_tb_per_day).cost_per_month)

    def answer_holds(read_tb_per_day: float) -> bool:
        return winner(read_tb_per_day) == study(scenario).best.strategy

    today = max(scenario.locality.read_tb_per_day, 1e-3)
    rows = []
    if below := threshold(answer_holds, today / _REACH, today):
        rows.append(("less", below, ADVICE[winner(0.999 * below)]))
    if above := threshold(answer_holds, today, today * _REACH):
        rows.append(("more", above, ADVICE[winner(1.001 * above)]))
    return {"reversals": pd.DataFrame(rows, columns=["direction", "read_tb_per_day", "advice"])}
