"""Words for the ways to run one job."""

from gpucost.training.plans import Plan

POLICIES = {
    "on_demand": "on-demand",
    "committed": "a commitment",
    "spot": "spot alone",
    "spot_then_on_demand": "spot with a switch",
}


def plan_text(plan: Plan) -> str:
    return f"{POLICIES[plan.policy]} on {plan.bill.name}"
