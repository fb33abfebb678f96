"""Which of the inputs that decide the answer are still defaults."""

from dataclasses import dataclass

from gpucost._words import listed
from gpucost.capacity.demand import profile
from gpucost.capacity.futures import UNCERTAIN
from gpucost.capacity.supply import supply
from gpucost.chapters import on_prem, spot
from gpucost.chapters.decision.constraints import signed_places
from gpucost.scenario import Scenario
from gpucost.training.pace import measured_rates

_NEAR = 1  # a flip this many of an input's ranges away makes it a deciding input
_STEPS = {
    "demand.level": "how far your history may be from true demand",
    "demand.growth_per_year": "a range for growth, from your plans",
    "money.rental_change_per_year": "your own view of where rents are going",
    "owned.life_months": "how long you would keep the servers",
    "owned.resale_fraction": "a buy-back offer",
    "owned.power_per_kwh": "your price of power",
    "owned.staff_per_year": "the full cost of a person",
}


@dataclass(frozen=True)
class Guess:
    key: str
    label: str
    next_step: str

    @property
    def basic(self) -> bool:
        """Whether the memo means little until it is replaced."""
        return self.key in ("demand.file", "prices", "owned.server_price")


def guesses(scenario: Scenario) -> tuple[Guess, ...]:
    """The most useful to replace comes first."""
    owning, rent, plan = on_prem.study(scenario), supply(scenario), spot.study(scenario).best
    best = owning.options[0]
    used = [rate.bill.offer for rate in (rent.on_demand, best.fleet.rate) if rate] + [plan.bill.offer]
    near = [flip.key for flip in owning.flips if flip.distance <= _NEAR]
    may_buy = owning.buy or (not scenario.requirements.no_purchase and owning.owning.win_share >= 0.05)
    signed = [place.machine for place in signed_places(scenario, best.fleet)]
    machines = signed + [rent.on_demand.bill.machine, plan.bill.machine] * best.fleet.rents
    untried = dict.fromkeys(one.gpu for one in machines if one.gpu not in measured_rates(scenario))
    running = ("staff_per_year", "site", "life_months", "support_fraction")
    candidates = [
        (profile(scenario).basis == "generated", "demand.file", "demand", "a few months of GPU use"),
        (
            any(offer.made_up or offer in scenario.loaded.list_offers for offer in used),
            "prices",
            "the prices",
            "quotes from providers that have the capacity",
        ),
        (
            not scenario.owned.server_price and (may_buy or "owned.server_price" in near),
            "owned.server_price",
            "a server's price",
            "a quote for a server",
        ),
        (
            not any(scenario.given(f"job.{key}") for key in ("tokens", "samples", "hours")),
            "job.tokens",
            "the job",
            "your job's model, GPUs and tokens",
        ),
        (
            bool(untried),
            "job.tokens_per_s_per_gpu",
            "the job's speed" + f" on {listed(untried)}" * bool(measured_rates(scenario)),
            f"an hour's trial of the job on {listed(untried)}",
        ),
        (any(one.fabric.assumed for one in machines), "fabric", "an offer's fabric", "the fabric of each quote"),
        (
            best.fleet.rents and plan.bill.mode == "spot" and not scenario.given("spot.mean_up_hours"),
            "spot.file",
            "spot's interruptions",
            "a week of spot availability",
        ),
        (
            scenario.locality.data_on_site and not scenario.given("locality.read_tb_per_day"),
            "locality.read_tb_per_day",
            "the data's traffic",
            "how much data the GPUs read in a day",
        ),
        *((not scenario.given(key), key, UNCERTAIN[key].label, _STEPS[key]) for key in near if key in _STEPS),
        (
            owning.buy and not all(scenario.given(f"owned.{key}") for key in running),
            next((f"owned.{key}" for key in running if not scenario.given(f"owned.{key}")), ""),
            "the costs of running servers",
            "your own figures for staff, the site, support and the servers' life",
        ),
    ]
    return tuple(Guess(*about) for applies, *about in candidates if applies)
