from helpers import PLAIN, run_notebook
from pytest import approx

from gpucost import calc

ROW = "A,H100,8,gpu-hour,4,,,\n"
DEARER = "B,H100,8,gpu-hour,5,,,\n"
YEAR = {"usage.allocated_fraction": 0.55, "usage.attainable_allocated_fraction": 0.88, "job.runs_per_year": 10}


def test_ledger_by_hand(team_of):
    # A run is 11 h, so 20 h are paid at 55% allocated: 9 unallocated, 0.5 starting, 0.5 saving and 10 stepping.
    # Ten runs on 8 GPUs at 4.00 cost 6,400; at 88% allocated they would cost 4,000.
    result = calc("utilization", team_of(ROW, PLAIN, YEAR))
    ledger = result["ledger"]
    assert (ledger["unallocated"], ledger["cold_start"], ledger["saves"]) == approx((0.45, 0.025, 0.025))
    assert sum(ledger[name] for name in ("data_waits", "network_waits", "small_batch", "computing")) == approx(0.5)
    assert sum(ledger.values()) == approx(1)
    assert result["effective_price"] == approx(4 / ledger["computing"])
    assert (result["cost_per_year"], result["fixes"][0]["saving_per_year"]) == approx((6400, 2400))


def test_an_edit_of_the_quote_reaches_the_verdict(team_of):
    # The same 1,600 GPU-hours at 6.00 cost 9,600, and the 600 that could be released 3,600. B is now the cheaper,
    # and would draw level at five sixths of A's useful fraction.
    edit = ("quote = bill.price_per_gpu_hour", "quote = 6")
    _, result = run_notebook("utilization", team_of(ROW + DEARER, PLAIN, YEAR), edit)
    useful = result["useful_fraction"]
    assert (result["cost_per_year"], result["fixes"][0]["saving_per_year"]) == approx((9600, 3600))
    assert (result["effective_price"], result["rival"]["break_even_useful_fraction"]) == approx(
        (6 / useful, useful / 1.2)
    )
    assert all(figure in result.answer for figure in ("$6.00", "$3,600", "$9,600"))


def test_a_starved_job_is_told_to_fix_its_loader_first(team_of):
    # Two workers feed 2,048 tokens/s and four feed 4,096, both below the GPU's pace: the steps take half as long.
    result = calc("utilization", team_of(ROW, {"data.samples_per_s_per_worker": 0.25}))
    fix = result["fixes"][0]
    assert (fix["cause"], fix["saving_per_year"] / result["cost_per_year"]) == ("data_waits", approx(0.5, abs=0.005))


def test_a_slow_start_is_fixed_first_when_no_machine_is_idle(team_of):
    # Ten runs each save 7.5 of their 15 hours of start-up, on 8 GPUs at 4.00.
    team = team_of(ROW, PLAIN, YEAR, {"usage.allocated_fraction": 1, "usage.startup_minutes": 900})
    fix = calc("utilization", team)["fixes"][0]
    assert (fix["cause"], fix["saving_per_year"]) == ("cold_start", approx(2400))


def test_break_even_against_a_trial(team_of):
    rival = calc("utilization", team_of(ROW + DEARER, PLAIN, {"usage.rival_useful_fraction": 0.9}))["rival"]
    assert (rival["break_even_useful_fraction"], rival["effective_price"]) == approx((0.72, 5 / 0.9))


def test_says_what_it_used_when_the_sheet_lacks_something(team_of):
    assert any("H200" in note for note in calc("utilization", team_of("A,H200,8,gpu-hour,4,,,\n"))["notes"])
    assert any("spot" in note for note in calc("utilization", team_of("A,H100,8,gpu-hour,,2,,\n"))["notes"])


def test_a_commitment_is_owed_whatever_is_fixed(team_of):
    result = calc("utilization", team_of("A,H100,8,gpu-hour,,,2,\n", PLAIN, YEAR))
    assert (result["cost_per_year"], result["ledger"]["unallocated"]) == approx((8 * 2 * 8760, 1 - 110 / 8760))
    assert result["fixes"][0]["saving_per_year"] == 0


def test_spare_gpus_are_the_first_thing_to_fix(team_of):
    fix = calc("utilization", team_of(ROW, {"job.gpus": 9}))["fixes"][0]
    assert fix["cause"] == "unallocated"
    assert "16 GPUs" in fix["change"]


def test_a_trial_at_the_present_provider_is_not_credited_to_another(team_of):
    trial = {"usage.rival_provider": "A", "usage.rival_useful_fraction": 0.9}
    result = calc("utilization", team_of(ROW + DEARER, PLAIN, trial))
    assert result["rival"]["provider"] == "B"
    assert result["rival"]["useful_fraction"] == approx(result["useful_fraction"])  # the same machines
    assert any("job.provider" in note for note in result["notes"])


def test_a_rival_on_a_slow_network_costs_what_its_whole_run_does(team_of):
    # Both are allocated alike, so the prices of a useful hour must stand as the rents of the two runs.
    team = team_of("A,H100,8,gpu-hour,4,,,InfiniBand NDR\nB,H100,8,gpu-hour,4.5,,,\n", {"job.gpus": 32})
    rents = {bill["provider"]: bill["price_per_gpu_hour"] * bill["hours"] for bill in calc("job_cost", team)["offers"]}
    result = calc("utilization", team)
    assert result["rival"]["effective_price"] / result["effective_price"] == approx(rents["B"] / rents["A"])
    assert result["rival"]["assumed_fabric"] == "TCP"


def test_a_named_rival_is_compared_though_another_is_cheaper(team_of):
    team = team_of(ROW + DEARER + "C,H100,8,gpu-hour,8,,,\n", PLAIN, YEAR, {"job.model": "Llama 3.1 8B"})
    rivals = [calc("utilization", team.replace({"usage.rival_provider": name}))["rival"] for name in (None, "C")]
    levels = [rival["break_even_useful_fraction"] for rival in rivals]
    assert levels[1] / levels[0] == approx(5 / 8)


def test_a_team_with_a_contract_is_not_promised_a_saving_on_it(team_of):
    held = dict(kind="committed", provider="A", gpu="H100", gpus=8, months_left=18, price_per_gpu_hour=2)
    assert "cost the same" in calc("utilization", team_of(ROW, PLAIN, YEAR, {"holdings": [held]})).answer
    assert "cost the same" not in calc("utilization", team_of(ROW, PLAIN, YEAR)).answer
