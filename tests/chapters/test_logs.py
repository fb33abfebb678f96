"""From a log named in the scenario to the chapter that uses it."""

import json

import pytest
from helpers import FLAT, PLAIN, gpucost, page_of, write
from pytest import approx

from gpucost import calc, report
from gpucost.chapters import fabric
from gpucost.errors import InputError
from gpucost.scenario import load

ROW = "A,H100,8,gpu-hour,2,1,1.5,\n"


def smi(path, *gpus):
    rows = [
        f"2026/03/02 {minute // 60:02}:{minute % 60:02}:00.000, {index}, {levels[minute]} %\n"
        for minute in range(len(gpus[0]))
        for index, levels in enumerate(gpus)
    ]
    return write(path, "timestamp, index, utilization.gpu [%]\n" + "".join(rows))


def trace(path, ticks, seconds=3600):
    return write(path, json.dumps({"metadata": {"gap_seconds": seconds}, "data": ticks}))


def nccl(path, hosts):
    ranks = [
        f"#  Rank {r} Group 0 Pid 7 on host{r % hosts} device {r // hosts} [0x10] NVIDIA H100\n" for r in range(16)
    ]
    head = "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
    row = "  8000000000 2000000000 float sum -1 250000 32.00 60.00 0 250000 32.00 60.00 0\n"
    return write(path, "# nThread 1 nGpus 1\n" + "".join(ranks) + head + row + "# Avg bus bandwidth : 60\n")


def test_a_log_replaces_the_modelled_idle_time(team_of, tmp_path):
    # One GPU of two never works; the other starts after a fifth of the log. So 40% is busy.
    log = smi(tmp_path / "node17.csv", [0] * 20 + [100] * 80, [0] * 100)
    team = team_of(ROW, PLAIN, {"activity.file": log, "activity.markers": {"<b>start</b>": 20}})
    result = calc("utilization", team)
    assert result["basis"] == "measured"
    assert (result["ledger"]["never_used"], result["ledger"]["before_first_work"]) == approx((0.5, 0.1))
    assert result["ledger"]["computing"] + result["ledger"]["network_waits"] == approx(0.4)
    assert "cold_start" not in result["ledger"]
    assert result["cost_per_year"] == 2 * 8760 * 2
    assert (result["fixes"][0]["cause"], result["fixes"][0]["saving_per_year"]) == ("never_used", approx(8760 * 2))
    assert "too short" in result["notes"][0]
    page = report.assumptions(result).text + result.answer
    assert "measured" in page
    assert "node17" not in page
    assert "usage.allocated_fraction" not in result.inputs.main
    whole_page = page_of("utilization", team)
    assert "&lt;b&gt;start" in whole_page
    assert "<b>start" not in whole_page


def test_a_gpu_that_replaced_another_is_paid_for_once(team_of, tmp_path):
    rows = [f"2026/03/02 10:{minute:02}:00.000, {minute // 30}, 50 %\n" for minute in range(60)]
    log = write(tmp_path / "smi.csv", "timestamp, index, utilization.gpu [%]\n" + "".join(rows))
    assert calc("utilization", team_of(ROW, PLAIN, {"activity.file": log}))["cost_per_year"] == approx(8760 * 2)


@pytest.mark.parametrize(("working", "basis"), [(10, "measured"), (0, "modelled")])
def test_a_hung_job_is_not_useful(team_of, tmp_path, working, basis):
    rows = "GPU 0 100 0.85\n" * working + "GPU 0 100 0.02\n" * 30
    log = write(tmp_path / "dcgm.log", "#Entity GPUTL SMACT\n" + rows)
    team = team_of(ROW, PLAIN, {"activity.file": log, "activity.interval_seconds": 60})
    result = calc("utilization", team)
    assert result["basis"] == basis
    assert any("hung" in text for text in result.cautions)
    if working:
        assert (result["ledger"]["hung"], sum(result["ledger"].values())) == approx((0.75, 1))
        assert (result["fixes"][0]["cause"], result["fixes"][0]["saving_per_year"]) == ("hung", approx(0.75 * 8760 * 2))
        assert "Busy but hung" in page_of("utilization", team)


def test_a_log_without_work_does_not_give_an_endless_price(team_of, tmp_path):
    result = calc("utilization", team_of(ROW, PLAIN, {"activity.file": smi(tmp_path / "a.csv", [0] * 10)}))
    assert result["basis"] == "modelled"
    assert result["effective_price"] == calc("utilization", team_of(ROW, PLAIN))["effective_price"]
    assert any("0%" in note for note in result["cautions"])


@pytest.mark.parametrize(
    "lines",
    [
        "activity: {file: a.csv}\nusage: {allocated_fraction: 70%}",
        "spot: {file: t.json, mean_up_hours: 3}",
        "spot: {file: t.json, mean_wait_hours: 3}",
        "network: {file: n.log, bus_gbytes_per_s: 100}",
        "inference: {file: r.csv, peak_requests_per_s: 5}",
        "demand: {file: d.csv, baseline_gpus: 5}",
    ],
)
def test_a_number_and_a_file_for_one_input_are_refused(tmp_path, lines):
    trace(tmp_path / "t.json", [1, 1, 0] * 9)
    with pytest.raises(InputError, match="only one of"):
        load(write(tmp_path / "s.yml", lines))


def test_an_override_asks_what_if_of_a_measured_value(tmp_path):
    trace(tmp_path / "t.json", [1, 1, 0] * 9)
    path = write(tmp_path / "s.yml", "spot: {file: t.json}")
    team = load(path, overrides=["spot.mean_wait_hours=5"])
    assert (team.spot.mean_wait_hours, team.spot.mean_up_hours) == (5, approx(2, rel=0.1))
    assert team.origin("spot.mean_up_hours") == "measured"


def test_a_pattern_names_several_files(tmp_path):
    smi(tmp_path / "a1.csv", [100] * 10)
    smi(tmp_path / "a2.csv", [0] * 10)
    team = load(write(tmp_path / "s.yml", "activity: {file: a*.csv}"))
    assert [file.name for file in team.loaded.files] == ["s.yml", "a1.csv", "a2.csv"]
    assert team.loaded.logs.activity.busy_fraction == 0.5


def test_the_job_is_replayed_over_the_history(team_of, tmp_path):
    # Up for 50 hours in every 100. The job takes about 11 and has 30, so a start is late if it falls in the last 11
    # hours of a spell or the first 31 of an outage: about 42 in 100, and 40 without the trace's last 30 hours.
    history = trace(tmp_path / "t.json", ([1] * 50 + [0] * 50) * 10)
    team = team_of(ROW, PLAIN, {"spot.file": history, "job.deadline_hours": 30})
    assert (team.spot.mean_up_hours, team.spot.mean_wait_hours) == approx((50, 50), rel=0.12)
    result = calc("spot", team)
    assert result["replay"]["late_chance"] == approx(0.41, abs=0.03)
    assert not any("traces of" in note for note in result["notes"])
    assert "Replayed over your own history" in page_of("spot", team)


def test_a_short_spot_history_is_not_replayed(team_of, tmp_path):
    result = calc("spot", team_of(ROW, PLAIN, {"spot.file": trace(tmp_path / "t.json", [1, 1, 0] * 3)}))
    assert result["replay"] is None
    assert any("too short" in note for note in result["notes"])


def test_only_a_test_across_nodes_measures_the_fabric(team_of, tmp_path):
    team = team_of(ROW, {"network.file": nccl(tmp_path / "n.log", 2)})
    assert (team.network.bus_gbytes_per_s, team.origin("network.bus_gbytes_per_s")) == (60, "measured")
    assert fabric.calc(team)["hours"] == fabric.calc(team_of(ROW, {"network.bus_gbytes_per_s": 60}))["hours"]
    alone = team_of(ROW, {"network.file": nccl(tmp_path / "n.log", 1)})
    assert alone.network.bus_gbytes_per_s is None
    assert "not used" in fabric.calc(alone)["notes"][0]


def test_sacct_sizes_the_commitment_of_a_team_that_states_its_level(team_of, tmp_path):
    jobs = write(
        tmp_path / "jobs.txt",
        "JobID|User|State|Start|End|AllocTRES\n"
        "1|someone|COMPLETED|2026-03-02T00:00:00|2026-03-03T00:00:00|cpu=8,gres/gpu=16\n"
        "2|someone|FAILED|2026-03-02T06:00:00|2026-03-02T12:00:00|cpu=8,gres/gpu=32\n",
    )
    team = team_of(ROW, PLAIN, FLAT, {"demand.file": jobs, "demand.spot_fraction": 0})
    result = calc("commitments", team)
    # An hour counts half as much after 120 hours. The second job ran from 18 to 12 hours before the end.
    its_weight = (0.5 ** (12 / 120) - 0.5 ** (18 / 120)) / (1 - 0.5 ** (24 / 120))
    assert result["mean_gpus"] == approx(16 + 32 * its_weight)
    assert result["peak_gpus"] == approx(2 * result["mean_gpus"])
    assert result["committed_gpus"] == 16
    assert any("24 h" in note for note in result["notes"])


def test_the_lines_that_inspect_prints_make_a_scenario(tmp_path):
    write(tmp_path / "my log: 1.csv", "2026/03/02 10:00:00.000, 80 %\n2026/03/02 10:00:05.000, 40 %\n")
    done = gpucost("inspect", tmp_path / "my log: 1.csv", "--columns", "timestamp,utilization.gpu")
    team = load(write(tmp_path / "s.yml", done.stdout.split("same folder:\n")[1]))
    assert team.loaded.logs.activity.busy_fraction == approx(0.6)


def test_the_examples_job_makes_up_no_network_waits_for_a_log_of_one_machine(team_of, tmp_path):
    log = {"activity.file": smi(tmp_path / "smi.csv", *[[0] * 10 + [100] * 90] * 8)}
    row = "A,H100,8,gpu-hour,2,,,TCP\n"
    alone = calc("utilization", team_of(row, log))
    assert alone["ledger"]["network_waits"] == 0
    assert alone["effective_price"] == approx(2 / 0.9, rel=0.02)
    assert "network_waits" not in [fix["cause"] for fix in alone["fixes"]]
    one_of_four = calc("utilization", team_of(row, log, {"job.gpus": 32}))
    assert one_of_four["ledger"]["network_waits"] > 0.1
    assert "log shows" in alone.answer
    assert "log shows" not in one_of_four.answer


@pytest.mark.parametrize(
    ("row", "holdings"),
    [
        ("A,H100,8,gpu-hour,,,2,ib\n", []),
        (ROW, [dict(kind="owned", gpu="A100 80GB", gpus=8, months_left=24, cost_per_month=1500)]),
    ],
)
def test_idle_gpus_that_are_paid_for_anyway_are_given_other_work(team_of, tmp_path, row, holdings):
    log = smi(tmp_path / "smi.csv", [0] * 50 + [100] * 50)
    assert "other work" in calc("utilization", team_of(row, PLAIN, {"activity.file": log, "holdings": holdings})).answer
