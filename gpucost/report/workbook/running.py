"""What purchased servers share: staff, power, cooling and space. It mirrors `capacity.ledger`."""

from collections.abc import Sequence

from gpucost.capacity.holdings import Kept
from gpucost.capacity.owning import Site
from gpucost.report.workbook.assumptions import SharedInputs
from gpucost.report.workbook.demand import DemandCells
from gpucost.report.workbook.formula import Formula, added, if_, int_, max_, min_
from gpucost.report.workbook.holdings import HoldingBlock, PurchaseBlock
from gpucost.report.workbook.sheets import MonthlyRow, MonthlySheet, PaymentRow


def write_running(
    sheet: MonthlySheet, site: Site, inputs: SharedInputs, demand: DemandCells, blocks: Sequence[HoldingBlock]
) -> dict[str, PaymentRow]:
    purchases = [block for block in blocks if isinstance(block, PurchaseBlock)]
    if not purchases:
        return {}
    sheet.heading("Running the new servers")

    def in_service(month: int) -> Formula:
        return added(block.servers * block.source.size * block.in_service[month] for block in purchases)

    servers = sheet.monthly("Servers, counting a rack as one for each eight GPUs", in_service, "flag")
    share = sheet.input(
        "Share of the team's cluster", site.share, "percent", "Workloads that buy together share staff."
    )
    rated_kw = sheet.monthly("Rated kW", lambda m: added(b.rated_kw * b.in_service[m] for b in purchases), "gpus")

    def added_people(month: int) -> Formula:
        halves = int_((servers[month] / share - 1) / (inputs["servers_a_person"] / 2))
        people = max_(inputs["first_people"] + halves / 2 - inputs["renting_people"], 0)
        if site.fully_staffed_kw:
            people *= min_(rated_kw[month] / share / inputs["staffed_kw"], 1)
        return if_(servers[month] > 0, share * people)

    people = sheet.monthly("Extra staff, compared with renting", added_people, "price")
    kwh = None if site.is_all_in else _write_energy(sheet, inputs, _write_busy(sheet, inputs, demand, blocks), rated_kw)

    def site_cost(month: int) -> Formula:
        costs = []
        if kwh:
            costs.append(kwh[month] * inputs["power_price"])
        if site.terms.site == "colocation":
            costs.append(rated_kw[month] * inputs["space_price"])
        return added(costs)

    return {
        "staff": sheet.payments("Staff", lambda m: people[m] * inputs["person_cost"] / 12),
        "site": sheet.payments("Power, cooling and space", site_cost),
    }


def _write_busy(
    sheet: MonthlySheet, inputs: SharedInputs, demand: DemandCells, blocks: Sequence[HoldingBlock]
) -> MonthlyRow:
    """New servers take the steadiest demand, after what is already held."""
    kept_rows = [block.capacity for block in blocks if isinstance(block.source, Kept)]
    bought_rows = [block.capacity for block in blocks if isinstance(block, PurchaseBlock)]
    kept = sheet.monthly("Existing capacity, which is used first", lambda m: added(r[m] for r in kept_rows), "gpus")
    bought = sheet.monthly("Capacity of the new servers", lambda m: added(r[m] for r in bought_rows), "gpus")

    def served_by_them(month: int) -> Formula:
        scale = demand.scale[month]
        return demand.above(kept[month], scale) - demand.above(kept[month] + bought[month], scale)

    served = sheet.monthly("Demand that they serve", served_by_them, "gpus")
    uptime = 1 - inputs["downtime"]
    return sheet.monthly(
        "Share of their hours with a job", lambda m: served[m] * uptime / max_(bought[m], 1e-9), "percent"
    )


def _write_energy(sheet: MonthlySheet, inputs: SharedInputs, busy: MonthlyRow, rated_kw: MonthlyRow) -> MonthlyRow:
    def energy(month: int) -> Formula:
        draw = inputs["idle_draw"] + (inputs["load_draw"] - inputs["idle_draw"]) * busy[month]
        return rated_kw[month] * draw * inputs["power_overhead"] * inputs["hours_a_month"]

    return sheet.monthly("Energy, with cooling, kWh", energy, "money")
