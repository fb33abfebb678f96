"""Words for the ways to run one job."""

from gpucost._words import chance, money, number
from gpucost.training.bills import Bill
from gpucost.training.plans import Plan
from gpucost.training.tryouts import Tryout

POLICIES = {
    "on_demand": "on-demand",
    "committed": "a commitment",
    "spot": "spot alone",
    "spot_then_on_demand": "spot with a switch",
}


def plan_text(plan: Plan) -> str:
    return f"{POLICIES[plan.policy]} on {plan.bill.name}"


def late_text(plan: Plan) -> str:
    return chance(plan.late_chance, plan.trials)


def trial_text(trial: Tryout | None, leader: Bill, currency: str) -> str:
    if trial is None:
        return ""
    where = f"spot on {trial.name}" if trial.mode == "spot" else trial.name
    given = ""
    if leader.pace.basis != "measured":
        given = f", if {leader.gpu} makes its estimated {number(trial.leader_tokens_per_s_per_gpu)}, so time both"
    return (
        f"Give {where} a trial: it may cost {money(trial.cost, currency)}, but its speed is a guess. It wins above "
        f"{number(trial.wins_above_tokens_per_s_per_gpu)} tokens a second per GPU{given}."
    )
