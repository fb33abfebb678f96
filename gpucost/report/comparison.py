"""Two runs side by side, as `gpucost.compare` returns them."""

import json
import math
from copy import deepcopy
from typing import Any

from gpucost._html import NOTHING, Html, box, bullets, code, heading, prose, strong, table
from gpucost._words import count, duration, listed, mode_text, money, percent, term_text
from gpucost.comparison import MODEL, Change, Difference
from gpucost.comparison.sides import Side
from gpucost.report.inputs import value_text
from gpucost.scenario.logs import NAMED_AFTER_HOSTS
from gpucost.scenario.schema import about
from gpucost.training.bills import offer_name, prices_of
from gpucost.training.words import POLICIES

_MOST_PRICES = 4


class Comparison:
    """Which inputs differ, both recommendations, and each change's part in the difference in cost."""

    def __init__(self, difference: Difference) -> None:
        self._difference = difference

    def to_dict(self) -> dict[str, Any]:
        """What `gpucost compare --json` prints."""
        found = self._difference
        changes = [
            {
                "key": change.key,
                "before": {key: _value(found.before, key) for key in change.inputs},
                "after": {key: _value(found.after, key) for key in change.inputs},
                "effect": change.effect,
            }
            for change in found.changes
        ]
        notes = [note.text for note in found.notes]
        return {
            "before": _side_data(found.before),
            "after": _side_data(found.after),
            "difference": found.total,
            "changes": changes,
            "notes": [*found.conditions, *notes],
            "cautions": [note.text for note in found.notes if note.is_caution],
        }

    def __repr__(self) -> str:
        return _page(self._difference).text

    def _repr_html_(self) -> str:
        return _page(self._difference)._repr_html_()


def _side_data(side: Side) -> dict[str, Any] | None:
    if side.plan is None:
        return None
    return deepcopy(side.plan) | {"question": side.question, "currency": side.currency}


def _value(side: Side, key: str) -> Any:
    value = side.value(key)
    if value and key in NAMED_AFTER_HOSTS:
        return count(len(value) if isinstance(value, list) else 1, "file")
    return deepcopy(value)


def _page(found: Difference) -> Html:
    page = box("cautions", bullets(note.text for note in found.notes if note.is_caution))
    plans = bullets([_side_text("First run", found.before), _side_text("Second run", found.after)])
    page += box("answer", prose(_headline(found), *found.conditions) + plans)
    page += _effects(found)
    lines = [line for change in found.changes for line in _change_lines(change, found.before, found.after)]
    if lines:
        page += heading("What differs") + bullets(lines)
    return page + box("small", prose(*(note.text for note in found.notes if not note.is_caution)))


def _headline(found: Difference) -> str:
    same_inputs = "" if any(change.inputs for change in found.changes) else "No input differs. "
    if found.total is None:
        return f"{same_inputs}The two costs cannot be compared."
    assert found.before.costs
    subject = (
        "The project's expected cost" if found.after.question == "project" else "The expected cost in today's money"
    )
    if found.period_effect:
        period = count(found.after.value("money.horizon_months"), "month")
        if "money.after_horizon" in found.changes[0].inputs:
            period += f" and assuming that your need for GPUs then {found.after.value('money.after_horizon')}"
        subject = f"Counting both runs over {period}, {subject.lower()}"
    gap = found.total - found.period_effect
    base = found.before.costs["mean"] + found.period_effect
    if abs(gap) < 0.005:
        return f"{same_inputs}{subject} is {strong('the same')}."
    moves = strong(f"{'rises' if gap > 0 else 'falls'} by {money(abs(gap), found.after.currency)}")
    share = f" ({percent(abs(gap) / base)})" if base > 0 else ""
    return f"{same_inputs}{subject} {moves}{share}."


def _side_text(name: str, side: Side) -> str:
    label = strong(name)
    if side.is_stored:
        label += f" (built {side.built_on})" if side.built_on else f" (built by version {side.version})"
    if side.plan is None:
        return f"{label}: no plan for the project."
    if side.question == "project":
        advice = _project_text(side.plan)
        period = ""
    else:
        advice = listed(_signed_first(side.plan)) or "sign nothing new"
        if any(step["signed_month"] and step["action"] != "rent" for step in side.plan.get("steps", ())):
            advice += " for now, and add capacity later"
        period = f" over {count(side.value('money.horizon_months'), 'month')}"
    if side.costs is None:
        return f"{label}: {advice}."
    mean, low, high = (_amount(side.costs[name], side.currency) for name in ("mean", "p10", "p90"))
    spread = f" (10th to 90th percentile: {low} to {high})" if low != high else ""
    return f"{label}: {advice}. In all, the plan costs {mean}{period}{spread}."


def _amount(value: float | None, currency: str) -> str:
    return "without limit" if value is None else money(value, currency)


def _project_text(plan: dict[str, Any]) -> str:
    hours = duration(plan["hours"]["mean"] or math.inf)
    if months := plan.get("start_month"):
        hours += f" (including a wait of {count(months, 'month')})"
    return f"{plan['gpus']:,} {plan['gpu']} at {plan['provider']} for {hours}, using {POLICIES[plan['policy']]}"


def _signed_first(plan: dict[str, Any]) -> list[str]:
    """What a plan signs on its first day. The first release had no steps, and did not say which servers."""
    if "steps" in plan:
        steps = [step for step in plan["steps"] if step["signed_month"] == 0 and step["action"] in ("buy", "commit")]
    else:
        purchase = {"action": "buy", "gpus": plan["owned_gpus"], "gpu": "GPUs"}
        contract = plan | {"action": "commit", "gpus": plan["committed_gpus"], "month": 0}
        steps = [step for step in (purchase, contract) if step["gpus"]]
    texts = []
    for step in steps:
        gpus = f"{step['gpus']:,} {step['gpu']}"
        whose = f" for {step['workload']}" if "workload" in step else ""
        if step["action"] == "buy":
            texts.append(f"buy {gpus}{whose}")
        else:
            start = f" from month {step['month']}" if step["month"] else ""
            texts.append(f"commit to {gpus} at {step['provider']} on a {term_text(step['term_months'])}{start}{whose}")
    return texts


def _effects(found: Difference) -> Html:
    def signed(amount: float) -> str:
        sign = "+" if amount >= 0.005 else ""
        return sign + money(round(amount, 2), found.after.currency)

    rows = [(code(change.key), signed(change.effect)) for change in found.changes if change.effect is not None]
    if not rows or found.total is None:
        return NOTHING
    return table(("Change", "Effect on the cost"), [*rows, (strong("Total"), strong(signed(found.total)))])


def _change_lines(change: Change, before: Side, after: Side) -> list[str]:
    if change.key == MODEL:
        return [f"{code(MODEL)}: gpucost's own model, defaults or list prices have changed since the stored run"]
    lines = []
    for key in change.inputs:
        if key == "prices" and before.offers and after.offers:
            lines += [f"{code(key)}: {text}" for text in _price_changes(before, after)]
        elif key == "workloads":
            lines += _workload_changes(before, after) or [f"{code(key)}: the contents of their files differ"]
        elif about(key).holds in ("file", "files") and before.value(key) and after.value(key):
            lines.append(f"{code(key)}: the contents differ")
        else:
            lines.append(f"{code(key)}: {_input_text(before, key)} → {_input_text(after, key)}")
    return lines


def _workload_changes(before: Side, after: Side) -> list[str]:
    old = _as_typed(before)
    new = _as_typed(after)
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return [f"{code(key)}: {old.get(key, 'not given')} → {new.get(key, 'not given')}" for key in keys]


def _as_typed(side: Side) -> dict[str, str]:
    """Each input of each workload, by its dotted key."""
    typed = {}
    for name, inputs in (side.value("workloads") or {}).items():
        for key, value in inputs.items():
            typed[f"workloads.{name}.{key}"] = json.dumps(value, ensure_ascii=False).replace('"', "")
    return typed


def _input_text(side: Side, key: str) -> str:
    value = _value(side, key)
    if value is None:
        return "not given"
    text = value_text(value, about(key).unit, side.currency)
    return text if side.states(key) else f"{text} ({side.inputs[key].origin})"


def _prices(side: Side) -> dict[str, tuple[float, str]]:
    """The lowest price and its currency, for each machine and way to pay."""
    found: dict[str, tuple[float, str]] = {}
    for offer in side.offers or ():
        for price in prices_of(offer):
            name = f"{offer_name(offer)}, {mode_text(price.mode, price.term_months)}"
            if offer.start_month:
                name += f", from month {offer.start_month}"
            quoted = (price.per_gpu_hour, offer.currency if offer.currency_stated else side.currency)
            found[name] = min(quoted, found.get(name, quoted))
    return found


def _price_changes(before: Side, after: Side) -> list[str]:
    """The prices that moved most, then those that came and went."""
    old = _prices(before)
    new = _prices(after)
    moved = [name for name in old if name in new and old[name] != new[name]]
    moved.sort(key=lambda name: -abs(new[name][0] / old[name][0] - 1))
    texts = [f"{name}: {money(*old[name])} → {money(*new[name])} a GPU-hour" for name in moved]
    texts += [f"{name}: new, at {money(*new[name])} a GPU-hour" for name in new if name not in old]
    texts += [f"{name}: no longer offered" for name in old if name not in new]
    if len(texts) > _MOST_PRICES + 1:
        return [*texts[:_MOST_PRICES], f"{len(texts) - _MOST_PRICES:,} more prices differ"]
    return texts or ["the price sheets differ, but each machine's lowest prices are the same"]
