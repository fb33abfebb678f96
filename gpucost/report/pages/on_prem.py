"""The page on buying."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from gpucost._words import count, listed, money, number, percent
from gpucost.capacity.budget import LENOVO_PRICE, LENOVO_RENTS, LENOVO_RUNNING, budget, lenovo_steps, useful_share
from gpucost.capacity.fleet import mean_cost, sized
from gpucost.capacity.futures import UNCERTAIN, spread, typical
from gpucost.capacity.owning import capital, people, server
from gpucost.capacity.supply import supply
from gpucost.chapters.commitments import mean_yearly
from gpucost.chapters.on_prem import TRENDS, bought, cumulative, study
from gpucost.explorers import Curves, Series
from gpucost.explorers.drawing import COLOURS
from gpucost.explorers.on_prem import EXPLORER
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.finance import loan_payment
from gpucost.formulas.ownership import break_even_allocated_fraction, break_even_hours
from gpucost.report import inputs
from gpucost.report.charts import Bar, Chart, bar_chart, drawn, line_chart, plain_ticks, wrapped
from gpucost.report.html import Html, long_table, prose, solution, strong, table, verdict
from gpucost.report.options import flips_table, odds_table, option_text, rate_text, sentence_case, uncertain_text
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.requirements import in_force, requirement_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES = {"nvme": "NVMe storage", "support": "Support and spares", "servers": "Servers, less resale"}


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best, other = (result.owning, result.renting) if result.buy else (result.renting, result.owning)
    lead = "Too close to call" if result.too_close_to_call else "Buy" if result.buy else "Do not buy"
    even = next(one for one in result.break_evens if one.rate == supply(scenario).on_demand)
    use = (
        f"break even at {percent(even.allocated_fraction)} use"
        if _possible(scenario, even.allocated_fraction)
        else "never pay"
    )
    barred = [key for key in in_force(scenario) if key.endswith(("on_site", "no_purchase"))]
    since = "".join(f", since {requirement_text(scenario, key)}" for key in barred)
    return verdict(
        [
            f"{strong(lead)}{since}: the {'best plan left' if barred else 'cheapest plan on average'} is to "
            f"{option_text(scenario, best)}, at a present cost of "
            f"{money(best.present_cost.mean, unit)} over {count(scenario.money.horizon_months, 'month')}.",
            f"The best plan built on {'renting' if result.buy else 'buying'}, to {option_text(scenario, other)}, costs "
            f"{money(other.present_cost.mean, unit)} and comes out ahead in "
            f"{percent(np.mean(other.costs < best.costs))} "
            "of the futures.",
            f"Against on-demand at {even.provider}, the servers {use}; your demand would fill "
            f"{percent(result.allocated_fraction)} of their hours.",
        ],
        ["The odds rest on the ranges in the assumptions, and are no better than those are.", *result.notes],
    )


def _possible(scenario: Scenario, allocated: float) -> bool:
    return allocated <= 1 - scenario.owned.maintenance_fraction


def assumptions(scenario: Scenario) -> Html:
    main = [f"owned.{key}" for key in ("gpu", "servers", "server_price", "site", "life_months", "resale_fraction")]
    main += ["owned.staff_per_year", "demand.growth_per_year", "money.rental_change_per_year", "money.discount_rate"]
    return inputs.assumptions(scenario, main, ["owned", "demand", "money", "locality.data_on_site", "requirements"])


def budget_chart(scenario: Scenario) -> Chart:
    lines = sorted(study(scenario).budget_per_year.items(), key=lambda line: -line[1])
    bars = [
        Bar(_LINES.get(name, name.capitalize()), cost, money(cost, scenario.currency), "owned") for name, cost in lines
    ]
    return bar_chart("The yearly budget of the owned cluster, line by line.", bars, f"A year ({scenario.currency})")


def budget_text(scenario: Scenario) -> Html:
    result, unit, machine = study(scenario), scenario.currency, server(scenario)
    purchase, overtaken = (
        sum(capital(scenario, result.servers, machine.price).values()),
        result.staff_overtaken_at_servers,
    )
    staff = "Staff is the largest line at every size up to 256 servers."
    if overtaken:
        staff = f"Staff stops being the largest line at {strong(count(overtaken, 'server'))}."
        staff = staff if overtaken > 1 else "Staff is not the largest line even for one server."
    return prose(
        f"For {count(result.servers, 'server')} of {machine.gpus} {machine.gpu} at {money(machine.price, unit)} "
        "each, the "
        f"purchase comes to {money(purchase, unit)} and the year to "
        f"{strong(money(sum(result.budget_per_year.values()), unit))}.",
        f"That includes {number(people(scenario, result.servers))} of a full-time post beyond what renting needs.",
        staff,
    )


def use_chart(scenario: Scenario) -> Chart:
    result, share, machine = study(scenario), useful_share(scenario), server(scenario)
    use = np.linspace(0.1, 1 - min(scenario.owned.maintenance_fraction, 0.8), 60)
    idle, full = (sum(budget(scenario, result.servers, allocated).values()) for allocated in (0, 1))
    owned = (idle + (full - idle) * use) / (result.owning.owned_gpus * HOURS_PER_YEAR * use * share)
    series = [Series("Owned", 100 * use, owned, "owned")]
    for mode in ("on_demand", "committed", "spot"):
        if rate := next((rate for rate in supply(scenario).rates if rate.mode == mode), None):
            price = rate.effective_per_gpu_hour * machine.speed / share / (use if mode == "committed" else np.ones(60))
            series.append(Series(sentence_case(inputs.mode_text(mode, rate.term_months)), 100 * use, price, mode))
    series.append(Series("Your use", [100 * result.allocated_fraction], [result.cost_per_useful_gpu_hour], points=True))
    top = 2.2 * max(owned[-1], supply(scenario).on_demand.effective_per_gpu_hour * machine.speed / share)
    top = min(max(top, 1.15 * result.cost_per_useful_gpu_hour), 5 * top)
    curves = Curves(
        "Share of hours with a job (%)", f"{scenario.currency} per useful GPU-hour", tuple(series), y_top=top
    )
    return line_chart("The cost of a useful GPU-hour against use, owned and rented.", curves)


def productive(scenario: Scenario) -> Html:
    result = study(scenario)
    return prose(
        f"Of a GPU's {HOURS_PER_YEAR:,} hours a year, maintenance takes "
        f"{number(HOURS_PER_YEAR * scenario.owned.maintenance_fraction, 2)}, "
        f"your demand fills {number(HOURS_PER_YEAR * result.allocated_fraction)}, and "
        f"{number(HOURS_PER_YEAR * result.useful_fraction)} of those are left after starts, saves, failures and "
        "waits. Each of "
        f"those costs {strong(money(result.cost_per_useful_gpu_hour, scenario.currency))}."
    )


def break_evens(scenario: Scenario) -> Html:
    def use(allocated: float) -> str:
        return percent(allocated) if _possible(scenario, allocated) else "never pays"

    rows = [
        (
            rate_text(one.rate),
            money(one.rate.price_per_gpu_hour, scenario.currency),
            use(one.allocated_fraction),
            "" if one.before_interruptions is None else use(one.before_interruptions),
        )
        for one in study(scenario).break_evens
    ]
    header = ("Against", "GPU-hour", "Owning breaks even at", "If spot were never interrupted")
    return long_table(header, rows, shown=8, rest="dearer ones")


def cash_chart(scenario: Scenario) -> Chart:
    result, months, trend = (
        study(scenario),
        np.arange(scenario.money.horizon_months + 1),
        scenario.money.rental_change_per_year.likely,
    )
    series = [
        Series(
            label,
            months,
            cumulative(scenario, bought(scenario, result.owning.fleet, financed), trend),
            "owned",
            line=line,
        )
        for label, financed, line in (("Buy outright", False, "-"), ("Buy with a loan", True, "--"))
    ]
    series.append(
        Series("Best way to rent", months, cumulative(scenario, result.renting.fleet, trend), result.renting.kind)
    )
    curves = Curves("Month", f"Paid so far ({scenario.currency})", tuple(series))
    return line_chart("Cash paid so far, by month, for buying outright, buying with a loan, and renting.", curves)


def trends(scenario: Scenario) -> Html:
    rows = [
        (
            name.capitalize() + f", {percent(abs(one.rental_change_per_year))} a year" * (name != "flat"),
            *(money(value, scenario.currency) for value in (one.renting, one.outright, one.financed)),
            "not in time" if one.payback_month is None else f"month {one.payback_month}",
        )
        for name, one in zip(TRENDS, study(scenario).trends, strict=True)
    ]
    return table(("Present cost, if rents are", "Renting", "Outright", "With a loan", "Pays back"), rows)


def how_many(scenario: Scenario) -> Html:
    result, machine = study(scenario), server(scenario)
    if scenario.requirements.data_stays_on_site:
        return prose(f"Nothing may be rented, so the {count(result.servers, 'server')} must carry the peaks too.")
    rate, rows = result.owning.fleet.rate or result.renting.fleet.rate, []
    for servers in sorted({0, *(max(round(result.servers * f), 1) for f in (0.5, 1, 1.5, 2)), result.servers + 1}):
        mixes = [
            sized(scenario, one, typical(scenario), own=servers > 0, servers=servers)
            for one in dict.fromkeys([None, rate])
        ]
        fleet = min(mixes, key=lambda mix: mean_cost(scenario, mix, typical(scenario)))
        committed = fleet.nodes * fleet.rate.bill.offer.gpus if fleet.rate else 0
        yearly = money(mean_yearly(scenario, fleet), scenario.currency)
        row = (f"{servers * machine.gpus:,}", f"{committed:,.0f}", yearly)
        rows.append(tuple(map(strong, row)) if servers == result.servers * result.buy else row)
    return table(("GPUs owned", "Best commitment beside them", "A year, with overflow"), rows)


def odds(scenario: Scenario) -> Html:
    return odds_table(scenario, study(scenario).options)


def tornado(scenario: Scenario) -> Chart | Html:
    result = study(scenario)
    if not result.swings:
        return prose("No input has a range, so there is nothing to vary.")
    middle = result.renting.likely_present_cost - result.owning.likely_present_cost

    def draw(axes: Axes) -> None:
        labels = []
        for row, swing in enumerate(result.swings):
            for end, colour, label in (
                (swing.at_low, "sand", "Input at its low"),
                (swing.at_high, "loss", "Input at its high"),
            ):
                axes.barh(row, end - middle, left=middle, height=0.6, color=COLOURS[colour], label=label)
            low, high = (uncertain_text(scenario, swing.key, end) for end in spread(scenario, swing.key)[::2])
            labels.append(f"{wrapped(sentence_case(UNCERTAIN[swing.key].label))}\n{low} to {high}")
        axes.set_yticks(range(len(labels)), labels, fontsize=9.5)
        axes.axvline(0, color=COLOURS["ink"], linewidth=1.2)
        axes.use_sticky_edges = False
        axes.invert_yaxis()
        axes.set_xlabel(f"Saved by buying ({scenario.currency})")
        axes.locator_params(axis="x", nbins=5)
        plain_ticks(axes.xaxis)

    alt = "What buying saves over renting when each uncertain input is at either end of its range."
    return drawn(alt, draw, height=1.3 + 0.48 * len(result.swings))


def reversal(scenario: Scenario) -> Html:
    return flips_table(scenario, study(scenario).flips)


def waiting(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    if result.wait is None:
        stays = scenario.requirements.data_stays_on_site
        return prose(
            "Nothing may be rented, so you cannot." if stays else "The horizon is too short to wait six months."
        )
    extra, now = result.wait.extra_cost, result.options[0].p90_regret
    if result.options[0].kind == "on_demand" and abs(extra) < 1:
        return prose("The recommended plan already signs nothing, so waiting costs nothing. Look again in six months.")
    return prose(
        f"On average, waiting {strong(('costs ' if extra >= 0 else 'saves ') + money(abs(extra), unit))}.",
        f"In the worst tenth of futures the regret is at least {money(result.wait.p90_regret, unit)} if you wait, and "
        f"{money(now, unit)} if you act now.",
        "That is for the stated range of demand. If you have never measured yours, widen demand.level and look again.",
    )


def lenovo(scenario: Scenario) -> Html:
    case = {"server_price": LENOVO_PRICE, "running_per_server_hour": LENOVO_RUNNING}
    hours = break_even_hours(**case, rent_per_server_hour=list(LENOVO_RENTS.values()))
    rows = [
        (label, *((number(h), number(h / 730, 2)) if math.isfinite(h) else ("never", "never")))
        for label, h in lenovo_steps(scenario, study(scenario).servers)
    ]
    return prose(
        f"A server at {money(LENOVO_PRICE, 'USD', exact=True)} that costs {money(LENOVO_RUNNING, 'USD')} an hour "
        "to run "
        "repays itself after "
        f"{listed(f'{h:,.0f} hours ({term})' for term, h in zip(LENOVO_RENTS, hours, strict=True))} "
        "against Azure, each within an hour of the paper's figure. Each row below adds one correction to the one "
        "above, at this "
        "scenario's costs."
    ) + table(("Step", "Hours", "Months at full use"), rows)


def explorer(scenario: Scenario) -> ExplorerView:
    result, machine = study(scenario), server(scenario)
    years, bought_for = scenario.owned.life_months.likely / 12, capital(scenario, result.servers, machine.price)
    net = float(sum(bought_for.values()) - bought_for["servers"] * scenario.owned.resale_fraction.likely)
    values = {"capital": net, "years": years, "running": max(sum(result.budget_per_year.values()) - net / years, 0)}
    values |= {"gpus": result.owning.owned_gpus, "used": max(result.allocated_fraction, 0.01)}
    return ExplorerView(
        EXPLORER,
        values | {"rent": supply(scenario).on_demand.effective_per_gpu_hour * machine.speed},
        scenario.currency,
    )


def solve_threshold() -> Html:
    shares = break_even_allocated_fraction(annual_cost=1_400_000, price_per_gpu_hour=[7, 4, 2], gpus=64)
    return solution(
        f"It breaks even at {listed(map(percent, shares))}: the last can never be reached. The same cluster is a "
        "bargain "
        "or a mistake depending on what it is compared with, so no rule such as “buy above 60%” can be right."
    )


def solve_loan() -> Html:
    payment = float(loan_payment(principal=1_000_000, rate_per_year=0.08, months=36))
    return solution(
        f"The payments are {payment:,.0f} a month, {36 * payment:,.0f} in all, and their present cost at 8% is "
        "exactly the "
        "million. The loan changed when the cash leaves, not what the servers cost. Adding depreciation to the "
        "repayments would buy them twice."
    )
