"""What a team pays once, however its work is divided, and servers of other sizes than eight GPUs."""

import pytest
import yaml
from helpers import OWNED, write
from pytest import approx
from workload_helpers import ONLY_RENT, steady, total

from gpucost import calc, capacity, load
from gpucost.errors import InputError

pytestmark = pytest.mark.usefixtures("without_flips")

HOURLY = "A,H100,8,gpu-hour,{price},,,InfiniBand NDR\n"
THREE_YEARS = ONLY_RENT | {"money.horizon_months": 36, "owned": OWNED}
HALVES = {"workloads": {"first": steady(16), "second": steady(16)}}


@pytest.mark.parametrize("price", [2.05, 4])
def test_fleets_that_buy_together_pay_for_one_staff(team_of, price):
    """Four servers cost 1,570,680 in three years, with 270,000 of staff. At 2.05, renting costs 1,723,968."""
    result = calc("decision", team_of(HOURLY.format(price=price), THREE_YEARS, HALVES))
    assert total(result) == approx(1_570_680)


def test_a_fleet_that_buys_alone_pays_for_the_whole_staff(team_of):
    rarely = {"demand": {"baseline_gpus": 0, "peak_gpus": 32, "peak_fraction": 0.1}}
    team = team_of(HOURLY.format(price=4), THREE_YEARS, {"workloads": {"first": steady(32), "second": rarely}})
    assert total(calc("decision", team)) == approx(1_570_680 + 3.2 * 4 * 3 * 8760)


def test_data_on_site_is_reached_once(team_of):
    on_site = {"locality.data_on_site": True}
    together = calc("decision", team_of(HOURLY.format(price=4), ONLY_RENT, on_site, steady(32)))
    assert total(together) > 32 * 4 * 8760
    assert total(calc("decision", team_of(HOURLY.format(price=4), ONLY_RENT, on_site, HALVES))) == approx(
        total(together)
    )


def test_a_fleet_that_may_not_rent_gets_the_budget_first(team_of):
    bound = steady(8) | {"requirements": {"data_stays_on_site": True}}
    work = {"workloads": {"a": steady(16), "b": bound, "c": steady(16)}, "requirements.purchase_budget": 600_000}
    workloads = calc("decision", team_of(HOURLY.format(price=4), THREE_YEARS, work))["workloads"]
    assert [(step["action"], step["gpus"]) for step in workloads[1]["steps"]] == [("buy", 8)]


def test_a_rack_needs_the_network_and_the_people_of_its_gpus(team_of):
    def budget(gpus):
        quote = {"gpu": "H100", "gpus_per_server": gpus, "server_price": 20_000 * gpus}
        team = team_of(
            HOURLY.format(price=6), ONLY_RENT, steady(432), {"owned.quotes": [quote], "owned.servers": 432 // gpus}
        )
        return capacity.yearly_budget(capacity.owned_cluster(capacity.situation_of(team)))

    assert budget(72) == approx(budget(8))


def test_a_size_of_server_holds_for_the_quotes_below_it(team_of):
    owned = {"gpus_per_server": 4, "quotes": [{"gpu": "H100", "server_price": 135_000}]}
    (server,) = capacity.situation_of(team_of(HOURLY.format(price=4), {"owned": owned})).servers
    assert server.node_gpus == 4


def test_a_price_for_colocation_is_not_dropped(tmp_path):
    owned = {"site": "liquid", "all_in_colocation_per_kw_month": 380}
    with pytest.raises(InputError, match="price for colocation"):
        calc("on_prem", load(write(tmp_path / "team.yml", yaml.safe_dump({"owned": owned}))))


def test_fleets_at_different_sites_share_no_staff(team_of):
    """Alone, two servers cost 927,840 in three years, against 861,984 of rent."""
    work = {"first": steady(16), "second": steady(16) | {"owned": {"site": "liquid"}}}
    result = calc("decision", team_of(HOURLY.format(price=2.05), THREE_YEARS, {"workloads": work}))
    assert total(result) == approx(32 * 2.05 * 3 * 8760)


def test_a_fleet_that_may_not_rent_pays_for_none_of_the_link(team_of):
    work = {"rented": steady(16), "bound": steady(48) | {"requirements": {"data_stays_on_site": True}}}
    team = team_of(HOURLY.format(price=4), THREE_YEARS, {"locality.data_on_site": True, "workloads": work})
    alone = team.replace({"workloads": None, "demand.baseline_gpus": 16})

    def link(scenario):
        return max(feed["costs"]["link"] for feed in calc("data_locality", scenario)["feeds"])

    assert link(team) == link(alone) > 0
