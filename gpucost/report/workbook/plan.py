"""One plan's sheet: its size, then a row for today and for each month. `{name}` in a formula is that row's cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpucost.capacity import owning
from gpucost.capacity.cash import WAITING, ledger
from gpucost.capacity.futures import likely, spread
from gpucost.chapters.decision import Outlook
from gpucost.formulas._checks import Floats
from gpucost.report.memo import plan_label
from gpucost.report.options import sentence_case
from gpucost.report.workbook.inputs import Prices, all_in, price_cell
from gpucost.report.workbook.sheets import Cell, Formula, Sheet, Styled
from gpucost.scenario import Scenario

_HEADINGS = {
    "month": "Month", "year": "Year", "total": "Total", "factor": "Discount factor", "present": "Present cost",
    "purchase": "Purchase and loan", "staff": "Staff", "support": "Support", "site": "Power, cooling and space",
    "resale": "Resale", "data": "Reaching the data", "committed": "Commitment", "on_demand": "On-demand",
    "spot": "Spot", WAITING: "Work that waits (not cash)", "scale": "Demand, × today's", "index": "Rents, × today's",
    "in_service": "Servers in service", "owned": "Owned capacity, GPUs", "busy": "Share in use",
    "rented": "Share of demand rented", "nodes": "Committed nodes", "contract": "Their price a month",
    "overflow": "Overflow, GPUs", "firm": "Of which not spot",
}  # fmt: skip


@dataclass(frozen=True)
class Totals:
    present: Formula
    years: list[Formula]


def _above(capacity: str, scale: str = "{scale}") -> str:
    return f"SUMPRODUCT((demand_levels*{scale}>{capacity})*(demand_levels*{scale}-({capacity}))*demand_shares)"


def _sizes(scenario: Scenario, plan: Outlook, prices: Prices) -> Iterator[tuple[str, str, Styled]]:
    """Cells above the table. A formula here, or in the table, may name any of them."""
    fleet = plan.fleet
    if fleet.servers:
        bought = owning.capital(scenario, fleet.servers, owning.server(scenario).price)
        capital = sum(bought.values())
        plant = "+server_kw*plant_price" * (scenario.owned.site != "colocation")
        life = float(owning.life_months(likely(scenario)).item())
        yield "servers", "Servers", Styled(fleet.servers, "", True)
        yield "network", "Network, a server", Styled(bought["network"] / fleet.servers, "money", True)
        formula = f"{{servers}}*(server_price+{{network}}{plant})+({{servers}}>0)*storage_price"
        yield "capital", "Bought in all", Styled(Formula(formula, capital), "money")
        yield "life", "Life in whole months", Styled(Formula("INT(life_months+0.5)", life))
        end = min(scenario.owned.delivery_months + life, scenario.money.horizon_months)
        yield (
            "end",
            "Month of sale",
            Styled(Formula(f"MIN(delivery_months+{{life}},{scenario.money.horizon_months})", end)),
        )
        people = "({servers}>0)*MAX(first_people+0.5*INT(({servers}-1)/(servers_a_person/2))-renting_people,0)"
        yield "people", "People added", Styled(Formula(people, float(owning.people(scenario, fleet.servers))))
        monthly = (1 + scenario.owned.loan_rate) ** (1 / 12) - 1
        yield "interest", "Loan interest a month", Styled(Formula("(1+loan_rate)^(1/12)-1", monthly), "price")
    if rate := fleet.rate:
        yield (
            "first_nodes",
            "Nodes beside the servers" if fleet.servers else "Nodes committed",
            Styled(fleet.nodes, "", True),
        )
        yield "size", "GPUs in a node", Styled(rate.bill.offer.gpus, "", True)
        yield "price", "Price per GPU-hour", Styled(price_cell(prices, rate), "price")
        yield "speed", "Speed of one GPU", Styled(rate.speed, "ratio", True)
        yield "term", "Term in months", Styled(rate.term_months or 1, "", True)
        yield "prepaid", "Prepaid", Styled(rate.prepaid, "%", True)
        yield "planned", "Demand it was sized for", Styled(spread(scenario, "demand.level").likely, "ratio", True)


def _formulas(scenario: Scenario, plan: Outlook, names: set[str]) -> dict[str, str]:
    horizon, fleet = scenario.money.horizon_months, plan.fleet
    owned = "{owned}" if fleet.servers else "0"
    capacity = owned + "+{nodes}*{size}*{speed}" * bool(fleet.rate)
    firm = "{firm}" if "spot" in names else "{overflow}"
    power = "server_kw*(idle_draw+(load_draw-idle_draw)*{busy})*hours_a_month*power_price*power_overhead"
    site = [power] * (not all_in(scenario)) + ["server_kw*space_price"] * (scenario.owned.site == "colocation")
    payment = "PMT({interest},loan_months,-{capital}*loan_share)"
    used = "MAX({end}-delivery_months,0)/{life}"
    signed = "INT(({month}-1)/{term})*{term}"
    in_nodes = "{servers}*server_gpus*server_speed*(1-downtime)/({size}*{speed})" if fleet.servers else "0"
    grown = f"IF({signed}>0,demand_level*(1+demand_growth)^({signed}/12)/{{planned}},1)"
    running = f"AND({signed}+{{term}}>delivery_months,{signed}<delivery_months+{{life}})"
    beside = f"IF({running},{in_nodes},0)" if fleet.servers else "0"
    rent = f"hours_a_month*{{index}}*{firm}*on_demand_price*on_demand_hours"
    return {
        "factor": "(1+discount_rate)^(-{month}/12)",
        "present": "{total}*{factor}",
        "scale": "demand_level*(1+demand_growth)^(({month}-1)/12)",
        "index": "(1+rent_trend)^(({month}-1)/12)",
        "in_service": "IF(AND({month}-1>=delivery_months,{month}-1<delivery_months+{life}),1,0)",
        "owned": "{servers}*server_gpus*server_speed*(1-downtime)*{in_service}",
        "busy": f"({{scale}}*mean_demand-{_above(owned)})/(MAX({{servers}},1)*server_gpus*server_speed)",
        "rented": f"{_above(owned)}/mean_demand",
        "nodes": f"MAX(INT(({{first_nodes}}+{in_nodes})*{grown}-{beside}+0.5),0)",
        "contract": f"{{nodes}}*{{size}}*{{price}}*hours_a_month*(1+rent_trend)^({signed}/12)",
        "overflow": _above(capacity),
        "firm": _above(capacity, "{scale}*(1-spot_share)"),
        "purchase": f"IF({{month}}=0,{{capital}}*(1-loan_share),IF({{month}}<=loan_months,{payment},0))"
        f"+IF(AND({{month}}={horizon},loan_months>{horizon}),PV({{interest}},loan_months-{horizon},-{payment}),0)",
        "staff": "{people}*person_cost/12*{in_service}",
        "support": "{servers}*server_price*support_share/12*{in_service}",
        "site": f"{{servers}}*({'+'.join(site)})*{{in_service}}",
        "resale": f"IF({{month}}={{end}},-{{servers}}*server_price*MIN(1,(1-(1-resale_share)*{used})"
        f"*(1+rent_trend)^({{end}}/12))-({{capital}}-{{servers}}*server_price)*(1-{used}),0)",
        "data": "data_fixed*({rented}>0.000000001)+data_variable*{rented}",
        # In arrears, with what the first term owes past the horizon; then the prepayment of a term that starts now.
        "committed": f"{{contract}}*(1-{{prepaid}})*IF({{month}}={horizon},1+MAX({{term}}-{horizon},0),1)"
        f"+IF(AND({{month}}<{horizon},MOD({{month}},{{term}})=0),{{next_contract}}*{{prepaid}}"
        f"*IF({{month}}=0,{{term}},MIN({{term}},{horizon}-{{month}})),0)",
        "on_demand": rent,
        WAITING: rent,
        "spot": "hours_a_month*{index}*({overflow}-{firm})*spot_price*spot_hours",
    }


def write_plan(sheet: Sheet, scenario: Scenario, plan: Outlook, prices: Prices) -> Totals:
    work, flows = ledger(scenario, plan.fleet, likely(scenario))
    if "spot" not in flows:
        del work["firm"]
    month = np.arange(scenario.money.horizon_months + 1.0)
    total, factor = sum(flow[0] for flow in flows.values()), (1 + scenario.money.discount_rate) ** (-month / 12)
    values: dict[str, Floats] = {"month": month, "year": np.maximum(month - 1, 0) // 12 + 1}
    values |= {name: flow[0] for name, flow in flows.items()}
    values |= {"total": np.asarray(total), "factor": factor, "present": total * factor}
    values |= {name: np.append(0, amounts[0]) for name, amounts in work.items()}
    place = {name: column for column, name in enumerate(values)}

    sheet.title(sentence_case(plan_label(scenario, plan)))
    sheet.note(f"In {scenario.currency}, in the likely future. Month 0 is today; other payments fall at a month's end.")
    sizes: dict[str, str] = {}
    for name, label, cell in _sizes(scenario, plan, prices):
        if isinstance(cell.content, Formula):
            cell = Styled(Formula(cell.content.text.format(**sizes), cell.content.value), cell.style)
        sizes[name] = sheet.cell(sheet.add(label, cell), 1, fixed=True)
    sheet.add()
    sheet.header(*(_HEADINGS[name] for name in values), height=46, numbers=True)
    formulas = _formulas(scenario, plan, set(values))
    formulas["total"] = "SUM({" + "}:{".join([next(iter(flows)), [*flows][-1]]) + "})"
    first = sheet.rows
    for now in range(month.size):
        cells = sizes | {name: sheet.cell(first + now, column) for name, column in place.items()}
        cells["next_contract"] = sheet.cell(first + now + 1, place.get("contract", 0))
        row: list[Cell] = [now, float(values["year"][now])]
        for name in [*values][2:]:
            due = now or name in ("purchase", "committed", "total", "factor", "present")
            style = (
                "money"
                if name in (*flows, "total", "present", "contract")
                else ""
                if name in ("nodes", "in_service")
                else "ratio"
            )
            formula = formulas[name].format(**cells)
            row.append(Styled(Formula(formula, values[name][now]), style) if due else Styled(0, style))
        sheet.add(*row)
    sheet.widths(24, *[13] * (len(values) - 1))

    def column(name: str) -> str:
        return sheet.address(first, place[name], sheet.rows - 1)

    def in_year(year: int, name: str) -> str:
        return f"SUMIF({column('year')},{year},{column(name)})"

    years = [
        Formula(in_year(year, "total") + (f"-{in_year(year, WAITING)}" if WAITING in flows else ""), amount)
        for year, amount in enumerate(plan.cash_by_year, 1)
    ]
    return Totals(Formula(f"SUM({column('present')})", plan.likely_present_cost), years)
