"""The page's form. Each field is named by the scenario key that it fills."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape

from gpucost._files import data_rows
from gpucost.records.gpus import specifications

QUOTES = "quotes"
OTHER_LINES = "other_lines"
EXAMPLE_QUOTES = """\
provider,gpu,gpus,per,price,term
Example A,H100,8,instance-hour,$30,
Example B,H100,8,gpu-hour,$3.40,
Example C,H100,8,instance-month,$13000,1 year
"""


@dataclass(frozen=True)
class Entry:
    name: str  # a scenario key; in a list, it has the item's number and then the item's key
    label: str
    kind: str = "text"  # or GPUs, number, money, large money, %, range of %, tokens, deadline, switch
    hint: str = ""
    suggestions: str = ""  # the list that the browser offers
    choices: Mapping[str, str] = field(default_factory=dict)


def _items(key: str, count: int, entries: Sequence[Entry]) -> list[list[Entry]]:
    return [[replace(entry, name=f"{key}.{place}.{entry.name}") for entry in entries] for place in range(count)]


CURRENCY = Entry("currency", "The currency of your memo", hint="USD if you leave it empty.", suggestions="currencies")
RATES = [
    Entry(f"exchange_rates.{row['currency']}", f"One {row['currency']}, in the currency of your memo", "number")
    for row in data_rows("exchange_rates.csv")
]
FLEET = [
    Entry(
        "demand.gpu",
        "The GPU that you use now",
        hint="If empty, the one that you measured, or else H100.",
        suggestions="gpus",
    ),
    Entry("demand.baseline_gpus", "GPUs in use most of the time", "GPUs", "For example, 32."),
    Entry("demand.peak_gpus", "GPUs in use at the peak", "GPUs", "Leave it empty if your use is steady."),
    Entry("demand.peak_fraction", "Share of the time at that peak", "%", "For example, 20%."),
    Entry("demand.spend_per_month", "Or what you spend a month", "large money", "On GPUs rented by the hour."),
    Entry("job.provider", "The provider that you pay now", hint="As your quotes name it. It tells what a spend buys."),
]
PROJECT = [
    Entry("job.model", "The model, or one of its size", hint="For example, Llama 3.1 70B.", suggestions="models"),
    Entry("job.tokens", "Tokens to train on", "tokens", "For example, 300B or 1.5T."),
    Entry("job.deadline_hours", "Finish by", "deadline", "A date as year-month-day, or hours from now."),
]
HOLDINGS = _items(
    "holdings",
    4,
    [
        Entry("kind", "What it is", choices={"": "", "committed": "A contract", "owned": "Servers that we own"}),
        Entry("gpu", "Its GPU", suggestions="gpus"),
        Entry("gpus", "How many GPUs", "GPUs"),
        Entry("months_left", "Months left", "number", "Of the contract, or of the servers' life."),
        Entry("price_per_gpu_hour", "Price for a GPU-hour", "money"),
        Entry("cost_per_month", "Or the whole cost a month", "large money", "For servers: power, space and support."),
        Entry("provider", "Its provider", hint="You may leave it empty."),
    ],
)
CREDITS = _items(
    "credits",
    2,
    [
        Entry("provider", "Credit with", hint="The provider, as your quotes name it."),
        Entry("amount", "Credit left", "large money"),
        Entry("months_left", "Months until it expires", "number"),
    ],
)
SERVER = [
    Entry("owned.gpu", "The server's GPU", suggestions="gpus"),
    Entry("owned.server_price", "Price of one server", "large money", "With eight GPUs."),
]
OUTLOOK = [
    Entry(
        "demand.growth_per_year",
        "Growth in your use, each year",
        "range of %",
        "Low, likely and high, as in −10%, 10%, 40%. One value counts as certain.",
    ),
    Entry("money.horizon_months", "Months to plan for", "number"),
    Entry("job.gpus", "GPUs in your largest job", "GPUs", "A job on several machines needs a fast network."),
    Entry("job.tokens_per_s_per_gpu", "Tokens a second on one GPU", "tokens", "If you have measured your model."),
    Entry("job.gpu", "The GPU that you measured", hint="If empty, the one that you use now.", suggestions="gpus"),
    Entry("team", "Your team's name"),
]
REQUIREMENTS = [
    Entry("requirements.longest_term_months", "Longest contract, in months", "number"),
    Entry("requirements.signing_budget", "Most that you may sign for today", "large money"),
    Entry("money.minimise", "Choose the plan that is cheapest", choices={"": "On average", "p90": "In a bad case"}),
    Entry("requirements.no_interruptions", "Our work may not be preempted, so no spot", "switch"),
    Entry("requirements.no_purchase", "We may not buy servers", "switch"),
    Entry("requirements.data_stays_on_site", "Our data may not leave our site, so no renting", "switch"),
]
_GROUPS = [[CURRENCY], RATES, FLEET, PROJECT, *HOLDINGS, *CREDITS, SERVER, OUTLOOK, REQUIREMENTS]
ENTRIES = {entry.name: entry for group in _GROUPS for entry in group}


def parts() -> dict[str, str]:
    """The HTML that takes the place of each `$name` in the form's page."""
    names = {
        "currencies": [row["currency"] for row in data_rows("exchange_rates.csv")],
        "gpus": list(specifications()),
        "models": [row["name"] for row in data_rows("models.csv")],
    }
    lists = ""
    for name, values in names.items():
        options = "".join(f'<option value="{escape(value)}">' for value in values)
        lists += f'<datalist id="{name}">{options}</datalist>'
    return {
        "example": escape(EXAMPLE_QUOTES),
        "currency": _fields([CURRENCY, *RATES]),
        "fleet": _fields(FLEET),
        "project": _fields(PROJECT),
        "holdings": _one_after_another(HOLDINGS, "Another contract, or other servers"),
        "credits": _one_after_another(CREDITS, "Another credit"),
        "server": _fields(SERVER),
        "outlook": _fields(OUTLOOK),
        "requirements": _fields(REQUIREMENTS),
        "lists": lists,
    }


def _one_after_another(items: Sequence[Sequence[Entry]], summary: str) -> str:
    """The first item, with the others folded away under it."""
    first, *others = items
    if not others:
        return _fields(first)
    return f"{_fields(first)}<details><summary>{summary}</summary>{_one_after_another(others, summary)}</details>"


def _fields(entries: Sequence[Entry]) -> str:
    return f'<div class="gpucost-entries">{"".join(map(_field, entries))}</div>'


def _field(entry: Entry) -> str:
    """A rate is hidden until a quote needs it."""
    name = entry.name
    named = f'id="{name}" name="{name}" aria-describedby="{name}-hint"'
    if entry.choices:
        options = "".join(f'<option value="{value}">{text}</option>' for value, text in entry.choices.items())
        control = f"<select {named}>{options}</select>"
    elif entry.kind == "switch":
        control = f'<input {named} type="checkbox" value="true">'
    elif entry.suggestions:
        control = f'<input {named} list="{entry.suggestions}">'
    else:
        control = f"<input {named}>"
    label = f'<label for="{name}">{escape(entry.label)}</label>'
    key = re.sub(r"\w+\.\d\.", "", name)  # as messages name it
    hint = f'<small id="{name}-hint">{escape(entry.hint)} <code>{key}</code></small>'
    return f'<div class="gpucost-entry"{" data-rate hidden" if entry in RATES else ""}>{label}{control}{hint}</div>'
