"""The team's hard limits, and what each removes."""

from collections.abc import Collection
from typing import Any

from gpucost._notes import Note
from gpucost._words import count, listed, money
from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.scenario.fields import Requirements

LIFTED: dict[str, Any] = {  # the value of each key that asks for nothing
    "requirements.data_stays_on_site": False,
    "requirements.no_purchase": False,
    "requirements.purchase_budget": None,
    "requirements.signing_budget": None,
    "requirements.longest_term_months": None,
    "requirements.no_interruptions": False,
}
_SPOT_BARRED = "a spot price that your requirements rule out"
_TERM_BARRED = "a longer term than your requirements allow"
OWES_TOO_MUCH = "a contract that owes more than your signing budget"
BARRED = {  # why a price may be ruled out, and the requirement behind each reason
    _SPOT_BARRED: "requirements.no_interruptions",
    _TERM_BARRED: "requirements.longest_term_months",
    OWES_TOO_MUCH: "requirements.signing_budget",
}
_WORDING = {
    "requirements.data_stays_on_site": "the data may not leave the site",
    "requirements.no_purchase": "no servers may be bought",
    "requirements.no_interruptions": "jobs may not be preempted",
    "requirements.signing_budget": "a contract must stay within your signing budget",
}
_EFFECTS_ON_RENTING = {
    "requirements.data_stays_on_site": "renting is priced here for comparison only",
    "requirements.longest_term_months": "longer contracts are left out",
    "requirements.no_interruptions": "spot is left out",
}


def in_force(requirements: Requirements) -> list[str]:
    return [
        key for key, lifted in LIFTED.items() if getattr(requirements, key.removeprefix("requirements.")) is not lifted
    ]


def without_each_limit(team: Scenario) -> dict[str, Scenario]:
    """The team with one of its limits lifted, by that limit's key. Choosing by the bad case counts as a limit."""
    lifted = {key: LIFTED[key] for key in in_force(team.requirements)}
    if team.money.minimise == "p90":
        lifted["money.minimise"] = "mean"
    return {key: team.replace({key: value}) for key, value in lifted.items()}


def ruled_out(requirements: Requirements, mode: str, term_months: float | None) -> str | None:
    """Why a price may not be used, if it may not."""
    longest = requirements.longest_term_months
    if mode == "spot" and requirements.no_interruptions:
        return _SPOT_BARRED
    if term_months and longest is not None and term_months > longest:
        return _TERM_BARRED
    return None


def requirement_text(requirements: Requirements, key: str, currency: str) -> str:
    if key == "requirements.purchase_budget":
        return f"purchases stay within {money(requirements.purchase_budget or 0, currency)}"
    if key == "requirements.signing_budget":
        return f"what you sign today commits you to at most {money(requirements.signing_budget or 0, currency)}"
    return _ban_text(requirements, key)


def _ban_text(requirements: Requirements, key: str) -> str:
    if key != "requirements.longest_term_months":
        return _WORDING[key]
    if longest := requirements.longest_term_months:
        return f"no contract may be longer than {count(longest, 'month')}"
    return "no contract may be signed"


def unmet_error(requirements: Requirements, reasons: Collection[str | None]) -> InputError:
    """For a team that is left without a quote, for these reasons among others."""
    keys = [key for reason, key in BARRED.items() if reason in reasons]
    demands = " and ".join(f"that {_ban_text(requirements, key)}" for key in keys)
    noun = "requirement" if len(keys) == 1 else "requirements"
    problem = f"No quote of yours for this work meets your {noun} {demands}"
    return InputError(f"{listed(keys)}: {problem}. Add a quote that does, or relax the requirement.")


def renting_notes(requirements: Requirements) -> list[Note]:
    """For the chapters that price renting."""
    return [
        Note(f"Since {_ban_text(requirements, key)}, {_EFFECTS_ON_RENTING[key]}.")
        for key in in_force(requirements)
        if key in _EFFECTS_ON_RENTING
    ]
