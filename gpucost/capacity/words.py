"""Words for plans of capacity, shared by the chapters that compare them."""

import math
from collections import Counter
from datetime import date

from gpucost._html import strong
from gpucost._words import count, listed, mode_text, money, number, percent
from gpucost.capacity.flip_search import Flip, advice_of
from gpucost.capacity.futures import GROWTH, LEVEL, LIFE, POWER, RENTS, RESALE, SPEEDS, STAFF
from gpucost.capacity.holdings import Step
from gpucost.capacity.labels import summary_of
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.sensitivity import label_of
from gpucost.capacity.worth_asking import ServerToQuote
from gpucost.training.rates import Rate

_PRICED_BY = {POWER: " a kWh", STAFF: " a year"}


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def month_text(month: int, today: date | None = None) -> str:
    """The calendar month that lies so many from now."""
    today = today or date.today()
    years, place = divmod(today.month - 1 + month, 12)
    return f"{date(today.year + years, place + 1, 1):%b %Y}"


def rate_text(rate: Rate) -> str:
    size = "" if rate.node_gpus == 8 else f"{rate.node_gpus:g} × "
    return f"{rate.provider} {size}{rate.gpu}, {mode_text(rate.mode, rate.term_months)}"


def holding_text(step: Step) -> str:
    text = f"the {step.gpus:,} {step.gpu} at {step.provider}" if step.provider else f"your {step.gpus:,} {step.gpu}"
    return f"{text} from {month_text(step.start_month)}" if step.action == "keep" and step.start_month else text


def step_text(step: Step) -> str:
    """As an instruction: commit to 32 H100 SXM at AWS on a 3-year term."""
    gpus = f"{step.gpus:,} {step.gpu}"
    if step.action == "buy":
        return f"buy {gpus}"
    if step.action == "keep":
        return f"keep {holding_text(step)}"
    start = f" from {month_text(step.month)}" if step.month > step.signed_month else ""
    return f"commit to {gpus} at {step.provider} on a {mode_text('committed', step.term_months)}{start}"


def option_text(plan: CapacityPlan) -> str:
    """What it signs today, as an instruction."""
    if plan.signed_today:
        return listed(map(step_text, plan.signed_today))
    if plan.later_steps:
        first = plan.later_steps[0]
        return f"sign nothing until {month_text(first.signed_month)}, then {step_text(first)}"
    if not plan.trial.situation.queue:
        return "sign nothing, and let the work wait"
    return "keep what you have, and rent the rest by the hour" if plan.steps else "rent by the hour"


def later_text(plan: CapacityPlan) -> str:
    """What a plan goes on to buy in the likely future, and the contract that it comes to rest on."""
    bought: Counter[str] = Counter()
    for step in plan.later_steps:
        if step.action == "buy":
            bought[step.gpu] += step.gpus
    parts = [f"buy {gpus:,} {gpu}" for gpu, gpus in bought.items()]
    backbone = plan.trial.backbone
    if isinstance(backbone, Rate) and backbone not in plan.trial.policy.today:
        parts.append(advice_of(backbone).phrase)
    return listed(parts)


def more_later_text(plan: CapacityPlan) -> str:
    """Where the cost rests less on today's signatures than on those that are added while today's still run."""
    today = plan.signed_today
    first_end = min((step.start_month + step.term_months for step in today), default=0)
    added = [step for step in plan.later_steps if step.start_month < first_end]

    def gpu_months(steps: list[Step]) -> int:
        return sum(step.gpus * min(step.term_months, max(first_end - step.start_month, 0)) for step in steps)

    if gpu_months(added) <= gpu_months(today):
        return ""
    first = min(step.signed_month for step in added)
    return f"The cost assumes that you sign for most of your new GPUs later, from {month_text(first)} on."


def plan_label(plan: CapacityPlan) -> str:
    """Short enough to head a column."""
    label = plan.name or summary_of(plan)
    return label if plan.allowed else f"{label} (ruled out)"


def overflow_text(plan: CapacityPlan) -> str:
    """Where the overflow goes, to follow "Rent the rest". Offers that the likely demand never reaches are left out."""
    situation = plan.trial.situation

    def sellers(mode: str) -> str:
        offered = [rate for rate in situation.queue if rate.mode == mode]
        reached = [rate for rate in offered if rate in plan.trial.rented_from] or offered[:1]
        names = []
        for rate in reached:
            details = [] if rate.gpu == situation.unit_gpu else [rate.gpu]
            if rate.max_gpus < math.inf:
                details.append(f"up to {count(rate.max_gpus, 'GPU')}")
            if rate.start_month:
                details.append(f"from {month_text(rate.start_month)}")
            names.append(f"{rate.provider} ({', '.join(details)})" if details else rate.provider)
        return ", then ".join(names)

    ways = []
    if sellers("on_demand"):
        ways.append(f"on demand from {sellers('on_demand')}")
    if sellers("spot"):
        ways.append(f"on spot from {sellers('spot')} for jobs that can be preempted")
    return ", or ".join(ways)


def credit_sellers(plan: CapacityPlan) -> str:
    """Those whose credit the plan spends in the likely future, if any."""
    credits = zip(plan.trial.situation.credits, plan.trial.ledger.credits_spent, strict=True)
    return listed(dict.fromkeys(credit.provider for credit, spent in credits if spent.sum() >= 1))


def waiting_text(plan: CapacityPlan) -> str:
    """How much of the expected work waits for a GPU, if any can."""
    situation = plan.trial.situation
    if not situation.can_wait:
        return ""
    share = percent(plan.unserved_fraction) if plan.unserved_fraction else "none"
    text = f"{share} of the expected work waits for a GPU"
    if plan.trial.ledger.work["waiting"][0, : situation.first_served_month].any():
        return f"No new GPUs can arrive before {month_text(situation.first_served_month)}, and from then on {text}."
    return f"{sentence_case(text)}."


def server_price_text(quote: ServerToQuote | None, currency: str) -> str:
    """For a team that named no server."""
    if quote is None:
        return "No plausible price for a server would make buying pay."
    step = 10 ** max(math.floor(math.log10(quote.wins_below_price)) - 2, 0)
    price = quote.wins_below_price // step * step  # rounded down, so that it does win
    text = (
        f"Buying would win if a server of {quote.gpus_per_server} {quote.gpu} cost under "
        f"{strong(money(price, currency))}; an old list price for it is {money(quote.list_price, currency)}"
    )
    return f"{text}, so get a quote before you sign." if price > quote.list_price else f"{text}."


def uncertain_text(key: str, value: float, currency: str) -> str:
    """With enough digits that a flip is not rounded past itself."""
    if key in (GROWTH, RENTS):
        change = percent(round(value, 3), 1).replace(".0%", "%")
        return f"+{change} a year" if value >= 0.0005 else f"{change} a year"
    if key == LEVEL or key.startswith(SPEEDS):
        return f"{value:.2f}×"
    if key == RESALE:
        return percent(value)
    return count(float(number(value)), "month") if key == LIFE else money(value, currency)


def flip_text(flip: Flip, currency: str) -> str:
    """Such as: If resale value is over 49% (we assume 15%), buy H100 SXM servers."""
    side = "under" if flip.value < flip.likely else "over"
    assumed = uncertain_text(flip.key, flip.likely, currency)
    turning_point = uncertain_text(flip.key, flip.value, currency)
    if turning_point == assumed:
        barely = strong(f"even slightly {side}")
        return f"If {label_of(flip.key)} is {barely} the {assumed} that we assume, {flip.winner.as_a_change}"
    if flip.key in (GROWTH, RENTS):
        return f"If {_trend_text(flip)}, {flip.winner.as_a_change}"
    value = strong(turning_point + _PRICED_BY.get(flip.key, ""))
    if flip.key == LEVEL and flip.likely == 1:
        return f"If demand is really {side} {value} what we assume, {flip.winner.as_a_change}"
    if flip.key.startswith(SPEEDS):
        value = f"{value} that of {flip.unit_gpu}"
    return f"If {label_of(flip.key)} is {side} {value} (we assume {assumed}), {flip.winner.as_a_change}"


def _trend_text(flip: Flip) -> str:
    def yearly(change: float) -> str:
        return percent(round(abs(change), 3), 1).replace(".0%", "%")

    if flip.key == RENTS:
        moves = "rental prices rise" if flip.value >= 0 else "rental prices fall"
    else:
        moves = "demand grows" if flip.value >= 0 else "demand shrinks"
    is_further_from_level = (flip.value > flip.likely) == (flip.value >= 0)
    by = "more" if is_further_from_level else "less"
    assumed = "no change"
    if flip.is_beyond_a_trend:
        moves = f"{moves}, on top of your forecast,"
        assumed = "no further change"
    if flip.likely:
        assumed = f"a {'rise' if flip.likely > 0 else 'fall'} of {yearly(flip.likely)}"
    return f"{moves} by {by} than {strong(f'{yearly(flip.value)} a year')} (we assume {assumed})"


def by_the_hour(plan: CapacityPlan) -> str:
    """With its sellers, since they may not be those that the team pays today."""
    sellers = listed(dict.fromkeys(rate.provider for rate in plan.trial.rented_from), most=2)
    return f"by the hour from {sellers}" if sellers else "by the hour"
