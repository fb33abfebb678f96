"""One cluster, bought outright, against the cheaper way to rent its work."""

import numpy as np

from gpucost._words import count, money
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas._checks import Floats
from gpucost.formulas.finance import mean_price_level
from gpucost.formulas.ownership import yearly_budget


def _yearly_costs(shares: Floats, given: dict[str, float]) -> dict[str, Floats]:
    """Of owning, of a contract and of renting on demand, at some shares of the hours with a job."""
    servers, months = given["servers"], given["life_months"]
    budget = yearly_budget(
        servers_price=servers * given["server_price"],
        fittings={"fittings": given["fittings"]},
        resale_fraction=given["resale"] * (1 + given["rent_change"]) ** (months / 12),  # used servers follow rents
        life_months=months,
        discount_rate_per_year=given["discount_rate"],
        support_fraction=given["support"],
        staff_per_year=given["staff"],
        mean_kw=servers * given["draw_kw"],
        power_per_kwh=given["tariff"],
        pue=given["pue"],
        space_per_month=servers * given["space"],
    )
    rents = mean_price_level(
        change_per_year=given["rent_change"], months=round(months), discount_rate_per_year=given["discount_rate"]
    )
    gpu_hours = servers * given["gpus_per_server"] * HOURS_PER_YEAR * shares
    return {
        "owned": np.full_like(shares, sum(budget.values())),
        "committed": np.full_like(shares, 12 * servers * given["contract"] * rents),
        "on_demand": gpu_hours * given["rent"] * rents,
    }


def buying_wins(**given: float) -> bool:
    costs = _yearly_costs(np.array([given["used"]]), given)
    return bool(costs["owned"] < np.minimum(costs["committed"], costs["on_demand"]))


def own(*, currency: str, **given: float) -> Answer:
    costs = {way: float(cost[0]) for way, cost in _yearly_costs(np.array([given["used"]]), given).items()}
    way = "on a contract" if costs["committed"] < costs["on_demand"] else "on demand"
    renting = min(costs["committed"], costs["on_demand"])
    sentence = (
        f"{'Buy' if buying_wins(**given) else 'Do not buy'}. Over {count(given['life_months'], 'month')}, owning costs "
        f"{money(costs['owned'], currency, beside=renting)} a year, and renting {way} costs "
        f"{money(renting, currency, beside=costs['owned'])}."
    )
    shares = np.linspace(0, 1, 21)
    lines = _yearly_costs(shares, given)
    labels = {"owned": "Owned", "committed": "Contract", "on_demand": "On-demand"}
    series = [Series(label, 100 * shares, lines[way], way) for way, label in labels.items()]
    series.append(Series("These inputs", [100 * given["used"]], [min(costs.values())], points=True))
    return Answer(sentence, Curves("Share of hours with a job (%)", f"{currency} a year", tuple(series)))


EXPLORER = Explorer(
    (
        Field("server_price", "Price of a server", "money", 0, 800_000, 1000, example=250_000),
        Field("servers", "Cluster", "servers", 1, 64, 1, example=4),
        Field("gpus_per_server", "In each server", "GPUs", 1, 16, 1, example=8),
        Field("rent", "On-demand price to replace one GPU", "money an hour", 0.2, 15, 0.01, example=4),
        Field("contract", "Reserved price to replace one server", "money a month", 100, 80_000, 100, example=17_000),
        Field("rent_change", "Yearly change in rental prices", "%", -50, 50, 1, example=-0.1),
        Field("used", "Hours with a job", "%", 5, 100, 1, example=0.8),
        Field("life_months", "Time until you sell", "months", 1, 84, 1, most=240, example=48),
        Field("resale", "Resale value if rental prices stay flat", "%", 0, 60, 1, example=0.1),
        Field("discount_rate", "Discount rate", "%", 0, 25, 0.5, example=0.1),
        Field("support", "Support, each year", "%", 0, 25, 0.5, example=0.05),
        Field("fittings", "Network, storage and cooling equipment", "money", 0, 1_000_000, 1000, example=100_000),
        Field("staff", "Added staff", "money a year", 0, 1_000_000, 2500, example=100_000),
        Field("space", "Space for a server", "money a month", 0, 8000, 10, example=2000),
        Field("draw_kw", "A server's average power draw", "kW", 0, 20, 0.1, example=7),
        Field("tariff", "Price of electricity", "money per kWh", 0, 0.8, 0.005, example=0.15),
        Field("pue", "Total power for each watt of computing", "PUE", 1, 2, 0.05, example=1.4),
    ),
    own,
)
