"""A figure that was typed in another unit is refused, and an unusual one that could be true is not."""

import pytest

from gpucost.capacity import situation_of
from gpucost.errors import InputError

SHEET = "provider,gpu,gpus,per,on_demand,fabric\nA,H100,8,gpu-hour,3,InfiniBand\nB,A100 80GB,8,gpu-hour,2,InfiniBand\n"


@pytest.mark.parametrize(
    ("key", "slip", "unusual"),
    [
        ("demand.level", 80, 4),
        ("demand.speeds", {"A100 80GB": 45}, {"A100 80GB": 1.1}),
        ("money.discount_rate", 1, "40%"),
        ("owned.life_months", 5, 12),
        ("owned.power_per_kwh", 12, 0.6),
        ("owned.staff_per_year", 180, 0),
        ("owned.server_price", 30_000, 80_000),
        ("owned.server_kw", 10_200, 20),
        ("owned.server_kw", 0.7, 4),
    ],
)
def test_a_slip_of_the_unit_is_named(team_of, key, slip, unusual):
    team = team_of(SHEET, {"demand.baseline_gpus": 64})
    with pytest.raises(InputError, match=key.partition(".")[2]):
        situation_of(team.replace({key: slip}))
    assert situation_of(team.replace({key: unusual})).servers


def test_a_contract_priced_by_the_node_is_refused_until_its_monthly_cost_confirms_it(team_of):
    team = team_of(SHEET, {"demand.baseline_gpus": 64})
    contract = {"kind": "committed", "gpu": "H100", "gpus": 32, "months_left": 6}
    with pytest.raises(InputError, match="whole node"):
        situation_of(team.replace({"holdings": [contract | {"price_per_gpu_hour": 8 * 2.2}]}))
    for price in ({"price_per_gpu_hour": 8}, {"cost_per_month": 8 * 2.2 * 32 * 730}):
        assert situation_of(team.replace({"holdings": [contract | price]})).held


def test_a_price_in_yen_is_no_slip(team_of):
    in_yen = {"currency": "JPY", "exchange_rates": {"USD": 150}, "owned.power_per_kwh": 25}
    assert situation_of(team_of(None, in_yen)).uncertainty.ranges["owned.power_per_kwh"].likely == 25


def test_a_draw_that_follows_from_a_frugal_gpu_is_no_slip(team_of):
    frugal = {"gpus": {"Frugal": {"like": "L4", "watts": 40}}, "job.model": "1B", "job.gpus": 1}
    server = {"owned.gpu": "Frugal", "owned.server_price": 12_000, "owned.gpus_per_server": 4}
    (bought,) = situation_of(team_of(SHEET, frugal | server)).servers
    assert bought.max_kw < 0.4
