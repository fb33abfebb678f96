"""The visitor's page without a browser: what is typed, the folder that it becomes, and where a refusal goes."""

import base64
import io
import json
import zipfile
from datetime import date, timedelta

import openpyxl
import pytest
from helpers import write

from gpucost import calc, load
from gpucost.scenario.schema import keys
from gpucost.visitor.folder import scenario_text
from gpucost.visitor.form import ENTRIES, EXAMPLE_QUOTES
from gpucost.visitor.replies import respond

SMALL = "money.futures: 100\nmoney.horizon_months: 12\n"
FLEET = {"quotes": EXAMPLE_QUOTES, "demand.baseline_gpus": "16", "other_lines": SMALL}
IN_EUROS = "provider,gpu,gpus,per,price\nNorth,H100,8,gpu-hour,€3.00\n"
HELD = {"kind": "committed", "gpu": "H100", "gpus": "8", "months_left": "5", "price_per_gpu_hour": "$2.40"}


def replies(typed, dropped=None, wants_memo=True):
    file = dropped and {"content": base64.b64encode(dropped).decode()}
    return list(map(json.loads, respond(json.dumps({"values": typed, "file": file, "wantsMemo": wants_memo}))))


def held(place, **changes):
    return {f"holdings.{place}.{key}": value for key, value in (HELD | changes).items()}


def test_each_field_is_a_key():
    assert all(name in keys() or name.partition(".")[0] in keys() for name in ENTRIES)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("demand.baseline_gpus", " 1,024 ", 1024),
        ("demand.spend_per_month", "$50k", 50_000),
        ("demand.growth_per_year", "10", (0.1, 0.1, 0.1)),
        ("demand.growth_per_year", "−10%, 0, +40%", (-0.1, 0, 0.4)),
        ("demand.growth_per_year", "[-10%,2,5%,40%]", (-0.1, 0.025, 0.4)),
        ("job.tokens", "300B", 300e9),
        ("job.tokens", "1,5 trillion", 1.5e12),
        ("job.tokens", "20e9", 20e9),
        ("job.deadline_hours", "800", 800),
        ("job.deadline_hours", str(date.today() + timedelta(30)), 720),
        ("requirements.no_purchase", "true", True),
        ("team", "R&D: {no} #1", "R&D: {no} #1"),
    ],
)
def test_what_is_typed(tmp_path, name, text, value):
    assert load(write(tmp_path / "scenario.yml", scenario_text({name: text}, None))).value(name) == value


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"quotes": "nothing,useful\n1,2\n"}, "quotes"),
        ({"quotes": IN_EUROS}, "exchange_rates.EUR"),
        ({"quotes": IN_EUROS, "exchange_rates.EUR": "0.5"}, "exchange_rates.EUR"),
        ({"currency": "euros"}, "currency"),
        ({"currency": "gbp"}, "exchange_rates.USD"),
        ({"demand.baseline_gpus": "many"}, "demand.baseline_gpus"),
        ({"demand.baseline_gpus": "-4"}, "demand.baseline_gpus"),
        ({"demand.peak_gpus": "64"}, "demand.peak_fraction"),
        ({"demand.peak_gpus": "8", "demand.peak_fraction": "20"}, "demand.peak_gpus"),
        ({"demand.peak_gpus": "64", "demand.peak_fraction": "0.2"}, "demand.peak_fraction"),
        ({"demand.spend_per_month": "50.000"}, "demand.spend_per_month"),
        ({"job.model": "Llama 99"}, "job.model"),
        ({"job.deadline_hours": "03/04/2031"}, "job.deadline_hours"),
        ({"job.deadline_hours": "2020-01-01"}, "job.deadline_hours"),
        (held(2, months_left=""), "holdings.2.months_left"),
        (held(0) | held(3, price_per_gpu_hour=""), "holdings.3.kind"),
        ({"credits.0.provider": "Nobody", "credits.0.amount": "5", "credits.0.months_left": "3"}, "credits.0.provider"),
        ({"other_lines": "seed: 1\ndemand.sopt_fraction: 0"}, "other_lines"),
        ({"other_lines": "demand.level: [1, 2"}, "other_lines"),
        ({"other_lines": "activity.file: gpu.csv"}, "other_lines"),
    ],
)
def test_a_refusal_goes_to_its_field(changes, field):
    last = replies(FLEET | changes)[-1]
    assert last["field"] == field
    assert "/" not in last["message"].partition(":")[0]


def test_the_folder_gives_the_memo_that_the_page_shows(tmp_path):
    typed = FLEET | held(1) | {"quotes": IN_EUROS.replace(",", "\t"), "exchange_rates.EUR": "1,1"}
    reading, advice, whole = replies(typed)
    assert ("€3.00" in reading["reading"], reading["rates"]) == (True, ["exchange_rates.EUR"])
    assert "downloads" not in advice
    zipfile.ZipFile(io.BytesIO(base64.b64decode(whole["downloads"]["team.zip"]))).extractall(tmp_path)
    team = load(tmp_path / "team/scenario.yml")
    assert team.loaded.offers[0].on_demand_per_gpu_hour == pytest.approx(3.3)
    assert [(item.gpus, item.price_per_gpu_hour) for item in team.holdings] == [(8, 2.4)]
    assert whole["memo"] == calc("decision", team)._repr_html_()


def test_several_workloads_get_the_teams_memo():
    lines = SMALL + "workloads:\n  tuning: {demand.baseline_gpus: 8}\n  research: {demand.baseline_gpus: 16}"
    whole = replies({"quotes": EXAMPLE_QUOTES, "other_lines": lines})[-1]
    assert "research" in whole["memo"]
    assert "Team" in openpyxl.load_workbook(io.BytesIO(base64.b64decode(whole["downloads"]["decision.xlsx"])))


def test_a_dropped_file_takes_the_place_of_the_box():
    (reply,) = replies(FLEET, IN_EUROS.encode("utf-16"), wants_memo=False)
    assert "North" in reply["reading"]
    assert "Example" not in reply["reading"]


def test_the_other_lines_say_how_the_sheet_is_read():
    typed = {"quotes": "provider;gpu;gpus;per;price\nNorth;H100;8;instance-hour;24,125\n"}
    (reply,) = replies(typed | {"other_lines": "reading: {decimal_mark: comma}"}, wants_memo=False)
    assert "3.02" in reply["reading"]


@pytest.mark.parametrize(("measured_on", "gpu"), [("", "A100 80GB"), ("H200", "H200")])
def test_a_measured_speed_is_of_the_gpu_in_use_unless_another_is_named(tmp_path, measured_on, gpu):
    typed = {"demand.gpu": "A100 80GB", "job.tokens_per_s_per_gpu": "3500", "job.gpu": measured_on}
    assert load(write(tmp_path / "scenario.yml", scenario_text(typed, None))).job.gpu == gpu
