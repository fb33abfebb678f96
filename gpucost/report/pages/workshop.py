"""The workshop's pages. Only `key` and `quiz_key`, which are for the instructor, give answers."""

from string import ascii_uppercase

from gpucost._words import count, large, listed, money, number
from gpucost.capacity.demand import profile
from gpucost.capacity.futures import UNCERTAIN
from gpucost.chapters.decision import study as decision
from gpucost.chapters.workshop import Round, study
from gpucost.explorers import Curves, Series
from gpucost.explorers.drawing import svg
from gpucost.report.charts import Chart, line_chart
from gpucost.report.html import NOTHING, Html, box, bullets, prose, strong, table
from gpucost.report.options import option_text
from gpucost.scenario import Scenario
from gpucost.training.bills import current_bill
from gpucost.training.job import total_tokens

_SKIP = "This job could never finish on spot, so skip this round."


def answer(scenario: Scenario) -> Html:
    """The brief."""
    one, demand = current_bill(scenario)[0], profile(scenario)
    return box(
        "answer",
        prose(
            f"You have just joined {scenario.team}. It trains {scenario.loaded.shape.name} on {large(total_tokens(scenario))} "
            "tokens "
            f"with {count(scenario.job.gpus, 'GPU')}, rented from {one.provider} in machines of {one.offer.gpus:g} "
            f"{one.gpu} at {money(one.price_per_gpu_hour, scenario.currency)} a "
            f"GPU-hour. Altogether it uses {number(demand.mean)} GPUs on average. It must decide what to rent, reserve "
            f"or buy for the next {count(scenario.money.horizon_months, 'month')}, and you are to check the advice."
        ),
    )


def _round(scenario: Scenario, name: str) -> Round | None:
    return next((one for one in study(scenario).rounds if one.name == name), None)


def _choices(one: Round) -> Html:
    return box("choices", bullets(f"{strong(a)}  {c.text}" for a, c in zip(ascii_uppercase, one.choices, strict=False)))


def predict(scenario: Scenario, name: str) -> Html:
    one = _round(scenario, name)
    return box("question", prose(strong("Predict."), one.question) + _choices(one)) if one else prose(_SKIP)


def _demand(scenario: Scenario) -> Curves:
    return Curves(
        "Share of the time with at least this demand (%)", "GPUs", (Series("", *profile(scenario).duration_curve()),)
    )


def demand_chart(scenario: Scenario) -> Chart:
    return line_chart("The team's demand, sorted from its highest hour to its lowest.", _demand(scenario), height=3)


def worksheet(scenario: Scenario) -> Html:
    blank = box("blank", prose("I predicted:") + prose("It was:") + prose("Because:"))
    rounds, curve = enumerate(study(scenario).rounds, 1), Html(svg(_demand(scenario), 440), "")
    return sum(
        (
            box(
                "item",
                prose(strong(f"{n}."), r.question)
                + (curve if r.name == "commitment" else NOTHING)
                + _choices(r)
                + blank,
            )
            for n, r in rounds
        ),
        NOTHING,
    )


def quiz(scenario: Scenario) -> Html:
    blank = box("blank", prose("Answer:"))
    return sum(
        (box("item", prose(strong(f"{n}."), q.question) + blank) for n, q in enumerate(study(scenario).quiz, 1)),
        NOTHING,
    )


def key(scenario: Scenario, name: str) -> Html:
    one = _round(scenario, name)
    if one is None:
        return prose(_SKIP)
    rows = [
        (letter, choice.text, choice.misconception or strong("The answer."))
        for letter, choice in zip(ascii_uppercase, one.choices, strict=False)
    ]
    return box(
        "question",
        prose(one.question)
        + table(("", "Option", "Whoever picks it believes"), rows)
        + prose(one.why)
        + prose(strong("Follow-up."), one.follow_up),
    )


def memo_key(scenario: Scenario) -> Html:
    result = decision(scenario)
    flip = f" The input nearest to flipping it is {UNCERTAIN[result.flips[0].key].label}." if result.flips else ""
    guesses = f" Still defaults: {listed(guess.label for guess in result.defaults)}." * bool(result.defaults)
    close = ", though it is too close to call" * result.too_close_to_call
    return box(
        "question",
        prose(f"The memo's advice is to {strong(option_text(scenario, result.capacity))}{close}.{flip}{guesses}"),
    )


def quiz_key(scenario: Scenario) -> Html:
    rows = [(str(n), one.question, one.answer) for n, one in enumerate(study(scenario).quiz, 1)]
    return table(("", "Question", "Answer"), rows)
