import re

import pytest
from helpers import PLAIN, run_notebook
from pytest import approx

from gpucost import calc, report
from gpucost.chapters import job_cost
from gpucost.errors import InputError
from gpucost.training import three_clouds

EXTRAS = {
    "data.dataset_gb": 230,
    "checkpoint.kept": 5,
    "storage": dict(disk_gb=1000, disk_iops=5000, keep_days=1, egress_gb=1100, between_regions_gb_per_day=240),
}


def leaders(team):
    return job_cost.leaders_of(team, job_cost.bills_of(team))


def test_whole_bill_by_hand(team_of):
    # 10 h of steps + 10 saves of 3 min + 30 min of start-up = 11 h, on 8 GPUs at 4.00: 352.
    # Disk: (1,000 x 0.08 + 2,000 x 0.005) x 11/730 = 1.356. Bucket: 730 GB x 0.023 x 35/730 = 0.805.
    # Egress: 1,000 GB past the free 100, at 0.09 = 90. Between regions: 110 GB x 0.02 = 2.20.
    best = leaders(team_of("AWS,H100,8,gpu-hour,4,,,\n", PLAIN, EXTRAS))[0]
    lines = (best.compute_cost, best.disk_cost, best.object_storage_cost, best.egress_cost, best.between_regions_cost)
    assert lines == approx((352, 1.356, 0.805, 90, 2.2), abs=0.001)
    assert best.total_cost == approx(446.361, abs=0.001)


def test_whole_instances_billing_steps_and_terms(team_of):
    tariff = {"tariffs.Big.sh": {"step_seconds": 4 * 3600, "egress_per_gb": 0}}
    result = calc("job_cost", team_of("Big.sh,H100,16,gpu-hour,2,,1,\n", PLAIN, tariff))
    assert list(result.tables["offers"]["compute_cost"]) == approx([16 * 12 * 2, 16 * 8760 * 1])
    assert result["best"]["egress_cost"] == 0


def test_break_even_speedup_decides_the_ranking(team_of):
    rows = "A,H100,8,gpu-hour,4,,,\nB,H200,8,gpu-hour,6,,,\n"
    for rate, winner in ((7000, "A"), (9000, "B")):
        best, rival = leaders(team_of(rows, PLAIN, {"job.tokens_per_s_per_gpu": {"H100": 5000, "H200": rate}}))
        assert best.provider == winner
        assert best.hours / rival.hours < job_cost.speed_to_win(rival, best)


def test_the_loader_caps_a_faster_gpu(team_of):
    # Two workers at 0.5 samples/s feed 4,096 tokens/s, less than either GPU can take.
    team = team_of("A,H100,8,gpu-hour,4,,,\nB,B200,8,gpu-hour,5,,,\n", {"data.samples_per_s_per_worker": 0.5})
    assert [bill.pace.tokens_per_s_per_gpu for bill in job_cost.bills_of(team)] == approx([4096, 4096])


def test_measured_hours_are_not_charged_overheads_again(team_of):
    assert leaders(team_of("A,H100,8,gpu-hour,4,,,\n", {"job.hours": 82}))[0].hours == approx(82, abs=0.02)


@pytest.mark.parametrize("hours", [5, 25])
def test_hours_that_contradict_the_throughput_are_refused(team_of, hours):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", PLAIN, {"job.hours": 11})
    assert leaders(team)[0].hours == approx(11, abs=0.02)
    with pytest.raises(InputError, match=r"job\.hours and the throughput contradict"):
        leaders(team.replace({"job.hours": hours}))


def test_an_unknown_gpu_is_ranked_once_it_is_measured(team_of):
    rows = "A,H100,8,gpu-hour,4,,,\nB,Zephyr Z1,8,gpu-hour,1,,,\n"
    assert [unfit["gpu"] for unfit in calc("job_cost", team_of(rows, PLAIN))["unfit"]] == ["Zephyr Z1"]
    assert leaders(team_of(rows, PLAIN, {"job.tokens_per_s_per_gpu": {"Zephyr Z1": 9000}}))[0].provider == "B"


def test_a_job_that_fits_no_gpu_is_refused(team_of):
    with pytest.raises(InputError, match="too little memory"):
        leaders(team_of(None, {"job.memory_gb_per_gpu": 600}))


def test_three_clouds():
    case = three_clouds
    assert (case.AWS.compute_cost, case.AZURE.compute_cost) == approx((1003.68, 991.44))
    assert [round(cloud.hours_at_rate) for cloud in (case.AWS, case.AZURE, case.GCP)] == [171, 173, 103]
    assert approx(3.75) == case.SPEED_FACTOR * case.LIST_PRICE_FACTOR * case.DISCOUNT_FACTOR


def test_fixed_costs_do_not_dilute_the_break_even_speedup(team_of):
    team = team_of("A,H100,8,gpu-hour,2,,,\nB,H100,8,gpu-hour,3,,,\n", PLAIN, {"storage.egress_gb": 1e5})
    best, rival = leaders(team)
    assert job_cost.speed_to_win(rival, best) == approx(1.5, abs=0.01)
    assert job_cost.price_to_win(rival, best) == approx(2)


def test_no_speed_helps_a_contract_and_no_price_makes_up_for_dear_egress(team_of):
    # B's 1,100 GB of egress cost 1,100, and A's whole bill is 446.
    rows = "AWS,H100,8,gpu-hour,4,,,\nB,H100,8,gpu-hour,,,1,\n"
    best, rival = leaders(team_of(rows, PLAIN, EXTRAS, {"tariffs.B": {"egress_per_gb": 1}}))
    assert (job_cost.speed_to_win(rival, best), job_cost.price_to_win(rival, best)) == (None, None)


def test_a_provider_left_out_in_the_notebook_reaches_the_verdict(team_of):
    team = team_of("Alder,H100,8,gpu-hour,3,,,\nBirch,H100,8,gpu-hour,5,,,\n", PLAIN)
    _, result = run_notebook("job_cost", team, ("left_out = []", "left_out = ['Alder']"))
    assert (result["best"]["provider"], result["best"]["compute_cost"]) == ("Birch", approx(8 * 5 * 11))
    assert "Alder" not in result.answer
    with pytest.raises(InputError):
        job_cost.leaders_of(team, [])


def test_cheaper_spot_is_named_but_not_chosen(team_of):
    result = calc("job_cost", team_of("Alder,H100,8,gpu-hour,4,,,\nBirch,H100,8,gpu-hour,,1,,\n", PLAIN))
    spot, firm = result["offers"]
    assert (result["best"], spot["mode"]) == (firm, "spot")
    assert report.money(spot["total_cost"], "USD") in result.answer


@pytest.mark.parametrize(
    ("row", "total"),
    [
        ("AWS,H100,8,gpu-hour,4,,,", "446"),  # as worked by hand above
        ("AWS,H100,16,gpu-hour,4,,,", "800"),  # with 352 more for the spare node, and 1.36 for its disk
        ("AWS,H100,8,gpu-hour,,,0.1,", "7,100"),  # 8 x 8,760 h x 0.10, and the same 94 of extras
    ],
)
def test_the_notebook_reaches_the_total(team_of, row, total):
    page, result = run_notebook("job_cost", team_of(f"{row}\n", PLAIN, EXTRAS))
    assert f"${total}" in result.answer
    assert total in re.search("Total</strong>.*?</tr>", page)[0]


def test_a_row_without_a_price_is_pointed_to_by_its_line(team_of):
    result = calc("job_cost", team_of("A,H100,8,gpu-hour,4,,,\nB,H100,8,gpu-hour,ask us,,,\n", PLAIN))
    assert any("line 3" in text for text in result["notes"])


def test_a_bill_over_the_budget_says_by_how_much(team_of):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", PLAIN)
    bill = calc("job_cost", team)["best"]["total_cost"]
    assert "$123" in calc("job_cost", team.replace({"job.budget": bill - 123})).answer
    assert "budget" not in calc("job_cost", team.replace({"job.budget": bill + 1})).answer


def test_offers_that_were_left_out_are_not_called_unfit(team_of):
    team = team_of("Alder,H100,8,gpu-hour,3,,,\nBirch,H200,8,gpu-hour,5,,,\n", {"job.gpus": 8})
    page, _ = run_notebook("job_cost", team, ("left_out = []", "left_out = ['Alder']"))
    assert "No offer of H100" not in page
