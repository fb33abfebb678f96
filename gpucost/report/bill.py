"""What `inspect` shows of a bill: what was paid, and the prices and holdings that it suggests."""

import csv
import io
import json
from typing import Any

from gpucost._html import Html, bullets, listing, table
from gpucost._text import clean, for_pasting
from gpucost._words import money, number
from gpucost.records.histories import USUAL_MONTHS_LEFT, Spending

_WAYS = {"on_demand": "on demand", "spot": "spot", "committed": "reserved", "other": "queued or scheduled"}
_NETS_CREDITS = "GCP"  # its export takes promotions off the cost of each row
_USUAL_NODE_GPUS = 8


def bill_figures(bill: Spending) -> dict[str, Any]:
    unused = float(bill.unused_commitment_cost.sum())
    return {
        "currency": bill.currency,
        "billed_cost": float(bill.billed_cost.sum()),
        "effective_cost": sum(float(costs.sum()) for costs in bill.effective_cost.values()) + unused,
        "unused_commitment_cost": unused,
        "prices_paid": [price._asdict() for price in bill.prices],
        "suggested_prices": _sheet(bill),
        "suggested_holdings": _holdings(bill),
    }


def bill_summary(bill: Spending) -> Html:
    figures = bill_figures(bill)

    def amount(key: str) -> str:
        return money(figures[key], bill.currency, exact=True)

    costs = [
        f"Invoiced in this period: {amount('billed_cost')}",
        f"Effective cost, with upfront fees spread over their contracts: {amount('effective_cost')}",
        f"Of that, reserved capacity left unused: {amount('unused_commitment_cost')}",
    ]
    header = ["Provider", "Instance", "GPU", "Terms", "GPU-hours", f"{bill.currency} per GPU-hour"]
    rows = [
        [paid.provider, paid.instance, paid.gpu, _WAYS[paid.way], number(paid.gpu_hours, 5), f"{paid.per_gpu_hour:.3f}"]
        for paid in bill.prices
    ]
    page = bullets(costs) + table(header, rows)
    if sheet := figures["suggested_prices"]:
        page += listing("To plan at these prices, put this in a CSV file and name it under prices:", sheet.splitlines())
    if any(paid.provider == _NETS_CREDITS for paid in bill.prices):
        reason = "Google Cloud's export subtracts credits and promotions, so these prices may be too low."
        page += bullets([f"{reason} Plan with the prices in your contract."])
    if holdings := figures["suggested_holdings"]:
        page += listing(
            "These contracts were active on the bill's last day. Add them to the scenario:", holdings.splitlines()
        )
    return page


def _sheet(bill: Spending) -> str:
    """CSV with the prices that can be paid again. A commitment's is not on offer, and goes with its holding."""
    rows: dict[tuple[str, str, str], dict[str, object]] = {}
    for paid in bill.prices:
        if paid.way not in ("on_demand", "spot") or paid.per_gpu_hour <= 0 or paid.provider == _NETS_CREDITS:
            continue
        node_gpus = paid.node_gpus or _USUAL_NODE_GPUS
        if node_gpus % 1:
            continue
        machine = {"provider": paid.provider, "instance": paid.instance, "gpu": paid.gpu, "gpus": int(node_gpus)}
        row = rows.setdefault((paid.provider, paid.instance, paid.gpu), machine)
        row |= {"per": "gpu-hour", "currency": bill.currency, "as_of": bill.days[-1]}
        row[paid.way] = f"{paid.per_gpu_hour:.4f}"
    if not rows:
        return ""
    text = io.StringIO()
    columns = ["provider", "instance", "gpu", "gpus", "per", "currency", "on_demand", "spot", "as_of"]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows.values():
        writer.writerow({column: for_pasting(clean(str(value))) for column, value in row.items()})
    return text.getvalue()


def _holdings(bill: Spending) -> str:
    if not bill.commitments:
        return ""
    lines = [f"holdings:  # prices are in {bill.currency}, and months count from {bill.days[-1] + 1}"]
    for held in bill.commitments:
        line = (
            f"  - {{kind: committed, provider: {json.dumps(held.provider)}, gpu: {json.dumps(held.gpu)}, "
            f"gpus: {held.gpus}, price_per_gpu_hour: {held.unpaid_per_gpu_hour:.4f}, "
            f"months_left: {held.months_left or USUAL_MONTHS_LEFT}}}"
        )
        if held.months_left is None:
            line += "  # months_left is a guess: correct it"
        if held.provider == _NETS_CREDITS:
            line += "  # the price is net of any credits: check it against your contract"
        lines.append(line)
    return "\n".join(lines) + "\n"
