"""What the three kinds of memo share."""

from collections.abc import Iterable

from gpucost._html import Html, box, strong
from gpucost._words import money
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.words import credit_sellers
from gpucost.scenario import Scenario
from gpucost.training.requirements import requirement_text

SPOT_NEEDS = "Spot needs automatic checkpoints and restarts."

_LINE_BREAK = 40  # the room that one takes on paper, in characters
_SHORT = 3600  # characters, up to which a memo fits a page in larger print
_LONG = 4200  # beyond which it needs smaller print
_ASK = "Ask the seller the questions on the page {}. For example, a contract may fix the price but reserve no GPUs."
_LINK = '<a href="../book/before-you-sign.html" target="_blank">“Before you sign”</a>'  # a visitor keeps their memo
ASK_THE_SELLER = Html(f"<p>{_ASK.format(_LINK)}</p>", _ASK.format("“Before you sign” (book/before-you-sign.md)"))


def one_page(memo: Html) -> Html:
    length = len(" ".join(memo.text.split())) + _LINE_BREAK * len(memo.text.splitlines())
    if length <= _SHORT:
        return box("memo gpucost-short", memo)
    return box("memo gpucost-long" if length > _LONG else "memo", memo)


def uses_spot(plan: CapacityPlan) -> bool:
    return any(rate.mode == "spot" for rate in plan.trial.situation.queue)


def credit_text(plan: CapacityPlan, currency: str) -> str:
    """A credit may move work away from the seller that is otherwise the cheapest, so the advice must name it."""
    sellers = credit_sellers(plan)
    if not sellers:
        return ""
    saved = -plan.trial.ledger.payments["credits"].sum()
    return f"Spend your credit at {sellers} first; it saves {money(saved, currency)}."


def replace_defaults(next_steps: Iterable[str]) -> str:
    """The three most useful things to get."""
    return f"{strong('Replace the defaults')} with: {'; '.join(list(next_steps)[:3])}."


def limit_text(team: Scenario, key: str, extra: float) -> str:
    """What a requirement, or the choice by the bad case, adds to the average cost."""
    limit = "Planning for a bad case"
    if key != "money.minimise":
        limit = f"Your requirement that {requirement_text(team.requirements, key, team.currency)}"
    amount = money(extra, team.currency) if extra >= 0.5 else "nothing"
    return f"{limit} costs {strong(amount)} on average."
