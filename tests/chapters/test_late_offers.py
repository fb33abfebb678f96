"""What job_cost makes of a deadline."""

import pytest
from helpers import PLAIN, make_team

import gpucost

# 10 h of work, 10 saves of 3 min and a start of 30 min are 11 h on the H100. At half the speed they are 21.5 h.
SPEEDS = {"job.tokens_per_s_per_gpu": {"H100": 5000, "A100 80GB": 2500}}
FREE = {"storage": dict(disk_gb=0, disk_iops=0, egress_gb=0, between_regions_gb_per_day=0), "data.dataset_gb": 0}
ROWS = "Quick,H100,8,gpu-hour,4,,,\nSlow,A100 80GB,8,gpu-hour,1,,,\n"


def job_cost(folder, deadline):
    changes = {"job.deadline_hours": deadline, "checkpoint.gb": 0.001}
    return gpucost.calc("job_cost", make_team(folder, ROWS, PLAIN, SPEEDS, FREE, changes))


@pytest.mark.parametrize(
    ("deadline", "leader", "in_time"),
    [
        (None, "Slow", {"Quick", "Slow"}),
        (21.5, "Slow", {"Quick", "Slow"}),
        (21, "Quick", {"Quick"}),
        (10, "Slow", set()),
    ],
)
def test_the_cheapest_in_time_leads(tmp_path, deadline, leader, in_time):
    result = job_cost(tmp_path, deadline)
    offers = result.tables["offers"]
    assert result["best"]["provider"] == leader
    assert result["best"]["meets_deadline"] is bool(in_time)
    assert set(offers["provider"][offers["meets_deadline"]]) == in_time
    assert any("deadline" in text for text in result["cautions"]) is not bool(in_time)


def test_the_verdict_prices_the_cheaper_late_offer(tmp_path):
    answer = job_cost(tmp_path, 21).answer
    assert "$352" in answer  # 8 GPUs, 11 h, $4
    assert "would cost only $172, but take 21.5 h, which misses the deadline" in answer  # 8 GPUs, 21.5 h, $1


def test_a_late_leader_points_to_the_project_chapter(tmp_path):
    result = job_cost(tmp_path, 10)
    assert "for 21.5 h, which misses the deadline" in result.answer
    assert "the quickest takes 11 h" in result["cautions"][0]
    assert "Size a project" in result["cautions"][0]
