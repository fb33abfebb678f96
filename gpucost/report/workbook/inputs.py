"""The sheets that the plans' formulas read: assumptions, offers and demand."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpucost.capacity import owning
from gpucost.capacity.demand import profile
from gpucost.capacity.futures import UNCERTAIN, spread
from gpucost.capacity.supply import Rate, supply
from gpucost.chapters import data_locality
from gpucost.chapters.decision import study
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.readers.offers import Offer
from gpucost.report.inputs import price_age
from gpucost.report.workbook.sheets import Cell, Formula, Sheet, Styled
from gpucost.scenario import Scenario
from gpucost.scenario.schema import keys
from gpucost.training.bills import Price, prices_of

Prices = dict[tuple[Offer, Price], str]  # the address of each price
_MOST_OFFERS = 5000
_DERIVED = "computed by the book"


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    value: float | Formula
    unit: str
    origin: str
    key: str = ""


def _quote(rate: Rate) -> tuple[Offer, Price]:
    return rate.bill.offer, Price(rate.mode, rate.bill.term_months, rate.price_per_gpu_hour)


def price_cell(prices: Prices, rate: Rate) -> Formula:
    return Formula(prices[_quote(rate)], rate.price_per_gpu_hour)


def write_offers(sheet: Sheet, scenario: Scenario) -> Prices:
    rent, offers = supply(scenario), scenario.loaded.offers
    used = [rent.on_demand, rent.spot, *(plan.fleet.rate for plan in study(scenario).plans)]
    quotes = dict.fromkeys((_quote(rate) for rate in used if rate), True)
    quotes |= {(o, p): (o, p) in quotes for o in offers[:_MOST_OFFERS] for p in prices_of(o)}
    sheet.title("Offers")
    sheet.note(price_age(scenario) + f" These are the first {_MOST_OFFERS:,} offers." * (len(offers) > _MOST_OFFERS))
    price = f"{scenario.currency} per GPU-hour"
    sheet.header(
        "Provider",
        "Instance",
        "Region",
        "GPU",
        "GPUs",
        "Way to pay",
        "Term, months",
        price,
        "Date",
        "In a plan",
        height=32,
    )
    sheet.page.freeze_panes(sheet.rows, 0)
    prices = {}
    for (offer, way), in_plan in quotes.items():
        about: tuple[Cell, ...] = (offer.provider, offer.instance, offer.region, offer.gpu, offer.gpus)
        terms = (way.mode.replace("_", "-"), way.term_months or "", Styled(way.per_gpu_hour, "price", in_plan))
        prices[offer, way] = sheet.address(sheet.add(*about, *terms, str(offer.as_of or ""), "yes" * in_plan), 7)
    sheet.widths(24, 24, 16, 14, 7, 13, 9, 11, 13, 10)
    return prices


def write_demand(sheet: Sheet, scenario: Scenario) -> None:
    demand = profile(scenario)
    origin = {"file": "your history", "numbers": "your baseline and peak", "generated": "a generated example"}
    sheet.title("Demand today")
    sheet.note(f"The share of the time at each level, from {origin[demand.basis]}. Keep the shares' sum at 100%.")
    sheet.header(f"GPUs ({supply(scenario).gpu})", "Share of the time", numbers=True)
    rows = [
        sheet.add(Styled(level, "price", True), Styled(share, "%", True))
        for level, share in zip(demand.levels.tolist(), demand.shares.tolist(), strict=True)
    ]
    for column, name in enumerate(("demand_levels", "demand_shares")):
        sheet.define(name, rows[0], column, rows[-1])
    sheet.widths(22, 18)


def _setting(scenario: Scenario, name: str, key: str) -> Input:
    about, value = keys()[key], spread(scenario, key).likely if key in UNCERTAIN else scenario.value(key)
    return Input(name, about.label, value, about.unit, scenario.origin(key), key)


def _renting(scenario: Scenario, prices: Prices) -> Iterator[Input]:
    rent, demand = supply(scenario), profile(scenario)
    yield Input("hours_a_month", "Hours in a month", HOURS_PER_MONTH, "h", "convention")
    yield _setting(scenario, "discount_rate", "money.discount_rate")
    yield _setting(scenario, "rent_trend", "money.rental_change_per_year")
    yield _setting(scenario, "demand_level", "demand.level")
    yield _setting(scenario, "demand_growth", "demand.growth_per_year")
    mean = Formula("SUMPRODUCT(demand_levels,demand_shares)", demand.mean)
    yield Input("mean_demand", "Mean demand", mean, "GPUs", "Demand sheet")
    for rate in filter(None, (rent.on_demand, rent.spot)):
        way = rate.mode.replace("_", "-")
        price, hours = price_cell(prices, rate), rate.effective_per_gpu_hour / rate.price_per_gpu_hour
        yield Input(
            f"{rate.mode}_price", f"{rate.provider} {rate.gpu}, {way}", price, "money per GPU-hour", "Offers sheet"
        )
        yield Input(f"{rate.mode}_hours", f"Its hours billed for an hour of {rent.gpu} work", hours, "×", _DERIVED)
    if rent.spot:
        yield _setting(scenario, "spot_share", "demand.spot_fraction")
    if scenario.locality.data_on_site:
        feed = data_locality.study(scenario).best
        yield Input("data_fixed", "Reaching the data, if anything is rented", feed.fixed, "money a month", _DERIVED)
        more = feed.cost_per_month - feed.fixed
        yield Input("data_variable", "More, if all demand is rented", more, "money a month", _DERIVED)


def _owning(scenario: Scenario) -> Iterator[Input]:
    machine, owned = owning.server(scenario), scenario.owned
    bought = owning.capital(scenario, 1, 0)
    for name, key, value in (
        ("server_gpus", "owned.gpus_per_server", machine.gpus),
        ("server_kw", "owned.server_kw", machine.max_kw),
    ):
        yield Input(name, keys()[key].label, value, keys()[key].unit, scenario.origin(key), key)
    yield Input("server_speed", f"Speed of its {machine.gpu}", machine.speed, f"× {supply(scenario).gpu}", _DERIVED)
    yield Input("storage_price", "Shared NVMe, in all", float(bought["nvme"]), "money", _DERIVED)
    names = {
        "server_price": "server_price", "life_months": "life_months", "resale_share": "resale_fraction",
        "delivery_months": "delivery_months", "support_share": "support_fraction", "downtime": "maintenance_fraction",
        "person_cost": "staff_per_year", "first_people": "people", "servers_a_person": "servers_per_person",
        "renting_people": "people_when_renting", "loan_share": "loan_fraction", "loan_rate": "loan_rate",
        "loan_months": "loan_months",
    }  # fmt: skip
    if all_in(scenario):
        names["space_price"] = "all_in_colocation_per_kw_month"
    else:
        cooling = "liquid" if owned.site == "liquid" else "air"
        names |= {"power_price": "power_per_kwh", "load_draw": "load_draw_fraction", "idle_draw": "idle_draw_fraction"}
        names["power_overhead"] = f"{cooling}_pue"
        names |= (
            {"space_price": "space_per_kw_month"}
            if owned.site == "colocation"
            else {"plant_price": f"{cooling}_cooling_per_kw"}
        )
    yield from (_setting(scenario, name, f"owned.{key}") for name, key in names.items())


def all_in(scenario: Scenario) -> bool:
    return scenario.owned.site == "colocation" and scenario.owned.all_in_colocation_per_kw_month is not None


def write_assumptions(sheet: Sheet, scenario: Scenario, prices: Prices) -> None:
    sheet.title("Assumptions")
    sheet.note(
        f"An uncertain input has its likely value. The horizon is {scenario.money.horizon_months} months: to change it, "
        "rebuild the book."
    )
    sheet.header("Input", "Value", "Unit", "Origin", "Name in formulas", "Scenario key")
    sheet.page.freeze_panes(sheet.rows, 0)
    owns = any(plan.owned_gpus for plan in study(scenario).plans)
    for one in (*_renting(scenario, prices), *(_owning(scenario) if owns else ())):
        style = (
            "%"
            if one.unit.startswith("%")
            else "price"
            if "money" in one.unit or "×" in one.unit or one.name == "mean_demand"
            else ""
        )
        value = Styled(one.value, style, not isinstance(one.value, Formula))
        row = sheet.add(one.label, value, one.unit.replace("money", scenario.currency), one.origin, one.name, one.key)
        sheet.define(one.name, row, 1)
    sheet.widths(48, 14, 24, 22, 20, 38)
