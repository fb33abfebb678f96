"""The block of each holding on a plan's sheet. It mirrors `capacity.payments`."""

import math
from dataclasses import dataclass

import numpy as np

from gpucost.capacity.holdings import Holding, Kept, Source
from gpucost.capacity.owning import Server, Site
from gpucost.capacity.situation import Situation
from gpucost.capacity.words import month_text, rate_text
from gpucost.report.workbook.assumptions import HeldCells, SharedInputs, held_text
from gpucost.report.workbook.demand import DemandCells
from gpucost.report.workbook.formula import Formula, and_, annuity, if_, max_, min_
from gpucost.report.workbook.sheets import MonthlyRow, MonthlySheet, PaymentRow
from gpucost.training.rates import Rate

_SHARED = "From Assumptions"
_QUOTED = "From Offers"


@dataclass(frozen=True, kw_only=True)
class HoldingBlock:
    source: Kept | Source
    capacity: MonthlyRow
    payments: dict[str, PaymentRow]  # by the ledger's names
    owed_at_horizon: Formula | None = None  # for a contract's later months
    on_signing: tuple[Formula, Formula] | None = None  # the month, and what is paid then


@dataclass(frozen=True, kw_only=True)
class PurchaseBlock(HoldingBlock):
    source: Server
    in_service: MonthlyRow
    servers: Formula
    rated_kw: Formula  # of them all


@dataclass(frozen=True)
class HoldingWriter:
    sheet: MonthlySheet
    situation: Situation
    inputs: SharedInputs
    demand: DemandCells

    def write_all(self, signed: list[Holding]) -> list[HoldingBlock]:
        """What is held, and then what is signed, by date."""
        blocks: list[HoldingBlock] = []
        for holding, cells in zip(self.situation.held, self.inputs.held, strict=True):
            assert isinstance(holding.source, Kept)
            self.sheet.heading(f"{len(blocks) + 1}. {held_text(holding.source)}")
            blocks.append(self._kept(holding.source, cells))
        for holding in sorted(signed, key=lambda holding: holding.signed_month):
            source = holding.source
            when = f"in {month_text(holding.signed_month)}" if holding.signed_month else "today"
            if isinstance(source, Rate):
                self.sheet.heading(f"{len(blocks) + 1}. Sign {when}: {rate_text(source)}")
                blocks.append(self._contract(holding, source))
            elif isinstance(source, Server):
                self.sheet.heading(f"{len(blocks) + 1}. Buy {when}: servers of {source.node_gpus} {source.gpu}")
                blocks.append(self._purchase(holding, source))
        return blocks

    def _speed(self, source: Kept | Source) -> Formula:
        return self.sheet.input(f"Speed, × {self.situation.unit_gpu}", self.inputs.speed(source), "price", _SHARED)

    def _service(self, start: Formula | int, end: Formula, work: Formula) -> tuple[MonthlyRow, MonthlyRow]:
        """The rows of whether it works, and of its capacity."""
        sheet = self.sheet

        def works(month: int) -> Formula:
            return if_(and_(sheet.month[month] > start, sheet.month[month] <= end), 1)

        in_service = sheet.monthly("In service", works, "flag")
        capacity = sheet.monthly(f"Capacity, in {self.situation.unit_gpu}", lambda m: work * in_service[m], "gpus")
        return in_service, capacity

    def _due(self, month: int, when: Formula, amount: Formula) -> Formula:
        return if_(self.sheet.month[month].equals(when), amount)

    def _kept(self, source: Kept, cells: HeldCells) -> HoldingBlock:
        sheet = self.sheet
        inputs = self.inputs
        gpus = sheet.input("GPUs", cells.gpus, "plain", _SHARED)
        price_label = "Running cost per GPU-month" if source.is_owned else "Price per GPU-hour"
        price = sheet.input(price_label, cells.price, "price", _SHARED)
        speed = self._speed(source)
        start = sheet.input("Months until it starts", cells.start, "months", _SHARED)
        left = sheet.input("Months left", cells.months_left, "months", _SHARED)

        if source.is_owned:
            monthly = sheet.value("Cost of a month", gpus * price, "money")
            in_service, capacity = self._service(start, left, gpus * speed * (1 - inputs["downtime"]))
            paid = sheet.payments("Payments", lambda m: monthly * in_service[m])
            return HoldingBlock(source=source, capacity=capacity, payments={"held": paid})

        monthly = sheet.value("Cost of a month", gpus * price * inputs["hours_a_month"], "money")
        beyond = if_(inputs["continues"].equals(1), 0, max_(left - max_(inputs["horizon"], start), 0))
        owed = sheet.value("Still owed at the horizon, and counted there", monthly * beyond, "money")
        in_service, capacity = self._service(start, left, gpus * speed)
        paid = sheet.payments("Payments", lambda m: monthly * in_service[m] + self._due(m, inputs["horizon"], owed))
        return HoldingBlock(source=source, capacity=capacity, payments={"held": paid}, owed_at_horizon=owed)

    def _contract(self, holding: Holding, rate: Rate) -> HoldingBlock:
        sheet = self.sheet
        inputs = self.inputs
        gpus = sheet.input("GPUs", _single(holding.gpus), "plain")
        if rate in inputs.prices:
            price = sheet.input("Price per GPU-hour, today", inputs.prices[rate], "price", _QUOTED)
        else:
            price = sheet.input("Price per GPU-hour, today", rate.price_per_gpu_hour, "price", "As in your plan")
        speed = self._speed(rate)
        signed = sheet.input("Months until it is signed", holding.signed_month, "months")
        start = sheet.input("Months until it starts", holding.start_month, "months")
        term = sheet.input("Term, months", rate.term_months or 0, "months")
        prepaid = sheet.input("Share prepaid", rate.prepaid_fraction, "percent")

        agreed = sheet.value("Price per GPU-hour, when signed", price * self.demand.rents_after(signed), "price")
        monthly = sheet.value("Cost of a month", gpus * agreed * inputs["hours_a_month"], "money")
        inside = sheet.value("Months inside the horizon", min_(max_(inputs["horizon"] - start, 0), term), "months")
        remark = "The whole term, unless GPUs are still needed after the horizon."
        charged = sheet.value("Months charged", if_(inputs["continues"].equals(1), inside, term), "months", remark)
        advance = sheet.value("Paid on signing", monthly * prepaid * charged, "money")
        rest = monthly * (1 - prepaid)
        owed = sheet.value("Still owed at the horizon, and counted there", rest * (charged - inside), "money")
        in_service, capacity = self._service(start, start + term, gpus * speed)

        def payment(month: int) -> Formula:
            once = self._due(month, signed, advance) + self._due(month, inputs["horizon"], owed)
            return once + rest * in_service[month]

        paid = sheet.payments("Payments", payment, today=True)
        return HoldingBlock(
            source=rate,
            capacity=capacity,
            payments={"committed": paid},
            owed_at_horizon=owed,
            on_signing=(signed, advance),
        )

    def _purchase(self, holding: Holding, server: Server) -> PurchaseBlock:
        sheet = self.sheet
        inputs = self.inputs
        site = self.situation.site
        network_price, storage_price = _network_and_storage(site, holding, server)
        gpus = sheet.input("GPUs", _single(holding.gpus), "plain", f"In whole servers of {server.node_gpus}.")
        price = sheet.input("Price of a server, today", inputs.servers[server].price, "money", _SHARED)
        speed = self._speed(server)
        signed = sheet.input("Months until it is ordered", holding.signed_month, "months")
        delivery = sheet.input("Months from then until it starts", inputs["delivery_months"], "months", _SHARED)
        network = sheet.input("Network, for each server", network_price, "money", "At this size of cluster.")
        storage = sheet.input("Shared storage", storage_price, "money", "Bought with a cluster's first servers.")

        servers = sheet.value("Servers", gpus / server.node_gpus, "plain")
        rated_kw = sheet.value("Their rated draw, kW", servers * inputs.servers[server].max_kw, "gpus")
        hardware = sheet.value("Their price, when ordered", servers * price * self.demand.rents_after(signed), "money")
        fittings = servers * network + if_(servers > 0, storage)
        if site.terms.site != "colocation":
            fittings += rated_kw * inputs["plant_price"]
        fittings = sheet.value("Network, storage and any cooling plant", fittings, "money")
        capital = sheet.value("Total purchase", hardware + fittings, "money")
        instalment, balance = self._loan(capital, signed)
        start = sheet.value("Months until it starts", signed + delivery, "months")
        end = sheet.value("Month of sale, or the horizon", min_(start + inputs["life"], inputs["horizon"]), "months")
        returned = self._value_at_end(hardware, capital, signed, start, end)
        in_service, capacity = self._service(start, start + inputs["life"], gpus * speed * (1 - inputs["downtime"]))

        deposit = capital * (1 - inputs["loan_share"])

        def purchase(month: int) -> Formula:
            repaying = and_(sheet.month[month] > signed, sheet.month[month] <= signed + inputs["loan_months"])
            once = self._due(month, signed, deposit) + self._due(month, inputs["horizon"], balance)
            return once + if_(repaying, instalment)

        payments = {
            "purchase": sheet.payments("Purchase and loan", purchase, today=True),
            "support": sheet.payments("Support", lambda m: hardware * inputs["support_share"] / 12 * in_service[m]),
            "resale": sheet.payments("Resale, or value left", lambda m: self._due(m, end, -returned)),
        }
        return PurchaseBlock(
            source=server,
            capacity=capacity,
            payments=payments,
            in_service=in_service,
            servers=servers,
            rated_kw=rated_kw,
            on_signing=(signed, deposit),
        )

    def _loan(self, capital: Formula, signed: Formula) -> tuple[Formula, Formula]:
        """The monthly payment, and the balance at the horizon."""
        inputs = self.inputs
        rate = inputs["monthly_loan_rate"]
        instalment = capital * inputs["loan_share"] / annuity(rate, inputs["loan_months"])
        instalment = self.sheet.value("Loan: payment a month", instalment, "money")
        unpaid_months = max_(signed + inputs["loan_months"] - inputs["horizon"], 0)
        balance = self.sheet.value("Loan: paid off at the horizon", instalment * annuity(rate, unpaid_months), "money")
        return instalment, balance

    def _value_at_end(
        self, hardware: Formula, capital: Formula, signed: Formula, start: Formula, end: Formula
    ) -> Formula:
        sheet = self.sheet
        inputs = self.inputs
        life = inputs["life"]
        rate = inputs["monthly_discount_rate"]
        age = sheet.value("Age then, months", max_(end - start, 0), "months")
        change_in_rents = self.demand.rents_after(end) / self.demand.rents_after(signed)

        share = if_(age > 0, inputs["resale_share"] ** (age / life), 1)  # to Excel, 0^0 is an error
        remark = "The servers alone. They lose a fixed share each month, and move with rental prices."
        sold = sheet.value("Value if sold then", hardware * min_(share * change_in_rents, 1), "money", remark)

        paid = capital / (1 + rate) ** signed
        resold = hardware * min_(inputs["resale_share"] * change_in_rents, 1) / (1 + rate) ** (start + life)
        borne = annuity(rate, age) / annuity(rate, life)
        remark = "The cost is spread evenly over their life. Only months inside the horizon are charged."
        kept = sheet.value(
            "Value if kept in use", (paid - borne * (paid - resold)) * (1 + rate) ** end, "money", remark
        )
        remark = "The value in use if GPUs are still needed after the horizon, or else the sale."
        return sheet.value("Value counted", if_(inputs["continues"].equals(1), kept, sold), "money", remark)


def _single(column: object) -> float:
    """The number of the only future."""
    return float(np.asarray(column).item())


def _network_and_storage(site: Site, holding: Holding, server: Server) -> tuple[float, float]:
    """The parts of a purchase's fittings: its network for each server, and its storage if it starts a cluster."""
    servers = _single(holding.gpus) / server.node_gpus
    fittings = _single(holding.fittings)
    alone = site.fittings(server, servers)
    storage = site.storage_price if math.isclose(fittings, sum(alone.values())) else 0
    return (fittings - storage - alone["cooling"]) / servers, storage
