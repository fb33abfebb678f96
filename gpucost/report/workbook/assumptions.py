"""The Assumptions sheet: the inputs that the plans share, each written once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpucost.capacity.feeds import Route
from gpucost.capacity.futures import GROWTH, LEVEL, LIFE, POWER, RENTS, RESALE, SPEEDS, STAFF
from gpucost.capacity.holdings import Holding, Kept, Source
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.owning import Server
from gpucost.capacity.situation import Credit
from gpucost.capacity.words import rate_text, sentence_case
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.report.workbook.formula import Formula, Operand, int_
from gpucost.report.workbook.sheets import Worksheet
from gpucost.scenario import Scenario, about
from gpucost.training.rates import Rate, speed_basis

_COMPUTED = "computed by the book"
_SPEED_ORIGINS = {"unit": "the unit of demand", "estimated": _COMPUTED}
_OWNING = {
    "delivery_months": "owned.delivery_months",
    "resale_share": RESALE,
    "support_share": "owned.support_fraction",
    "loan_share": "owned.loan_fraction",
    "loan_rate": "owned.loan_rate",
    "loan_months": "owned.loan_months",
    "person_cost": STAFF,
    "first_people": "owned.people",
    "servers_a_person": "owned.servers_per_person",
    "renting_people": "owned.people_when_renting",
}


@dataclass(frozen=True, kw_only=True)
class HeldCells:
    gpus: Formula
    price: Formula  # of a GPU-hour under contract, or of running an owned GPU for a month
    start: Formula
    months_left: Formula


@dataclass(frozen=True, kw_only=True)
class ServerCells:
    price: Formula
    max_kw: Formula


@dataclass(frozen=True, kw_only=True)
class CreditCells:
    amount: Formula
    months_left: Formula


@dataclass(frozen=True, kw_only=True)
class RouteCells:
    fixed: Formula
    traffic: Formula
    link_load: Formula
    first_copy_days: Formula
    first_copy_cost: Formula


def route_text(route: Route) -> str:
    link = "the internet" if route.link == "internet" else "a dedicated link"
    return f"{sentence_case(route.strategy)} over {link}"


class SharedInputs:
    """Writes the sheet, and keeps a reference to each cell. `inputs["name"]` is one that has a name."""

    def __init__(
        self,
        sheet: Worksheet,
        scenario: Scenario,
        sources: Sequence[Kept | Source],
        prices: dict[Rate, Formula],
        suffix: str,
    ) -> None:
        self.suffix = suffix  # of the names, which each workload needs its own of
        self._sheet = sheet
        self._scenario = scenario
        self._situation = situation_of(scenario)
        self._named: dict[str, Formula] = {}
        self._speeds: dict[tuple[str, float], Formula] = {}
        self.prices = prices

        sheet.line("Assumptions", "title")
        sheet.line(
            "Change a blue cell, and every plan follows. Uncertain inputs are at their most likely values.", "note"
        )
        sheet.header(["Input", "Value", "Unit", "Origin", "Name in formulas", "Scenario key"], numbers=(1,))
        sheet.page.freeze_panes(sheet.row + 1, 0)
        sheet.page.repeat_rows(sheet.row)
        sheet.widths(54, 14, 26, 23, 20, 38)

        self._write_money()
        self._write_demand(sources)
        self._write_speeds(sources)
        hourly = [source for source in sources if isinstance(source, Rate) and not source.term_months]
        hourly.append(self._situation.on_demand)  # with no price by the hour, waiting is charged that of a contract
        sheet.heading("Renting by the hour")
        self.hourly_costs = {rate: self._write_hourly_cost(rate) for rate in dict.fromkeys(hourly)}
        self.most_gpus = {rate: self._write_most_gpus(rate) for rate in self.hourly_costs if rate.max_gpus < math.inf}
        self.held = [self._write_held(holding) for holding in self._situation.held]
        self.credits = {credit: self._write_credit(credit) for credit in self._situation.credits}
        self.servers = {source: self._write_server(source) for source in sources if isinstance(source, Server)}
        if self.servers or any(isinstance(source, Kept) and source.is_owned for source in sources):
            sheet.heading("Owning")
            self._setting("downtime", "owned.maintenance_fraction")
        if self.servers:
            self._write_owning()
            self._write_site()
        self.routes = [self._write_route(route) for route in self._situation.routes]

    def __getitem__(self, name: str) -> Formula:
        return self._named[name]

    def speed(self, source: Kept | Source) -> Formula:
        return self._speeds[source.gpu, source.speed]

    def _row(
        self,
        label: str,
        content: Operand,
        unit: str,
        origin: str,
        *,
        name: str = "",
        key: str = "",
        is_fixed: bool = False,
    ) -> Formula:
        """A number is an input, unless it `is_fixed`. A formula is not."""
        sheet = self._sheet
        sheet.line(label)
        is_input = not (is_fixed or isinstance(content, Formula))
        value = content.value if isinstance(content, Formula) else content
        cell = sheet.number(1, content, _style_of(unit, value), is_input=is_input)
        for column, text in enumerate(
            [unit.replace("money", self._scenario.currency), origin, name and name + self.suffix, key], 2
        ):
            sheet.text(column, text)
        if not name:
            return sheet.exported(cell)
        sheet.define(name + self.suffix, cell.text)
        self._named[name] = Formula(name + self.suffix, cell.value)
        return self._named[name]

    def _setting(self, name: str, key: str) -> Formula:
        ranges = self._situation.uncertainty.ranges
        value = ranges[key].likely if key in ranges else self._scenario.value(key)
        return self._row(about(key).label, value, about(key).unit, self._scenario.origin(key), name=name, key=key)

    def _write_money(self) -> None:
        origin = self._scenario.origin
        self._sheet.heading("Money")
        key = "money.horizon_months"
        label = "Horizon: the period compared (rebuild to change)"
        self._row(label, self._situation.horizon, "months", origin(key), name="horizon", key=key, is_fixed=True)
        key = "money.after_horizon"
        label = "GPUs are still needed after the horizon"
        self._row(label, int(self._situation.continues), "1 for yes, 0 for no", origin(key), name="continues", key=key)
        self._setting("discount_rate", "money.discount_rate")
        self._setting("rent_trend", RENTS)
        self._row("Hours in a month", HOURS_PER_MONTH, "h", "convention", name="hours_a_month", is_fixed=True)

    def _write_demand(self, sources: Sequence[Kept | Source]) -> None:
        self._sheet.heading("Demand")
        self._setting("demand_level", LEVEL)
        self._setting("demand_growth", GROWTH)
        if not any(isinstance(source, Rate) and source.mode == "spot" for source in sources):
            return
        self.spot_fraction = self._setting("spot_share", "demand.spot_fraction")

    def _write_speeds(self, sources: Sequence[Kept | Source]) -> None:
        self._sheet.heading("The work of one GPU")
        for source in sources:
            if (source.gpu, source.speed) in self._speeds:
                continue
            label = source.gpu
            basis = speed_basis(self._scenario, source.gpu)
            if len({other.speed for other in sources if other.gpu == source.gpu}) > 1:  # their machines differ
                label += f" at {getattr(source, 'provider', None) or 'your site'}"
                basis = "estimated"
            unit = f"× {self._situation.unit_gpu}"
            origin = _SPEED_ORIGINS.get(basis, basis)
            cell = self._row(label, source.speed, unit, origin, key=SPEEDS + source.gpu)
            self._speeds[source.gpu, source.speed] = cell

    def _write_hourly_cost(self, rate: Rate) -> Formula:
        """Of an hour's work in the unit of demand."""
        cost = self.prices[rate] / self.speed(rate)
        hours = rate.effective_per_gpu_hour * rate.speed / rate.price_per_gpu_hour
        if rate.mode == "spot" or not math.isclose(hours, 1):  # interruptions, or the idle part of a machine
            cost *= self._row(f"{rate_text(rate)}: GPU-hours billed", hours, "× those of work", _COMPUTED)
        unit = f"money per {self._situation.unit_gpu} hour"
        return self._row(rate_text(rate), cost, unit, "Offers sheet")

    def _write_most_gpus(self, rate: Rate) -> Formula:
        return self._row(f"{rate_text(rate)}: most GPUs on offer", rate.whole_max_gpus, "GPUs", "your quote")

    def _write_held(self, holding: Holding) -> HeldCells:
        source, gpus = holding.source, holding.gpus
        assert isinstance(source, Kept)
        origin = self._scenario.origin("holdings")
        self._sheet.heading(held_text(source))
        count = self._row("GPUs", gpus, "", origin, key="holdings")
        if source.is_owned:
            price = self._row("Running cost", source.cost_per_gpu_month, "money per GPU-month", origin, key="holdings")
        else:
            hourly = source.cost_per_gpu_month / HOURS_PER_MONTH
            price = self._row("Price", hourly, "money per GPU-hour", origin, key="holdings")
        start = self._row("Time until it starts", holding.start_month, "months", origin, key="holdings")
        months_left = self._row("Time left", holding.start_month + source.months, "months", origin, key="holdings")
        return HeldCells(gpus=count, price=price, start=start, months_left=months_left)

    def _write_credit(self, credit: Credit) -> CreditCells:
        origin = self._scenario.origin("credits")
        self._sheet.heading(f"Credit at {credit.provider}")
        return CreditCells(
            amount=self._row("Amount", credit.amount, "money", origin, key="credits"),
            months_left=self._row("Time until it expires", credit.months_left, "months", origin, key="credits"),
        )

    def _write_server(self, server: Server) -> ServerCells:
        self._sheet.heading(f"A server of {server.node_gpus} {server.gpu}")
        origin = "list price" if server.is_list_price else "your quote"
        return ServerCells(
            price=self._row("Price today", server.price, "money", origin, key="owned.quotes"),
            max_kw=self._row("Rated draw", server.max_kw, "kW", "quoted, or else listed", key="owned.quotes"),
        )

    def _write_owning(self) -> None:
        life = self._setting("life_months", LIFE)
        self._row("The same, in whole months", int_(life + 0.5), "months", "", name="life")
        for name, key in _OWNING.items():
            self._setting(name, key)
        if full_kw := self._situation.site.fully_staffed_kw:
            self._row("Rated draw below which fewer staff are needed", full_kw, "kW", "default", name="staffed_kw")
        for name, label in (("loan", "Loan interest"), ("discount", "Discount rate")):
            monthly = (1 + self[f"{name}_rate"]) ** Formula("(1/12)", 1 / 12) - 1
            self._row(f"{label}, by the month", monthly, "% a month", "", name=f"monthly_{name}_rate")

    def _write_site(self) -> None:
        site = self._situation.site
        self._sheet.heading("The site")
        if site.is_all_in:
            self._setting("space_price", "owned.all_in_colocation_per_kw_month")
            return
        cooling = "liquid" if site.terms.site == "liquid" else "air"
        self._setting("power_price", POWER)
        self._setting("load_draw", "owned.load_draw_fraction")
        self._setting("idle_draw", "owned.idle_draw_fraction")
        self._setting("power_overhead", f"owned.{cooling}_pue")
        if site.terms.site == "colocation":
            self._setting("space_price", "owned.space_per_kw_month")
        else:
            self._setting("plant_price", f"owned.{cooling}_cooling_per_kw")

    def _write_route(self, route: Route) -> RouteCells:
        self._sheet.heading(f"Moving and storing the data: {route_text(route).lower()}")
        fixed = sum(route.fixed_costs.values())
        traffic = sum(route.traffic_costs.values())
        return RouteCells(
            fixed=self._row("Storage and link, if anything is rented", fixed, "money a month", _COMPUTED),
            traffic=self._row("Traffic, if all of today's demand is rented", traffic, "money a month", _COMPUTED),
            link_load=self._row("Time that a day's data then takes to arrive", route.link_load, "days", _COMPUTED),
            first_copy_days=self._row("Time for the first copy", route.first_copy_days, "days", _COMPUTED),
            first_copy_cost=self._row("Cost of the first copy", route.first_copy_cost, "money", _COMPUTED),
        )


def held_text(source: Kept) -> str:
    if source.is_owned:
        return f"Already owned: {source.gpu}"
    place = f" at {source.provider}" if source.provider else ""
    return f"Already signed: {source.gpu}{place}"


def _style_of(unit: str, value: float) -> str:
    if unit.startswith("%"):
        return "percent"
    if unit == "months" and value == int(value):
        return "months"
    if unit.startswith("money"):
        return "money" if value >= 1000 else "price"
    return "price" if unit.startswith(("×", "days")) else "plain"
