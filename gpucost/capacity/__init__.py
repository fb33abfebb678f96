"""Many months: demand, futures, holdings, the ledger and the search.

`situation_of` gathers all that a plan depends on. The other steps take that situation, changed or not.
"""

from typing import TYPE_CHECKING

from gpucost._lazy import lazily

if TYPE_CHECKING:
    from gpucost.capacity.bargaining import targets
    from gpucost.capacity.budget import break_evens, owned_cluster, purchase_of, waiting, yearly_budget
    from gpucost.capacity.deciding import deciding_defaults
    from gpucost.capacity.flip_search import flips, nearest_flip
    from gpucost.capacity.hindsight import backtests
    from gpucost.capacity.inputs import renting_situation, situation_of
    from gpucost.capacity.plans import described
    from gpucost.capacity.rivals import contest, renting_plans
    from gpucost.capacity.tables import monthly_costs
    from gpucost.capacity.words import flip_text, option_text, plan_label, rate_text
    from gpucost.capacity.worth_asking import gpu_trial, server_to_quote

__all__ = [
    "backtests",
    "break_evens",
    "contest",
    "deciding_defaults",
    "described",
    "flip_text",
    "flips",
    "gpu_trial",
    "monthly_costs",
    "nearest_flip",
    "option_text",
    "owned_cluster",
    "plan_label",
    "purchase_of",
    "rate_text",
    "renting_plans",
    "renting_situation",
    "server_to_quote",
    "situation_of",
    "targets",
    "waiting",
    "yearly_budget",
]

__getattr__, __dir__ = lazily(
    __name__,
    {
        "capacity.bargaining": ["targets"],
        "capacity.budget": ["break_evens", "owned_cluster", "purchase_of", "waiting", "yearly_budget"],
        "capacity.words": ["flip_text", "option_text", "plan_label", "rate_text"],
        "capacity.deciding": ["deciding_defaults"],
        "capacity.hindsight": ["backtests"],
        "capacity.inputs": ["renting_situation", "situation_of"],
        "capacity.plans": ["described"],
        "capacity.rivals": ["contest", "renting_plans"],
        "capacity.flip_search": ["flips", "nearest_flip"],
        "capacity.tables": ["monthly_costs"],
        "capacity.worth_asking": ["gpu_trial", "server_to_quote"],
    },
)
