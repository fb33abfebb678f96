"""Words and tables for mixes of capacity, shared by the chapters that compare them."""

from gpucost._words import money, number, percent, times
from gpucost.capacity.cash import Fleet, signed_gpus
from gpucost.capacity.fleet import Option
from gpucost.capacity.futures import UNCERTAIN
from gpucost.capacity.owning import server
from gpucost.capacity.sensitivity import Flip
from gpucost.capacity.supply import Rate, supply
from gpucost.report.html import Html, prose, strong, table
from gpucost.report.inputs import mode_text
from gpucost.scenario import Scenario


def rate_text(rate: Rate) -> str:
    size = f"{rate.bill.offer.gpus:g} × " * (rate.bill.offer.gpus != 8)
    return f"{rate.provider} {size}{rate.gpu}, {mode_text(rate.mode, rate.term_months)}"


def fleet_text(scenario: Scenario, fleet: Fleet) -> str:
    """As an instruction: commit to 32 H100 SXM at AWS on a 3-year term."""
    parts = [f"buy {fleet.servers * server(scenario).gpus:,} {server(scenario).gpu}"] if fleet.servers else []
    if (rate := fleet.rate) and (gpus := signed_gpus(scenario, fleet)):
        later = fleet.nodes * rate.bill.offer.gpus
        until = (" until they arrive" + f", and to about {later:,.0f} after" * bool(later)) * (gpus > later)
        parts.append(
            f"commit to {gpus:,} {rate.gpu} at {rate.provider} on a {mode_text('committed', rate.term_months)}{until}"
        )
    return " and ".join(parts) or "rent as you go"


def option_text(scenario: Scenario, option: Option) -> str:
    return fleet_text(scenario, option.fleet)


def overflow_text(scenario: Scenario) -> str:
    rent = supply(scenario)
    spot = (
        f", or from {rent.spot.provider} spot for work that tolerates it"
        if rent.spot and scenario.demand.spot_fraction
        else ""
    )
    unquoted = " (at its list price)" * bool(
        scenario.prices and rent.on_demand.bill.offer in scenario.loaded.list_offers
    )
    return f"on demand from {rent.on_demand.provider}{unquoted}{spot}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def odds_table(scenario: Scenario, options: tuple[Option, ...]) -> Html:
    def row(option: Option) -> tuple[str, ...]:
        odds, label = option.present_cost, sentence_case(option_text(scenario, option))
        amounts = (money(value, scenario.currency) for value in (odds.p10, odds.p50, odds.p90, option.p90_regret))
        return strong(label) if option is options[0] else label, percent(option.win_share), *amounts

    return table(("Option", "Wins, among these", "Present cost P10", "P50", "P90", "Regret P90"), map(row, options))


def uncertain_text(scenario: Scenario, key: str, value: float) -> str:
    if UNCERTAIN[key].change:
        return f"{'+' * (value >= 0.005)}{percent(round(value, 2))} a year"
    if key == "demand.level":
        return times(value)
    if key == "owned.resale_fraction":
        return percent(value)
    return f"{number(value, 2)} months" if key == "owned.life_months" else money(value, scenario.currency)


def flips_table(scenario: Scenario, flips: tuple[Flip, ...]) -> Html:
    rows = [
        (
            sentence_case(UNCERTAIN[flip.key].label),
            uncertain_text(scenario, flip.key, flip.likely),
            f"{'below' if flip.value < flip.likely else 'above'} {uncertain_text(scenario, flip.key, flip.value)}",
            fleet_text(scenario, flip.winner),
        )
        for flip in flips
    ]
    return (
        table(("Input", "Assumed", "Flips", "Then"), rows)
        if rows
        else prose("No one input flips it, over a very wide range.")
    )
