"""Spot or on-demand?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucost import _html
from gpucost._html import strong
from gpucost._notes import Condition, Note
from gpucost._search import threshold
from gpucost._words import chance, count, duration, money
from gpucost.capacity.spare import credit_notes, holding_notes, job_bills, job_deadline
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import spot as calculator
from gpucost.formulas.spot import expected_run
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, Price, bill, current_bill, market, speed_notes
from gpucost.training.choice import Choice, choose, network_notes
from gpucost.training.instructions import instructions
from gpucost.training.plans import Plan, people_cost, people_notes, plans_of, share_left_when_tuned
from gpucost.training.run import hours_at, run_at, spot_case, spot_run, spot_zones, with_mean_up_hours, work_of
from gpucost.training.spot_history import history_notes, replay_history
from gpucost.training.tryouts import is_named
from gpucost.training.words import late_text, plan_text, trial_text, way_text
from gpucost.training.zones import TRACES, traced_gpu, usual_zone, zone_is_known, zones_of

INPUTS = Inputs(
    [
        *(f"job.{key}" for key in ("deadline_hours", "budget", "value_of_a_day", "runs_per_year")),
        *(f"spot.{key}" for key in ("accepted_risk", "file", "mean_up_hours", "mean_wait_hours", "engineering_cost")),
    ],
    ["spot", "checkpoint", "job"],
)


@dataclass(frozen=True, kw_only=True)
class Tooling:
    """Whether spot repays the work of making jobs survive preemption."""

    engineering_cost: float
    a_month: dict[str, float]  # what spot saves, and then what it costs to live with, as negative amounts
    payback_months: float  # infinite if nothing is left each month


def calc(team: Scenario) -> Result:
    choice = best_way(team)
    offer = worked_offer(team, choice)
    tooling = payback(team, policies(team, choice, offer), choice, engineering_cost=team.spot.engineering_cost)
    return verdict(
        team,
        choice=choice,
        offer=offer,
        steady=steady_run(team, offer),
        break_evens=break_evens(team, offer, choice.firm),
        tooling=tooling,
    )


def deadline(team: Scenario) -> float:
    """In hours: the team's own, or else one that is assumed."""
    return job_deadline(team, team.loaded.offers)


@remembered
def best_way(team: Scenario, within_hours: float | None = None) -> Choice:
    """The plans for the job on every offer and on what the team holds, and the best of them."""
    if within_hours is None:
        within_hours = deadline(team)
    return choose(team, job_bills(team, team.loaded.offers), within_hours)


def worked_offer(team: Scenario, choice: Choice) -> Bill:
    """The spot offer to explain: the advised one, or the cheapest, or the present offer at an assumed discount.

    If the job would never finish on spot, it is the present offer as it stands, whose mode is not "spot".
    """
    if choice.best.bill.mode == "spot":
        return choice.best.bill
    if on_spot := [offer for offer in choice.bills if offer.mode == "spot"]:
        return min(on_spot, key=lambda offer: not is_named(team.job, offer.gpu))
    present, _ = current_bill(team, team.loaded.offers)
    discount = 0 if present.mode == "spot" else team.spot.assumed_discount
    return _on_spot(team, present, present.price_per_gpu_hour * (1 - discount)) or present


def _on_spot(team: Scenario, offer: Bill, price_per_gpu_hour: float) -> Bill | None:
    run, _ = spot_run(team, offer.pace, offer.provider)
    if run.hopeless:
        return None
    return bill(team, offer.offer, Price("spot", None, price_per_gpu_hour), offer.pace)


def steady_run(team: Scenario, offer: Bill) -> dict[str, Any]:
    """The mean hours of a run on spot, in the usual zone and without bursts. `case` is what the formula was given."""
    case = spot_case(team, offer.pace, offer.provider)
    run = expected_run(**case)
    start = offer.saving.startup_hours
    return {
        "case": case,
        "work_hours": start + case["work_hours"],
        "save_hours": float(run.save_hours),
        "redone_hours": float(run.redone_hours),
        "restart_hours": float(run.restart_hours),
        "waiting_hours": float(run.waiting_hours),
        "billed_hours": start + float(run.billed_hours),
        "wall_hours": start + float(run.wall_hours),
    }


def policies(team: Scenario, choice: Choice, offer: Bill) -> dict[str, Plan]:
    """The plans on one offer's machines, by policy: on demand, on spot alone, and on spot with a switch."""
    plans = [plan for plan in choice.plans if plan.policy == "on_demand" and plan.bill.offer == offer.offer]
    if offer.mode == "spot":
        plans += plans_of(team, offer, choice.deadline_hours)
    return {plan.policy: plan for plan in plans}


def by_zone(team: Scenario, plan: Plan, deadline_hours: float) -> list[dict[str, Any]]:
    """A spot plan's simulated runs, grouped by the zone that each was in. The zone with most machines is first."""
    zones = spot_zones(team, plan.bill.pace)
    rows: list[dict[str, Any]] = []
    for turn, zone in enumerate(zones[: plan.trials]):
        runs = slice(turn, None, len(zones))  # the runs take the zones in turn
        row = {
            "available_fraction": zone.mean_up_hours / (zone.mean_up_hours + zone.mean_wait_hours),
            "mean_up_hours": zone.mean_up_hours,
            "late_chance": float(np.mean(plan.trial_hours[runs] > deadline_hours + 1e-6)),
            "mean_cost": float(plan.trial_costs[runs].mean()),
        }
        rows.append(row)
    return sorted(rows, key=lambda row: -row["available_fraction"])


def break_evens(team: Scenario, offer: Bill, firm: Plan | None) -> dict[str, float | None]:
    """The discount that covers spot's extra hours, and the time between interruptions at which it costs as `firm`."""
    discount = 1 - run_at(offer.pace, offer.saving).hours / steady_run(team, offer)["billed_hours"]
    mean_up_hours = None
    if offer.mode == "spot" and firm:
        zone = usual_zone(team, offer.gpu, offer.pace.nodes)

        def pays(hours: float) -> bool:
            changed = _on_spot(with_mean_up_hours(team, hours, zone), offer, offer.price_per_gpu_hour)
            return changed is not None and changed.total_cost < firm.bill.cost_before_credit

        mean_up_hours = threshold(pays, 1e-3, 1e5, steps=14)
    return {"break_even_discount": discount, "break_even_mean_up_hours": mean_up_hours}


def payback(team: Scenario, plans: dict[str, Plan], choice: Choice, *, engineering_cost: float) -> Tooling | None:
    """The cheapest spot policy within the accepted risk, against the best plan without spot. None if either is missing.

    Credits are left out, since they are spent only once, and so are the hours of a contract that a run does not use.
    So is what a better checkpoint interval would save without spot.
    """
    firm = choice.firm
    safe = [plan for plan in plans.values() if plan.bill.mode == "spot" and plan.risk <= team.spot.accepted_risk]
    if firm is None or not safe:
        return None
    if firm.credit.mean:  # it may have been chosen only for its credit
        firm = best_way(team.replace({"credits": []}), choice.deadline_hours).firm or firm
    on_spot = min(safe, key=lambda plan: plan.advice_score(team.job.value_of_a_day))
    unused = firm.bill.compute_cost * max(1 - firm.bill.hours / firm.bill.billed_hours, 0)
    without_spot = (firm.cost.mean + firm.credit.mean - unused) * share_left_when_tuned(team, firm)
    saved_a_run = without_spot - (on_spot.cost.mean + on_spot.credit.mean)
    runs_a_month = team.job.runs_per_year / 12
    a_month = {
        "saved": runs_a_month * saved_a_run,
        "researchers": -runs_a_month * people_cost(team.spot, on_spot.interruptions),
        "upkeep": -team.spot.upkeep_per_month,
    }
    left = sum(a_month.values())
    months = engineering_cost / left if left > 0 else math.inf
    return Tooling(engineering_cost=engineering_cost, a_month=a_month, payback_months=months)


def verdict(
    team: Scenario,
    *,
    choice: Choice,
    offer: Bill,
    steady: dict[str, Any],
    break_evens: dict[str, float | None],
    tooling: Tooling | None,
) -> Result:
    best = choice.best
    sentences = _advice(team, choice) if choice.acceptable else _nearest(team, choice)
    if best.bill.mode == "spot" and (warning := _not_worth_building(team, choice, tooling)):
        within = duration(choice.deadline_hours)
        sentences = [warning, f"If so, finish within {within} with {strong(_plan_text(best))}.", sentences[1]]
    elif best.bill.mode == "spot" and (choice.acceptable or tooling):
        sentences.append(_tooling_text(team, tooling))
    elif choice.acceptable:
        sentences.append(_against_spot(team, choice, offer))
    remarks = notes(team, choice)
    if choice.trial:
        remarks.insert(0, Note(trial_text(team, choice.trial, best.bill)))
    page = _html.verdict(sentences, remarks)
    if not team.requirements.data_stays_on_site:
        page += _html.box("paste", sum(map(_html.prose, instructions(best, team.spot)), _html.NOTHING))
    expected = {"provider": offer.provider, "gpu": offer.gpu, "illustrative": is_illustration(choice)}
    expected |= {name: hours for name, hours in steady.items() if name != "case"} | break_evens
    return Result(
        team=team,
        figures={
            "deadline_hours": choice.deadline_hours,
            "best": best,
            "acceptable": choice.acceptable,
            "gpus_for_deadline": choice.gpus_for_deadline,
            "trial": choice.trial,
            "plans": choice.plans,
            "whole_run": work_of(offer.pace),
            "case": steady["case"],
            "expected": expected,
            "replay": replay_history(team, offer, choice.deadline_hours) if offer.mode == "spot" else None,
            "tooling": tooling,
        },
        sentences=page,
        notes=remarks,
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _advice(team: Scenario, choice: Choice) -> list[str]:
    best = choice.best
    cost = money(best.cost.mean, team.currency)
    outcome = f"It averages {cost} and {duration(best.hours.mean)}"
    likely_cost = money(best.bill.total_cost, team.currency)
    if best.bill.mode != "spot" and cost != likely_cost:
        outcome += f" ({likely_cost} if our estimate of its speed is right)"
    if best.bill.mode == "spot" and (firm := choice.firm):
        outcome += f", against {money(firm.cost.mean, team.currency)} and {duration(firm.hours.mean)} without spot"
        if firm.gpu != best.gpu:
            outcome += f" on {firm.gpu}"
            outcome += "" if firm.bill.pace.basis == "measured" else ", whose speed is only an estimate"
    if best.bill.mode == "spot":
        outcome += f"; one run in ten costs over {money(best.cost.p90, team.currency)}"
    return [
        f"To finish within {duration(choice.deadline_hours)}, {strong('use ' + _plan_text(best))}.",
        f"{outcome}, and the chance of being late is {late_text(best, team.spot.accepted_risk)}.",
    ]


def _plan_text(plan: Plan) -> str:
    return plan_text(plan) if plan.bill.mode != "spot" else f"{plan.bill.name} {way_text(plan)}"


def _nearest(team: Scenario, choice: Choice) -> list[str]:
    """For a deadline or a budget that no plan meets."""
    best = choice.best
    if best.late_chance <= team.spot.accepted_risk:
        cost = money(best.cost.p90, team.currency, beside=team.job.budget)
        over = chance(best.over_budget_chance or 0, best.trials, beside=team.spot.accepted_risk)
        return [
            strong("No plan that is on time stays within the budget."),
            f"The nearest is {_plan_text(best)}: its chance of going over the budget is {over}, and nine runs in ten "
            f"cost under {cost}.",
        ]
    which = f"No plan on {best.gpu}" if choice.trial else "No plan"
    finishes = "finishes" if best.late_chance > 0.9 else "can be relied on to finish"
    sentences = [
        strong(f"{which} {finishes} within {duration(choice.deadline_hours)}."),
        f"The nearest is {_plan_text(best)}, for about {money(best.cost.mean, team.currency)}: its chance of being "
        f"late is {late_text(best, team.spot.accepted_risk)}, and nine runs in ten would finish within "
        f"{duration(best.hours.p90, beside=choice.deadline_hours)}.",
    ]
    if choice.gpus_for_deadline:
        sentences.append(f"To be on time, rent about {count(choice.gpus_for_deadline, 'GPU')} without spot.")
    return sentences


def _not_worth_building(team: Scenario, choice: Choice, tooling: Tooling | None) -> str:
    """A run can be cheaper on spot although making it safe there is not worth the work."""
    if tooling is None or tooling.payback_months <= team.spot.payback_months:
        return ""
    if not choice.acceptable or choice.firm is None or choice.firm.risk > team.spot.accepted_risk:
        return ""
    advice = "Use spot only if your jobs already checkpoint and restart automatically"
    if math.isinf(tooling.payback_months):
        advice = "Use spot only if other work already pays for automatic checkpoints and restarts"
    return f"{strong(advice)}: {_payback_text(team, tooling)}."


def _payback_text(team: Scenario, tooling: Tooling) -> str:
    how_often = f"at {count(team.job.runs_per_year, 'run')} a year"
    if math.isinf(tooling.payback_months):
        return f"{how_often}, upkeep and lost time cost more than spot saves, so that tooling is never repaid"
    cost = money(tooling.engineering_cost, team.currency)
    return f"{how_often}, the {cost} to build that tooling takes {count(tooling.payback_months, 'month')} to repay"


def _tooling_text(team: Scenario, tooling: Tooling | None) -> str:
    needs = "Spot needs automatic checkpoints and restarts"
    if tooling is None:
        return f"{needs}, but we found no saving from which to repay that tooling."
    if tooling.payback_months:
        return f"{needs}: {_payback_text(team, tooling)}."
    return f"{needs}, which you have already, and the cost of their upkeep and of lost time is less than spot saves."


def _against_spot(team: Scenario, choice: Choice, offer: Bill) -> str:
    best = choice.best
    on_spot = [plan for plan in choice.plans if plan.bill.mode == "spot"]
    if on_spot:
        rival = min(on_spot, key=lambda plan: plan.gpu != best.gpu)
        late = late_text(rival, team.spot.accepted_risk)
        text = (
            f"The cheapest spot plan on {rival.gpu} averages {money(rival.cost.mean, team.currency)} and "
            f"{duration(rival.hours.mean)}, and its chance of being late is {late}"
        )
        if rival.risk <= team.spot.accepted_risk and rival.gpu == best.gpu and rival.cost.mean < best.cost.mean:
            price = "your people's time" if rival.people_cost else "the longer wait"
            text += f", so it saves too little to be worth {price}"
            if best.cost.mean * share_left_when_tuned(team, best) < rival.cost.mean:
                text += ": a better checkpoint interval saves more on demand"
        return f"{text}."
    if team.requirements.no_interruptions:
        return "Your requirements rule out spot."
    if offer.mode != "spot":
        return "On spot, the job would be preempted too often ever to finish."
    return "There is no spot offer to compare."


def notes(team: Scenario, choice: Choice) -> list[Note]:
    """What the choice rests on, and what could be asked for or measured to improve it."""
    best = choice.best
    offer = worked_offer(team, choice)
    uses_spot = best.bill.mode == "spot"
    return [
        *_slowness_notes(team, choice),
        *market(team, team.loaded.offers).notes,
        *speed_notes(team, best.bill),
        *credit_notes(team, {best.provider: best.credit.mean}),
        *holding_notes(team, best.bill),
        *network_notes(team, choice),
        *_deadline_notes(team, choice),
        *_zone_notes(team, choice, offer),
        *history_notes(team, offer, choice.deadline_hours, decisive=uses_spot),
        *people_notes(team, best, choice.firm),
    ]


def _deadline_is_assumed(team: Scenario, choice: Choice) -> bool:
    return team.job.deadline_hours is None and choice.deadline_hours == deadline(team)


def _slowness_notes(team: Scenario, choice: Choice) -> list[Note]:
    """Where it is the estimate of the speed that may make the plan late. The odds hold that doubt already."""
    best = choice.best.bill
    if best.pace.basis == "measured" or _deadline_is_assumed(team, choice):
        return []
    fast, slow = (hours_at(best.pace, best.saving, chance) for chance in (0.05, 0.95))
    if fast <= choice.deadline_hours < slow:
        return [Condition("Measure the job's speed first, since it is only an estimate and a slow run would be late.")]
    return []


def is_illustration(choice: Choice) -> bool:
    """Whether the working uses an assumed spot price, because no real one can be used."""
    return all(offer.mode != "spot" for offer in choice.bills)


def _deadline_notes(team: Scenario, choice: Choice) -> list[Note]:
    """For a team with no deadline: the one that was kept to, and what patience could save."""
    if not _deadline_is_assumed(team, choice):
        return []
    assumed = duration(choice.deadline_hours)
    text = f"You gave no deadline, so we assume {assumed}, which is roughly twice the job's usual running time."
    cheapest = next(plan for plan in choice.plans if plan.gpu == choice.best.gpu)
    saving = choice.best.cost.mean - cheapest.cost.mean
    if cheapest.late_chance > team.spot.accepted_risk and saving > 0:
        text += f" A later job.deadline_hours could save up to {money(saving, team.currency)}."
    return [Note(text)]


def _zone_notes(team: Scenario, choice: Choice, offer: Bill) -> list[Note]:
    """Where the rate of preemptions comes from, unless the team gave it or has no spot offer."""
    if team.given("spot.mean_up_hours") or is_illustration(choice):
        return []
    action = "Zones differ widely, so measure yours and set spot.mean_up_hours."
    if zone_is_known(team):
        text = f"The rate of preemptions is the median of {TRACES['V100']}. {action}"
        return [Note(text, is_caution=choice.best.bill.mode == "spot")]
    text = f"The rate of preemptions comes from {TRACES[traced_gpu(team.loaded.gpus.get(offer.gpu))]}."
    largest = max(zone.traced_gpus or 0 for zone in zones_of(team, offer.gpu, offer.pace.nodes))
    if team.job.gpus > largest:
        text += f" They cover at most {count(largest, 'GPU')}, so the rate for your {team.job.gpus:,} is extrapolated."
    return [Note(f"{text} {action}")]
