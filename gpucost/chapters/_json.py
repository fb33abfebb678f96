"""Results as data. Every key that gets out is a promise."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import numpy as np

# The models' classes hold more than is published. Of those not named here, every field is.
_PUBLISHED = {
    "Bill": "provider instance region gpu mode term_months price_per_gpu_hour instances fabric fabric_assumed hours "
    "billed_hours overrun_hours compute_cost disk_cost object_storage_cost egress_cost between_regions_cost "
    "total_cost meets_deadline held_gpus credit_used",
    "Plan": "provider instance gpu policy interval_minutes interval_steps cost hours late_chance over_budget_chance "
    "milestones saves_only_at_end",
    "Rate": "provider gpu mode term_months price_per_gpu_hour speed effective_per_gpu_hour",
    "BreakEven": "provider gpu mode term_months rent_per_gpu_hour allocated_fraction",
    "Flip": "key likely value winner range",
    "Target": "provider gpu mode term_months price_per_gpu_hour wins_below_per_gpu_hour",
    "CapacityPlan": "kind owned_gpus committed_gpus provider gpu term_months steps likely_present_cost present_cost "
    "win_share cash_by_year signed_for paid_today idle_gpus idle_fraction review_month "
    "allowed name unserved_fraction",
}


def _published(record: Any) -> list[str]:
    names = _PUBLISHED.get(type(record).__name__)
    return names.split() if names else [each.name for each in fields(record)]


def as_data(value: Any, infinite: list[str] | None = None, key: str = "") -> Any:
    """Plain lists, dicts and numbers. Given the list `infinite`, infinity becomes None and its key joins that list."""
    if is_dataclass(value):
        value = {name: getattr(value, name) for name in _published(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: as_data(inner, infinite, name) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(inner, infinite, key) for inner in value]
    if isinstance(value, date):
        return value.isoformat()
    if infinite is not None and isinstance(value, float) and math.isinf(value):
        infinite.append(key)
        return None
    return value
