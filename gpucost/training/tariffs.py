"""What a provider charges for all but the GPUs."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from gpucost._files import data_rows
from gpucost.formulas.transfer import tiered_cost
from gpucost.scenario import Scenario, remembered

STAND_IN = "AWS"
_ALIASES = {"amazon": "aws", "amazon web services": "aws", "google": "gcp", "google cloud": "gcp"}
_ALIASES |= {"google cloud platform": "gcp", "microsoft": "azure", "microsoft azure": "azure"}


@dataclass(frozen=True)
class Tariff:
    disk_per_gb_month: float
    free_iops: float
    disk_per_iops_month: float
    object_per_gb_month: float
    egress_tier_sizes_gb: tuple[float, ...]
    egress_tier_prices: tuple[float, ...]
    between_regions_per_gb: float
    minimum_minutes: float
    step_seconds: float
    borrowed: bool  # neither the team nor the book has this provider's own

    def egress_cost(self, gb: float) -> float:
        return float(tiered_cost(gb=gb, tier_sizes_gb=self.egress_tier_sizes_gb, prices_per_gb=self.egress_tier_prices))


def provider_key(name: str) -> str:
    return _ALIASES.get(name.casefold(), name.casefold())


@cache
def _listed() -> dict[str, dict[str, tuple[float, ...]]]:
    table: dict[str, dict[str, tuple[float, ...]]] = {}
    for row in data_rows("tariffs.csv"):
        table.setdefault(provider_key(row["provider"]), {})[row["item"]] = tuple(map(float, row["value"].split()))
    return table


@remembered
def tariff_of(scenario: Scenario, provider: str) -> Tariff:
    """The team's figure for this provider, or else for all, or else the provider's list price, or else AWS's."""
    key = provider_key(provider)
    items: dict[str, Any] = {}
    for item, numbers in (_listed()[provider_key(STAND_IN)] | _listed().get(key, {})).items():
        converted = tuple(map(scenario.from_usd, numbers)) if "_per_" in item or item.endswith("prices") else numbers
        items[item] = converted if "_tier_" in item else converted[0]
    own = {provider_key(name): tariff for name, tariff in (scenario.tariffs or {}).items()}
    for tariff in (own[name] for name in ("all", key) if name in own):
        items |= {item: value for item, value in tariff if value is not None}
    if "egress_per_gb" in items:
        items |= {"egress_tier_sizes_gb": (), "egress_tier_prices": (items.pop("egress_per_gb"),)}
    return Tariff(**items, borrowed=key not in _listed() and not own.keys() & {"all", key})
