"""Words for the ways to run one job."""

from gpucost._words import chance, duration, money, number, term_text
from gpucost.scenario import Scenario
from gpucost.training.bills import HELD, Bill
from gpucost.training.job import workload_of
from gpucost.training.plans import Plan
from gpucost.training.run import Run
from gpucost.training.tryouts import Tryout

POLICIES = {
    "on_demand": "on-demand",
    "committed": "a reserved contract",
    "held": "GPUs that you hold",
    "spot": "spot alone",
    "spot_then_on_demand": "spot with a switch",
}


def way_text(plan: Plan) -> str:
    """How it is paid for, in words for someone who has not read the chapter on spot."""
    if plan.bill.term_months:
        return f"on a {term_text(plan.bill.term_months)}"
    if plan.policy == "spot_then_on_demand":
        return "on spot, moving to on-demand if the run falls behind"
    return "on spot" if plan.policy == "spot" else "on demand"


def plan_text(plan: Plan) -> str:
    if plan.policy == HELD:
        return plan.bill.name
    beside = f", beside {plan.bill.held_gpus:,} that you hold" if plan.bill.held_gpus else ""
    return f"{POLICIES[plan.policy]} on {plan.bill.name}{beside}"


def interval_text(run: Run, interval_hours: float) -> str:
    """How a run saves, to follow "with"."""
    if run.saves_only_at_end(interval_hours):
        return "one checkpoint, at the end"
    return f"a checkpoint every {duration(interval_hours)}"


def saving_text(plan: Plan) -> str:
    return interval_text(plan.bill.run, plan.interval_minutes / 60)


def late_text(plan: Plan, accepted_risk: float | None = None) -> str:
    return chance(plan.late_chance, plan.trials, beside=accepted_risk)


def speed_text(scenario: Scenario, tokens_per_s: float) -> str:
    """In the unit in which the team gave its job."""
    if scenario.job.samples:
        return f"{number(tokens_per_s / workload_of(scenario).seq_len)} samples"
    return f"{number(tokens_per_s)} tokens"


def trial_text(scenario: Scenario, trial: Tryout | None, leader: Bill) -> str:
    if trial is None:
        return ""
    where = f"spot on {trial.name}" if trial.mode == "spot" else trial.name
    given = f", and we estimate {speed_text(scenario, trial.tokens_per_s_per_gpu)}"
    if leader.pace.basis != "measured":
        theirs = speed_text(scenario, trial.leader_tokens_per_s_per_gpu)
        given += f". That assumes {theirs} on {leader.gpu}, so time both"
    cost = money(trial.cost, scenario.currency)
    return (
        f"Give {where} a trial: the job may cost only {cost} there, but we have not measured its speed. It wins if it "
        f"runs above about {speed_text(scenario, trial.wins_above_tokens_per_s_per_gpu)} a second per GPU{given}."
    )
