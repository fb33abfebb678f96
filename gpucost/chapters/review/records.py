"""What has happened since a decision, by calendar month from its date."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpucost._notes import Note
from gpucost.capacity.holdings import Step
from gpucost.capacity.outlook import Outlook
from gpucost.chapters.review.earlier import Earlier
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.records.histories import Demand, RunningCommitment, Spending
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.history import wanted
from gpucost.scenario.records import HeldGpus
from gpucost.training.rates import held_speed

_HOUR = pd.Timedelta(hours=1)
_ROUNDING = 0.005  # of a price for a GPU-hour that was typed to the cent

_UNDATED = Note("The usage history has no dates, so we assume that it begins on review.since.")
_NO_COSTS = Note(
    "A usage history has no costs, so we price its hours as if you followed the plan. Give a cloud bill as "
    "demand.file to see what you really paid."
)
_PREPAID = Note(
    "The bill shows a higher price for a contract than your holdings did. We take the difference for a prepayment "
    "made before the plan, and leave it out of both the planned and the actual cost."
)
_RENT_ALONE = Note("Neither the planned nor the actual cost includes your own servers.")
_SERVERS_UNSEEN = Note("A cloud bill does not show your own servers, so we count them as always busy.")
_WITH_INFERENCE = Note("The plan includes the inference pool, so we assume that demand.file includes it too.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Records:
    months: pd.DataFrame  # for each month of the plan that has begun: start, length_hours
    spans: pd.DataFrame  # month, gpus in the plan's unit, the hours for which they were wanted, and the plan's terms
    bill: pd.DataFrame | None  # for each month: cost, and the parts of it committed_cost and idle_cost
    until: date  # the first day after the records
    last_day: date  # that is reviewed: the records may outlast the plan
    notes: list[Note]

    @property
    def missing_fraction(self) -> float:
        """Of the time under review. Less than a day is only the part of a day on which the records begin or end."""
        hours = ((self.last_day - self.months["start"].iloc[0]).days + 1) * 24
        missing_hours = hours - self.spans["hours"].sum()
        return float(missing_hours / hours) if missing_hours >= 24 else 0.0


def records_of(scenario: Scenario, history: Demand, earlier: Earlier) -> Records:
    since = pd.Timestamp(earlier.since)
    notes = _inference_notes(scenario, earlier)
    starts = history.start_hours
    if history.start is None:
        if scenario.review.since is None:
            raise InputError(
                "demand.file has no dates. Export it with dates. Or, if it begins on the day the plan took effect, "
                "give that day as review.since."
            )
        notes.append(_UNDATED)
    else:
        starts = starts + (pd.Timestamp(history.start).tz_localize(None) - since) / _HOUR
    ends = starts + history.hours
    until = earlier.since + timedelta(days=float(np.ceil(round(ends[-1] / 24, 6))))
    if until <= earlier.since:
        raise InputError(
            f"demand.file ends before {earlier.since}, the day of the decision under review. Give the bill or the "
            "history since then, or correct review.since."
        )

    planned_months = len(earlier.outlook.owned_gpus)
    days = pd.DatetimeIndex([since + pd.DateOffset(months=month) for month in range(planned_months + 1)])
    edges = ((days - since) / _HOUR).to_numpy()
    months = pd.DataFrame({"start": days[:-1].date, "length_hours": np.diff(edges)})[edges[:-1] < ends[-1] - 1e-6]
    if ends[-1] > edges[-1] + 1e-6:
        notes.append(Note(f"The plan ends on {days[-1].date()}, so later records are not reviewed."))

    gpus = wanted(history, scenario.demand.count_queued) / _speed_of_unit(scenario, earlier)
    pieces = []
    for month in months.index:
        first, last = np.clip([starts, ends], edges[month], edges[month + 1])
        hours = last - first
        unseen = 0.0
        if history.bill:
            hours -= _lost_hours(history.bill, since, first, last)
            unseen = earlier.outlook.owned_gpus[month]
        pieces.append(pd.DataFrame({"month": month, "gpus": gpus + unseen, "hours": hours})[hours > 1e-6])
    spans = pd.concat(pieces).groupby(["month", "gpus"], as_index=False).sum()
    if spans.empty:
        raise InputError(f"demand.file holds nothing between {earlier.since} and {days[-1].date()}, the plan's end.")

    bill = None
    if history.bill:
        by_day = _by_day(history.bill) * scenario.exchange_rate(history.bill.currency)
        month_of_day = days.searchsorted(pd.DatetimeIndex(history.bill.days), side="right") - 1
        prepaid = _prepaid_before(scenario, history.bill, earlier, month_of_day)
        if prepaid.any():
            notes.append(_PREPAID)
        bill = _without(by_day, prepaid).groupby(month_of_day).sum().reindex(months.index)
    else:
        notes.append(_NO_COSTS)
    if any(earlier.outlook.owned_gpus[: len(months)]):
        notes.append(_RENT_ALONE)
        if history.bill:
            notes.append(_SERVERS_UNSEEN)
    last_day = min(until, days[-1].date()) - timedelta(days=1)
    spans = spans.join(_terms(earlier.outlook), on="month")
    return Records(months=months, spans=spans, bill=bill, until=until, last_day=last_day, notes=notes)


def _terms(outlook: Outlook) -> pd.DataFrame:
    """What the plan holds and pays in each month, by the hour."""
    return pd.DataFrame(
        {
            "owned_gpus": outlook.owned_gpus,
            "contract_gpus": outlook.contract_gpus,
            "contracts_per_hour": np.array(outlook.contract_cost) / HOURS_PER_MONTH,
            "on_demand_per_gpu_hour": outlook.on_demand_per_gpu_hour,
            "spot_per_gpu_hour": outlook.spot_per_gpu_hour,
            "spot_fraction": outlook.spot_fraction,
        }
    )


def _inference_notes(scenario: Scenario, earlier: Earlier) -> list[Note]:
    """A scenario that adds the pool to its records says that they lack it."""
    if not earlier.has_inference:
        return []
    if scenario.loaded.inputs.part.name:
        raise InputError(
            "The plan under review includes the inference pool, and demand.include_inference says that demand.file "
            "does not. Give records that include serving, and set demand.include_inference: false."
        )
    return [_WITH_INFERENCE]


def _lost_hours(bill: Spending, since: pd.Timestamp, first: Floats, last: Floats) -> Floats:
    """Of each span. A commitment is charged daily, so a day without a charge in the midst of one is a gap."""
    by_day = _by_day(bill)
    is_committed = by_day["committed_cost"] > 0
    is_in_the_midst = is_committed.cummax() & is_committed[::-1].cummax()
    is_lost = is_in_the_midst & (by_day["cost"] == 0)
    midnights = (pd.Timestamp(bill.days[0]) - since) / _HOUR + 24 * np.arange(len(by_day) + 1)
    lost_so_far = np.append(0, 24 * is_lost.cumsum())
    lost: Floats = np.interp(last, midnights, lost_so_far) - np.interp(first, midnights, lost_so_far)
    return lost


def _speed_of_unit(scenario: Scenario, earlier: Earlier) -> float:
    """The work of the GPU in which the plan counted, in today's unit."""
    speed = held_speed(scenario, earlier.demand_gpu)
    if speed is None:
        raise InputError(f"review.results counts demand in {earlier.demand_gpu}. Give its speed under demand.speeds.")
    return speed


def _prepaid_before(scenario: Scenario, bill: Spending, earlier: Earlier, month_of_day: NDArray[np.intp]) -> Floats:
    """For each day: what the bill charges for the contracts that were already held, beyond their price in the plan."""
    rate = scenario.exchange_rate(bill.currency)
    prepaid = np.zeros(month_of_day.size)
    for item in earlier.held:
        still_runs = item.kind == "committed" and item.months_left > month_of_day[-1]
        prices = [each.per_gpu_hour for each in bill.commitments if _may_be(each, item)]
        if not (still_runs and prices) or any(_may_be(step, item) for step in earlier.steps if not step.signed_month):
            continue
        extra_an_hour = rate * min(prices) * item.gpus - item.monthly_cost / HOURS_PER_MONTH
        if extra_an_hour > _ROUNDING * item.gpus:
            prepaid += 24 * extra_an_hour * (month_of_day >= item.start)
    return prepaid


def _may_be(contract: RunningCommitment | Step, item: HeldGpus) -> bool:
    is_its_seller = item.provider is None or provider_key(item.provider) == provider_key(contract.provider or "")
    return is_its_seller and (contract.gpu, contract.gpus) == (item.gpu, item.gpus)


def _without(by_day: pd.DataFrame, prepaid: Floats) -> pd.DataFrame:
    """The days' costs, with that much off their commitments. Idle hours bear their share."""
    share = (prepaid / by_day["committed_cost"]).fillna(0).clip(0, 1)
    taken = share * by_day["committed_cost"]
    return by_day.assign(
        cost=by_day["cost"] - taken,
        committed_cost=by_day["committed_cost"] - taken,
        idle_cost=(1 - share) * by_day["idle_cost"],
    )


def _by_day(bill: Spending) -> pd.DataFrame:
    """Effective costs. The billed cost is the same money on other days."""
    idle = bill.unused_commitment_cost
    committed = [cost for (_, mode), cost in bill.effective_cost.items() if mode == "committed"]
    return pd.DataFrame(
        {"cost": sum(bill.effective_cost.values(), idle), "committed_cost": sum(committed, idle), "idle_cost": idle}
    )
