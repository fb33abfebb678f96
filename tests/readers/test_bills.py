"""Cloud bills. The expected figures are worked by hand from the rows."""

import gzip
import json
from datetime import datetime, timedelta
from decimal import Decimal

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import write
from pytest import approx

import gpucost
from gpucost import cli
from gpucost._files import data_rows
from gpucost.capacity.demand import profile
from gpucost.errors import InputError
from gpucost.readers.bills.products import product_of
from gpucost.readers.demand.history import read_history
from gpucost.training.logs import log_notes

P5 = "$55 per On Demand Linux p5.48xlarge Instance Hour"
START = datetime(2026, 3, 1)


def row(hour, description=P5, quantity=1, cost=55, *, hours=1, **columns):
    return {
        "ProviderName": "AWS",
        "BillingCurrency": "USD",
        "ChargePeriodStart": f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}",
        "ChargePeriodEnd": f"{START + timedelta(hours=hour + hours):%Y-%m-%dT%H:%M:%SZ}",
        "ChargeCategory": "Usage",
        "PricingCategory": "Standard",
        "ChargeDescription": description,
        "ConsumedQuantity": quantity,
        "ConsumedUnit": "Hours",
        "BilledCost": cost,
        "EffectiveCost": cost,
    } | columns


def covered(hour, description, quantity, cost, status="Used", commitment="plan-1", **columns):
    columns |= {"CommitmentDiscountId": commitment, "CommitmentDiscountStatus": status}
    return row(hour, description, quantity, cost, PricingCategory="Committed", BilledCost=0, **columns)


def committed_day():
    """A year's plan for one node at 40 an hour, used for 18 hours, with 4 node-hours on demand and 2 of spot."""
    fee = {"ChargeCategory": "Purchase", "EffectiveCost": 0, "CommitmentDiscountId": "plan-1"}
    rows = [row(0, "Savings plan", None, 350_400, hours=8760, **fee)]
    rows += [covered(hour, P5, 1, 40) for hour in range(18)]
    rows += [covered(hour, "Savings plan", None, 40, "Unused") for hour in range(18, 24)]
    rows += [row(hour) for hour in range(4)]
    return [*rows, row(5, "p5.48xlarge Linux/UNIX Instance-hour", 2, 48, PricingCategory="Dynamic")]


@pytest.fixture
def bill(tmp_path):
    def saved(rows, name="bill.csv"):
        pd.DataFrame(rows).to_csv(tmp_path / name, index=False, na_rep="NULL")
        return tmp_path / name

    return saved


def figures(path, *keys):
    found = gpucost.read(path).to_dict()
    return [found[key] for key in keys]


def test_cash_and_effective_cost_are_kept_apart(bill):
    demand = read_history([bill(committed_day())])
    spending = demand.bill
    assert demand.start == START
    assert demand.gpus.max() == 24
    assert spending.days.tolist() == [START.date()]
    assert {way: hours.sum() for (_, way), hours in spending.gpu_hours.items()} == approx(
        {"committed": 144, "on_demand": 32, "spot": 16}
    )
    assert {paid.way: paid.per_gpu_hour for paid in spending.prices} == {"committed": 5, "on_demand": 6.875, "spot": 3}
    assert spending.unused_commitment_cost == approx([240])
    assert spending.billed_cost == approx([350_400 + 220 + 48])


def test_the_suggestions_load_as_they_are_printed(bill, tmp_path):
    sheet, holdings = figures(bill(committed_day()), "suggested_prices", "suggested_holdings")
    write(tmp_path / "paid.csv", sheet)
    scenario = gpucost.load(write(tmp_path / "team.yml", f"prices: paid.csv\ndemand: {{file: bill.csv}}\n{holdings}"))
    (offer,) = scenario.loaded.sheets["paid.csv"].offers
    assert (offer.gpu, offer.on_demand_per_gpu_hour, offer.spot_per_gpu_hour) == ("H100 SXM", 6.875, 3)
    (held,) = scenario.holdings
    assert (held.provider, held.gpus, held.price_per_gpu_hour, held.months_left) == ("AWS", 8, 0, 12)  # all prepaid
    assert "correct it" not in holdings


@pytest.mark.parametrize("name", ["=1+1", "+1", "-Tern", "@Tern", "'=1+1"])
def test_a_name_to_paste_is_no_formula_and_reads_back(bill, tmp_path, name):
    (sheet,) = figures(bill([row(0, ProviderName=name), row(1, ProviderName=name)]), "suggested_prices")
    assert sheet.splitlines()[1].startswith(f"'{name},")
    assert list(gpucost.read(write(tmp_path / "paid.csv", sheet)).table["provider"]) == [name]


def test_daily_rows_are_a_caution_and_a_missing_currency_a_note(bill):
    rows = [row(24 * day, quantity=24, hours=24, BillingCurrency=None) for day in range(3)]
    notes = log_notes(read_history([bill(rows)]), "the bill")
    assert [("daily" in note.text, note.is_caution) for note in notes] == [(True, True), (False, False)]


def test_a_term_that_the_bill_does_not_tell_is_marked(bill):
    assert "correct it" in figures(bill(committed_day()[1:]), "suggested_holdings")[0]


def test_a_commitment_shared_with_cpus_counts_by_its_use(bill):
    rows = [covered(0, P5, 1, 30), covered(0, "m5.large", 100, 10), covered(1, "Plan", None, 40, "Unused")]
    rows += [covered(0, "m5.large", 1, 7, commitment="cpus"), covered(1, "Plan", None, 7, "Unused", "cpus")]
    assert figures(bill(rows), "effective_cost", "unused_commitment_cost") == approx([60, 30])


def test_a_commitment_that_was_never_used_is_not_dropped_in_silence(bill):
    (warnings,) = figures(bill([row(0), covered(0, "Plan", None, 900, "Unused")]), "warnings")
    assert "$900" in warnings[0]


def test_an_unused_capacity_reservation_is_a_cost_and_not_demand(bill):
    rows = [row(hour, CapacityReservationId="r", CapacityReservationStatus="Used") for hour in range(2)]
    rows += [row(2, CapacityReservationId="r", CapacityReservationStatus="Unused")]
    assert figures(bill(rows), "gpu_hours", "billed_cost", "unused_commitment_cost") == approx([16, 165, 55])


def test_a_capacity_block_is_priced_by_its_fee(bill):
    rows = [row(0, "Capacity Block for p5.48xlarge", 1, 64, hours=2, ChargeCategory="Purchase")]
    rows += [row(hour, "Capacity Block Linux p5.48xlarge Instance Hour", 1, 0) for hour in range(2)]
    (paid,), warnings = figures(bill(rows), "prices_paid", "warnings")
    assert (paid["way"], paid["gpu_hours"], paid["per_gpu_hour"]) == ("committed", 16, 4)
    assert "fee" in warnings[0]


def test_what_only_mentions_a_gpu_is_not_one(bill):
    rows = [
        row(0),
        row(0, "$0.00 for 80000 Mbps per p5.48xlarge instance-hour (or partial hour)", 1, 0),
        row(0, "Marketplace hourly software usage|p5.48xlarge", 1, 3),
        row(0, "Data out of p5.48xlarge", 50, 4, ConsumedUnit="GB"),
        row(0, "Premium SSD Managed Disks - P100 LRS", 1, 5),
        row(0, "m5.large", 1, 6, Tags='{"for": "p5.48xlarge H100 GPU"}'),
        row(0, P5, None, -20, ChargeCategory="Credit"),
        row(0, P5, None, 11, ChargeCategory="Tax"),
    ]
    assert figures(bill(rows), "gpu_hours", "billed_cost", "effective_cost", "warnings") == [8, 55, 55, []]


def test_google_bills_a_machine_in_three_parts(bill):
    google = {"ProviderName": "Google Cloud", "BillingCurrency": "EUR", "ConsumedUnit": "hour"}
    google["SkuPriceDetails"] = '{"InstanceType": "a3-highgpu-8g", "GpuCount": 8}'
    rows = [
        row(0, "Nvidia H100 80GB GPU running in Americas", 8 * 3600, 78, **google | {"ConsumedUnit": "seconds"}),
        row(0, "A3 Instance Core running in Americas", 208, 6, **google),
        row(0, "A3 Instance Ram running in Americas", 1872, 4, **google | {"ConsumedUnit": "gibibyte hour"}),
        row(0, "N2 Instance Core running in Americas", 64, 2, **google | {"SkuPriceDetails": None}),
    ]
    (paid,), currency = figures(bill(rows), "prices_paid", "currency")
    assert (paid["gpu"], paid["gpu_hours"], paid["per_gpu_hour"], currency) == ("H100 SXM", 8, 11, "EUR")


@pytest.mark.parametrize(
    ("description", "details", "gpu", "gpus"),
    [
        ("Virtual Machines NDsr H100 v5 Series - ND96isrH100v5 - US East", "", "H100 SXM", 8),
        ("Virtual Machines NDasr A100 v4 Series - ND96asr A100 v4 Spot - EU West", "", "A100 40GB", 8),
        ("Virtual Machines NCSv3 Series - NC12s v3 - US East", "", "V100 16GB", 2),
        ("Virtual Machines NDsr H200 v5 Series - ND96isrfH200v5 - EU West", "", "H200", 8),
        ("Virtual Machines NDamsr A100 v4 Series - ND96ams A100 v4 - EU West", "", "A100 80GB", 8),
        ("Standard_ND96is_noIB_H100_v5", "", "H100 SXM", 8),
        ("Virtual Machines NDsr GB200 v6 Series - ND128isrNDRGB200v6 - US West 3", "", "GB200", 4),
        ("RTX 6000 96GB attached to Spot Preemptible VMs running in Iowa", "", "RTX PRO 6000", 1),
        ("Vertex AI: Training/Pipelines on H100 80GB in Iowa", "", "H100 SXM", 1),
        ("Regional L4 Forwarding Rule", "", "", 0),
        ("Standard_NC40ads_H100_v5", "", "H100 NVL", 1),
        ("$37.69 for Training ml.p4d.24xlarge", "", "A100 40GB", 8),
        ("Spot Preemptible A4 Nvidia B200 (1 gpu slice) running in Americas", "", "B200", 1),
        ("Nvidia Tesla A100 80GB GPU attached to Spot Preemptible VMs running in Iowa", "", "A100 80GB", 1),
        ("Compute", '{"InstanceType": "Standard_ND96isr_H200_v5"}', "H200", 8),
        ("Compute", '{"InstanceType": "BM.X.4", "GpuCount": 4, "x_GpuModel": "NVIDIA L40S"}', "L40S", 4),
        ("Compute", '{"InstanceType": "p9.48xlarge", "GpuCount": "8"}', "p9.48xlarge", 8),
        ("Compute", '{"InstanceType": "m5.large", "GpuCount": 0}', "", 0),
    ],
)
def test_machines_are_recognised(description, details, gpu, gpus):
    product = product_of(description, details)
    assert (product.gpu, product.gpus) == (gpu, gpus)


@pytest.mark.parametrize("description", ["NC144dsxlRTXPRO6000BSEv6", "8x H100 GPU node", "B300 node", "TpuV6e"])
def test_an_accelerator_of_unknown_size_is_not_passed_over(description):
    assert product_of(description, "").part == "unknown"


H100 = "Nvidia H100 80GB GPU running in Iowa"
GOOGLE = {"ProviderName": "Google Cloud"}


def prices(path):
    return {paid.way: (paid.gpu_hours, paid.per_gpu_hour) for paid in read_history([path]).bill.prices}


@pytest.mark.parametrize(
    ("machine", "quantity", "fee"),
    [
        (H100, 8, "Vertex AI: Online/Batch Prediction management fee on NVIDIA H100 80GB in Iowa"),
        (H100, 8, "Autopilot H100 80GB GPU Premium (us-central1)"),
        (P5, 1, "EKS Auto Mode management of p5.48xlarge"),
    ],
)
def test_a_fee_that_names_the_gpu_adds_cost_and_no_hours(bill, machine, quantity, fee):
    assert prices(bill([row(0, machine, quantity, 64), row(0, fee, quantity, 8)])) == {"on_demand": (8, 9)}


@pytest.mark.parametrize(
    "description",
    ["Nvidia H100 80GB GPU attached to DWS Defined Duration VMs", "Reserved Nvidia H100 80GB GPU in Calendar Mode"],
)
def test_queued_and_scheduled_capacity_is_not_on_demand(bill, description):
    rows = [row(0, H100, 8, 80), row(0, description, 8, 32), row(0, "DWS Defined Duration A3 Core", 208, 8)]
    assert prices(bill(rows)) == {"on_demand": (8, 10), "other": (8, 5)}
    assert ",10.0000,," in figures(bill(rows), "suggested_prices")[0]


def test_a_commitment_that_google_files_as_usage(bill):
    """8 GPUs at 4, and their cores at 1. In three hours 2, 8 and 12 are used: the 4 over the 8 cost 10 each."""
    committed = GOOGLE | {"PricingCategory": "committed"}
    rows = []
    for hour, (gpus, cost) in enumerate([(2, 0), (8, 0), (12, 40)]):
        rows.append(row(hour, "Commitment v1: Nvidia H100 80GB GPU running in Iowa for 1 Year", 8, 32, **committed))
        rows.append(row(hour, "Commitment v1: A3 Cpu in Iowa for 1 Year", 208, 8, **committed))
        rows.append(row(hour, H100, gpus, cost, **committed))
    history = read_history([bill(rows)])
    assert history.gpus.tolist() == [2, 8, 12]
    assert prices(bill(rows)) == {"committed": approx((18, 5)), "on_demand": approx((4, 10))}
    assert history.bill.unused_commitment_cost == approx([30])
    assert [(held.gpus, held.per_gpu_hour) for held in history.bill.commitments] == [approx((8, 5))]


def test_googles_prices_may_hold_a_promotion_and_are_not_offered(bill):
    inspection = gpucost.read(bill([row(0, H100, 8, 20, **GOOGLE)]))
    assert inspection.to_dict()["suggested_prices"] == ""
    assert "promotions" in inspection._repr_html_()


@pytest.mark.parametrize(
    "mark",
    [
        {"x_ResourceType": "Microsoft.Compute/capacityReservationGroups/capacityReservations"},
        {"ResourceId": "/providers/microsoft.compute/capacityreservationgroups/g/capacityreservations/r"},
        {"x_SystemLabels": '[{"Key":"compute.googleapis.com/is_unused_reservation","Value":"true"}]'},
    ],
)
def test_an_empty_reservation_is_known_by_each_clouds_mark(bill, mark):
    rows = [row(0), row(0, P5, 3, 165, **mark)]
    assert figures(bill(rows), "gpu_hours", "unused_commitment_cost") == [8, 165]


def test_a_host_whose_gpus_are_missing_gets_a_caution(bill):
    (caution,) = read_history([bill([row(0, H100), row(0, "G4 Instance Core running in Iowa")])]).cautions
    assert "RTX" in caution


def test_every_listed_instance_is_found_by_its_name():
    for listed in data_rows("instances.csv"):
        assert product_of(f"Linux {listed['instance']} Instance Hour", "").instance == listed["instance"]


def test_an_accelerated_type_that_is_not_listed_is_named(bill):
    rows = [row(0), row(0, "Linux p9.48xlarge Instance Hour", 1, 200), row(0, "Linux trn1.32xlarge", 1, 21)]
    hours, (warning,) = figures(bill(rows), "gpu_hours", "warnings")
    assert hours == 8
    assert "p9.48xlarge ($200" in warning
    assert "trn1.32xlarge" in warning
    with pytest.raises(InputError, match=r"p9\.48xlarge"):
        gpucost.read(bill(rows[1:]))


def test_corrections_change_hours_and_costs(bill):
    rows = [row(hour, quantity=2, cost=110) for hour in range(4)]
    rows += [row(0, P5, -2, -110, hours=4, ChargeClass="Correction"), row(1, P5, None, -10, ChargeClass="Correction")]
    rows += [row(-500, P5, -1, -55, ChargeClass="Correction")]
    *found, (warning,) = figures(bill(rows), "gpu_hours", "peak_gpus", "effective_cost", "known_hours", "warnings")
    assert found == approx([48, 12, 320, 4])
    assert "does not cover" in warning


def test_long_rows_are_spread_over_their_days_with_a_caution(bill):
    path = bill([row(0, P5, 48, 2640, hours=48), row(48, P5, 12, 660, hours=24)])
    demand = profile(gpucost.load(overrides={"demand.file": str(path)}))
    assert demand.series.gpus.tolist() == [8, 4]
    assert demand.series.bill.billed_cost == approx([1320, 1320, 660])
    assert any(note.is_caution and "daily" in note.text for note in demand.notes)


def test_parts_add_up_and_overlaps_count_once(bill):
    first = bill([row(hour, ResourceId="a") for hour in range(3)], "1.csv")
    part = bill([row(hour, ResourceId="b") for hour in range(3)], "2.csv")
    restated = bill([row(hour, cost=50, ResourceId="a") for hour in range(1, 5)], "3.csv.gz")
    assert read_history([first, part]).warnings == ()
    demand = read_history([first, part, restated])
    assert demand.gpus.tolist() == [16, 16, 16, 8, 8]
    assert demand.bill.billed_cost.sum() == 55 + 3 * 55 + 4 * 50
    assert "overlap" in demand.warnings[0]


def test_inspect_takes_several_files(bill):
    paths = [str(bill([row(hour)], f"{hour}.csv")) for hour in range(3)]
    done = CliRunner().invoke(cli.gpucost, ["inspect", *paths, "--json"])
    assert json.loads(done.stdout)["gpu_hours"] == 24


def test_an_hourly_and_a_daily_export_of_one_day_get_a_caution(bill):
    paths = [bill([row(0)], "hourly.csv"), bill([row(0, hours=24)], "daily.csv")]
    assert any("count twice" in warning for warning in read_history(paths).warnings)


def test_like_rows_in_one_file_are_separate_machines(bill):
    rows = [row(0), row(0), row(1)]
    assert read_history([bill(rows, "1.csv"), bill(rows, "2.csv")]).gpus.tolist() == [16, 8]


def test_a_missing_month_is_unknown_and_a_months_storage_does_not_lengthen_the_bill(bill):
    march = bill([row(0), row(0, "Storage", 5, 1, hours=744)], "march.csv")
    assert read_history([march, bill([row(1500)], "may.csv")]).hours.sum() == 2


def test_parquet_gives_what_csv_does(bill, tmp_path):
    table = pd.DataFrame(committed_day())
    for column in ("ChargePeriodStart", "ChargePeriodEnd"):
        table[column] = pd.to_datetime(table[column]).dt.tz_convert("Asia/Tokyo")
    table["BilledCost"] = table["BilledCost"].map(Decimal)
    table["SkuPriceDetails"] = [{"CoreCount": 192}] * len(table)
    table["ChargeClass"] = None
    path = tmp_path / "bill.parquet"
    table.to_parquet(path)
    assert gpucost.read(path).to_dict() == gpucost.read(bill(committed_day())).to_dict()


def test_a_bill_saved_by_a_european_spreadsheet(tmp_path):
    text = pd.DataFrame([row(0, P5, 0.5, 27.5)]).to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "bill.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert figures(tmp_path / "bill.gz", "gpu_hours", "billed_cost") == [4, 27.5]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"lineItem/UsageStartDate": "2026-03-01", "lineItem/UnblendedCost": 1}], "AWS .* Data Exports"),
        ([{"date": "2026-03-01", "meterCategory": "Virtual Machines", "cost": 1}], r"Azure .* \(FOCUS\)"),
        ([row(0), row(1, BillingCurrency="EUR")], "EUR and USD"),
        ([row(0), row(1, cost="lots")], "line 3.*lots"),
        ([row(0), row(1, cost=None)], "line 3.*charge"),
        ([row(0), row(1, quantity=None)], "line 3.*charge"),
        ([row(0), row(1, ConsumedUnit="Shifts")], "Shifts"),
        ([row(0), row(1, ChargeCategory="Nutzung")], 'ChargeCategory "Nutzung"'),
        ([row(0), row(1, ChargePeriodEnd="soon")], "line 3"),
        ([row(0), row(1, hours=-1)], "line 3.*charge"),
        ([row(0, "m5.large")], "no use of GPUs"),
        ([{"ChargeCategory": "Usage", "BilledCost": 1}], "lacks ChargePeriodStart"),
    ],
)
def test_refusals_say_what_is_wrong(bill, rows, message):
    with pytest.raises(InputError, match=message):
        gpucost.read(bill(rows))


def test_no_account_resource_or_tag_is_kept(bill):
    private = ["BillingAccountName", "SubAccountId", "SubAccountName", "ResourceId", "ResourceName", "Tags"]
    rows = [charge | dict.fromkeys(private, "secret") for charge in committed_day()]
    rows += [row(0, "secret p9.48xlarge"), row(0, "secret GPU"), covered(0, "secret", None, 9, "Unused", "secret")]
    paths = [bill(rows, "secret-1.csv"), bill(rows, "secret-2.csv")]
    scenario = gpucost.load(overrides={"demand.file": [str(path) for path in paths]})
    assert "secret" not in repr(scenario.loaded.logs.demand)
    result = gpucost.calc("commitments", scenario)
    assert "secret" not in json.dumps(result.to_dict()) + result._repr_html_()


def demand_of(path, **overrides):
    return profile(gpucost.load(overrides={"demand.file": str(path), "demand.gpu": "H100"} | overrides))


def test_the_types_of_a_bill_are_converted_by_speed(bill):
    path = bill([row(0), row(0, "p4de.24xlarge"), row(0, "p2.8xlarge")])
    with pytest.raises(InputError, match="33% of the GPU-hours are on K80"):
        demand_of(path, **{"demand.speeds": {"A100 80GB": 0.5}})
    assert demand_of(path, **{"demand.speeds": {"A100 80GB": 0.5, "K80": 0.125}}).mean == approx(8 + 4 + 1)


def test_a_schedulers_types_are_converted_too(tmp_path):
    jobs = [
        f"{job}|2026-03-01T00:00:00|2026-03-02T00:00:00|gres/gpu:{name}=8,gres/gpu=8"
        for job, name in enumerate(["h100", "a100", "z9"])
    ]
    path = write(tmp_path / "jobs.txt", "\n".join(["JobID|Start|End|AllocTRES", *jobs, ""]))
    assert demand_of(path, **{"demand.speeds": {"A100 80GB": 0.5, "Z9": 0.25}}).mean == approx(8 + 4 + 2)
    assert 16 < demand_of(path, **{"demand.speeds": {"Z9": 1}}).mean < 22  # an A100 is slower than an H100


def test_full_width_letters_are_letters(bill):
    wide = {code: code + 0xFEE0 for code in range(ord("A"), ord("z") + 1)}
    rows = committed_day()
    for column in ("ProviderName", "ChargeCategory", "ChargeDescription", "CommitmentDiscountId"):
        for changed in rows[:2]:
            changed[column] = changed[column].translate(wide)
    spending = read_history([bill(rows)]).bill
    assert [(held.provider, held.gpus, held.months_left) for held in spending.commitments] == [("AWS", 8, 12)]
    assert sum(hours.sum() for hours in spending.gpu_hours.values()) == approx(192)


def test_days_without_rows_are_unknown_and_not_zero(bill):
    """Eight GPUs in each hour of two days, with the five days between them missing."""
    history = read_history([bill([row(hour) for hour in (*range(24), *range(144, 168))])])
    assert history.hours.sum() == 48
    assert history.gpus @ history.hours / history.hours.sum() == 8
    assert any("5.0 days" in warning for warning in history.warnings)
    assert not read_history([bill([row(0), row(24)])]).warnings
