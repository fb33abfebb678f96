"""A job that runs for most of the year needs its GPUs from one seller."""

from gpucost import calc

ROWS = "Cheap,H100,8,gpu-hour,4.25,,2.05,InfiniBand\nHourly,H100,8,gpu-hour,3.2,,,InfiniBand\n"
TEAM = {
    "job": {"gpus": 64, "tokens": 1e12, "tokens_per_s_per_gpu": 8000},  # about 550 hours
    "demand": {"baseline_gpus": 64, "level": [0.6, 1, 1.1]},
    "money": {"horizon_months": 12, "futures": 100},
    "requirements.no_purchase": True,
}


def test_the_contract_holds_a_job_that_is_most_of_the_demand(team_of):
    result = calc("decision", team_of(ROWS, TEAM, {"job.runs_per_year": 15}))
    assert result["capacity"]["committed_gpus"] == 64


def test_a_rare_job_does_not_size_the_contract(team_of):
    result = calc("decision", team_of(ROWS, TEAM, {"job.runs_per_year": 2}))
    assert 0 < result["capacity"]["committed_gpus"] < 64
    assert "shrink to fit" in result.answer


def test_other_steady_work_is_reserved_by_itself(team_of):
    demand = {"demand": {"baseline_gpus": 32, "peak_gpus": 96, "peak_fraction": 0.57, "level": 1}}
    result = calc("decision", team_of(ROWS, TEAM, demand, {"job.runs_per_year": 9, "demand.growth_per_year": 0}))
    assert result["capacity"]["committed_gpus"] == 32  # at 2.05 against 3.20, a GPU must be busy for 64% of the time
