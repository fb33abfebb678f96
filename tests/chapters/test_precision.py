import pandas as pd
import pytest
from helpers import PLAIN, run_notebook
from pytest import approx

from gpucost import calc, report
from gpucost._files import DATA
from gpucost.chapters import precision

ROW = "A,H100,8,gpu-hour,4,,,InfiniBand NDR\n"


def test_memory_by_hand(team_of):
    # 70.55 billion weights are 282, 141 and 71 GB: four, two and one GPUs of 80 GB.
    result = calc("precision", team_of(ROW, {"job.model": "Llama 3.1 70B", "job.gpus": 64}))
    formats = result.tables["formats"].set_index("precision")
    assert list(formats["gpus_for_weights"]) == [4, 4, 2, 2, 1]
    assert formats.loc["fp8", "gpus_for_training"] == formats.loc["bf16", "gpus_for_training"]
    assert 1.35 <= result["fp8_speedup"] <= 1.59  # the range that NVIDIA measured from 8B to 405B


def test_a_gpu_without_fp8_gains_nothing(team_of):
    result = calc("precision", team_of("A,A100 80GB,8,gpu-hour,2,,,\n", {"job.gpu": "A100 80GB"}))
    assert result["fp8_speedup"] is None
    assert [row["supported"] for row in result["formats"]] == [True, True, True, True, False]


def test_a_measured_step_reaches_the_verdict(team_of):
    # Ten hours of work become eight. With half an hour to start and a save of three minutes an hour, that is 8.9 h.
    edit = (
        '# try your own measurement: seconds["fp8"] = seconds["bf16"] / 1.2',
        'seconds["fp8"] = seconds["bf16"] / 1.25',
    )
    _, result = run_notebook("precision", team_of(ROW, PLAIN), edit)
    assert result["fp8_speedup"] == approx(1.25)
    assert result["formats"][-1]["hours"] == approx(8.9)


def test_fp8_saves_a_year_what_the_yearly_bill_falls_by(team_of):
    team = team_of(ROW, {"usage.allocated_fraction": 0.5})
    before = calc("utilization", team)["cost_per_year"]
    after = calc("utilization", team.replace({"training.precision": "fp8"}))["cost_per_year"]
    assert calc("precision", team)["fp8_saving_per_year"] == approx(before - after, rel=0.02)


def test_published_pairs_compare_fp8_with_the_same_run_in_bf16():
    speeds = pd.read_csv(DATA / "published_runs.csv", index_col="run_id")["tokens_per_s_per_gpu"]
    speedup = precision.published_pairs().loc["dgxc-l3-8-8-fp8", "speedup"]
    assert speedup == approx(speeds["dgxc-l3-8-8-fp8"] / speeds["dgxc-l3-8-8-bf16"])


def test_a_team_on_32_bits_is_told_what_its_own_run_costs(team_of):
    # Ten hours of work, half an hour to start and ten saves, on 8 GPUs at 4.00: 352, and a little for storage.
    team = team_of(ROW, PLAIN, {"training.precision": "tf32"})
    today = calc("job_cost", team)["best"]
    assert today["compute_cost"] == approx(352)
    assert report.money(today["total_cost"], "USD") in calc("precision", team).answer


@pytest.mark.parametrize(("edit", "is_timed"), [('seconds["fp8"] = 1', False), ('seconds["bf16"] = 50', True)])
def test_the_range_of_an_estimate_goes_once_todays_step_is_timed(team_of, edit, is_timed):
    page, _ = run_notebook("precision", team_of(ROW), ("# try your own measurement:", f"{edit}  #"))
    assert ("could well take" in page) != is_timed
