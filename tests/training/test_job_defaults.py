"""What a team leaves unsaid about its job must not favour an offer."""

import json

import pandas as pd
import pytest
from helpers import write
from pytest import approx

from gpucost import calc
from gpucost.chapters import prepared
from gpucost.errors import InputError
from gpucost.records.fabrics import named_fabric
from gpucost.training import workload_of
from gpucost.training.sizes import resized

FAST = "Fast,H100,8,gpu-hour,2.9,,,InfiniBand NDR\n"
FAST_AND_SLOW = FAST + "Slow,H100,8,gpu-hour,2.1,,,Ethernet 100G\n"
LARGE = {"job.model": "Llama 3.1 70B"}


def test_hours_without_tokens_do_not_hide_a_slow_network(team_of):
    """FSDP sends 3 x 141 GB a step, which is 60 s at 7.1 GB/s, against some 17 s of arithmetic."""
    team = team_of(FAST_AND_SLOW, LARGE, {"job.gpus": 256, "job.hours": 1000, "job.provider": "Fast"})
    hours = {bill["provider"]: bill["hours"] for bill in calc("job_cost", team)["offers"]}
    assert hours["Fast"] == approx(1000)
    assert hours["Slow"] > 3000


def test_hours_and_a_rate_give_the_tokens(team_of):
    """8 GPUs at 5,000 tokens a second for 100 hours, less a few percent for starting, logging and checkpoints."""
    team = team_of(FAST_AND_SLOW, {"job.gpus": 8, "job.hours": 100, "job.tokens_per_s_per_gpu": 5000, "job.epochs": 2})
    assert 0.9 < workload_of(prepared(team)).tokens / (8 * 5000 * 3600 * 100) < 1


def test_a_slow_network_is_not_given_a_pipeline_that_the_team_does_not_run(team_of):
    job = {"job.model": "Mixtral 8x7B", "job.gpus": 64, "job.tokens": 500e9, "job.tokens_per_s_per_gpu": 3500}
    assert calc("job_cost", team_of(FAST_AND_SLOW, job, {"job.provider": "Fast"}))["best"]["provider"] == "Fast"


def test_fewer_gpus_do_not_outrun_a_measurement_by_a_pipeline(team_of):
    job = {"job.gpus": 64, "job.tokens": 100e9, "job.tokens_per_s_per_gpu": 450, "job.provider": "Slow"}
    assert calc("project", team_of(FAST_AND_SLOW, LARGE, job))["best"]["provider"] == "Fast"


@pytest.mark.parametrize(("stated", "slowdown"), [(None, (1.03, 1.10)), (30, (1.45, 1.55))])
def test_a_slow_checkpoint_is_not_written_every_half_hour_unless_the_team_says_so(team_of, stated, slowdown):
    """847 GB from two nodes at 0.5 GB/s each pause it for 14 minutes. Steps take 20e9 / (16 x 900) s = 386 h."""
    job = {"job.gpus": 16, "job.tokens": 20e9, "job.tokens_per_s_per_gpu": 900, "job.provider": "Fast"}
    interval = {"checkpoint.interval_minutes": stated} if stated else {}
    low, high = slowdown
    assert low < calc("job_cost", team_of(FAST, LARGE, job, interval))["best"]["hours"] / 386 < high


@pytest.mark.parametrize("gpus", [2048, 8192])
def test_a_batch_larger_than_llamas_is_pointed_out(team_of, gpus):
    """Llama 3 405B's largest batch was 2,048 samples of 8,192 tokens."""
    notes = calc("job_cost", team_of(FAST, LARGE, {"job.gpus": gpus, "job.seq_len": 8192}))["notes"]
    assert any("job.batch_samples" in note for note in notes) == (gpus > 2048)


@pytest.mark.parametrize(
    ("text", "gbps"),
    [
        ("InfiniBand EDR", 100),
        ("100G EDR InfiniBand", 100),
        ("FDR", 56),
        ("8x EDR InfiniBand", 800),
        ("4X EDR", 100),
        ("EDR IB, 8x100G", 800),
    ],
)
def test_an_older_infiniband_is_not_the_newest(text, gbps):
    """NDR reaches 345 GB/s on 3,200 Gbit/s."""
    assert named_fabric(text, 8).bus_gbytes_per_s == approx(345 * gbps / 3200)


@pytest.mark.parametrize(("model", "gpu", "gpus"), [("405B", "H200", 8), ("70B", "A100 80GB", 2), ("70B", "L4", 1)])
def test_a_replica_on_training_gpus_holds_the_jobs_model(team_of, model, gpu, gpus):
    """The weights are 812 GB and 141 GB. An H200 has 141 GB. A card such as the L4 serves some smaller model."""
    pool = {"job.model": f"Llama 3.1 {model}", "inference.gpu": gpu, "inference.requests_per_s_per_replica": 5}
    result = calc("inference", team_of(f"A,{gpu},8,gpu-hour,3,,,\n", pool))
    assert result["requests_per_s_per_node"] == 5 * 8 / gpus


def test_samples_of_an_unknown_length_are_not_priced(team_of):
    with pytest.raises(InputError, match=r"job\.samples needs job\.seq_len"):
        calc("job_cost", team_of(FAST, {"job.samples": 1e6}))


@pytest.mark.parametrize(("limit", "seq_len"), [(512, 512), (10_485_760, 4096), (-1, 4096)])
def test_a_sample_is_no_longer_than_a_config_allows(team_of, tmp_path, limit, seq_len):
    bert = {"num_hidden_layers": 12, "hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
    config = write(tmp_path / "config.json", json.dumps(bert | {"vocab_size": 30522, "max_position_embeddings": limit}))
    assert workload_of(team_of(None, {"job.config": config})).seq_len == seq_len


def test_a_model_that_is_not_the_examples_keeps_its_measured_speed_on_fewer_gpus(team_of):
    """2.8 billion samples at 1,700 a second take 458 GPU-hours, and no faster GPU is known to help."""
    job = {"gpus": 8, "samples": 2.8e9, "samples_per_s_per_gpu": 1700, "memory_gb_per_gpu": 20, "deadline_hours": 72}
    rows = FAST + "Single,H200,1,gpu-hour,3,,,\nLarge,B200,8,gpu-hour,3.5,,,InfiniBand NDR\n"
    best = calc("project", team_of(rows, {"job": job}))["best"]
    assert best["gpu"] == "H100 SXM"
    assert best["gpus"] * best["hours"]["mean"] > 0.95 * 458


def test_a_workstation_does_not_shrink_a_large_job(team_of):
    held = {"kind": "owned", "gpu": "A100 80GB", "gpus": 4, "months_left": 36, "cost_per_month": 0}
    team = team_of(FAST, {"job.tokens": 1e12})
    without, with_one = (calc("project", each) for each in (team, team.replace({"holdings": [held]})))
    assert with_one["best"]["gpus"] == without["best"]["gpus"]
    assert with_one["deadline_hours"] == without["deadline_hours"]


def test_the_examples_count_does_not_rule_out_the_gpus_that_are_held(team_of):
    held = {"kind": "committed", "gpu": "H100", "gpus": 8, "months_left": 6, "price_per_gpu_hour": 2}
    team = team_of(FAST, LARGE, {"training.method": "lora", "job.tokens": 2e9, "holdings": [held]})
    assert calc("project", team)["best"]["mode"] == "held"


@pytest.mark.parametrize(
    ("gpu", "deadline_hours", "mode"),
    [
        ("H100", None, "held"),
        ("H100", 720, "held"),
        ("H100", 72, "on_demand"),
        ("A100 80GB", None, "held"),
        ("RTX 4090", None, "on_demand"),
    ],
)
def test_a_few_held_gpus_are_used_if_they_are_fast_enough(team_of, gpu, deadline_hours, mode):
    """6 x 8e9 x 45e9 FLOP take 150 h at 8 x 500 TFLOP/s, 400 h on A100s at 190, and 900 h at half a 4090's 165."""
    held = {"kind": "owned", "gpu": gpu, "gpus": 8, "months_left": 24, "cost_per_month": 2000}
    team = team_of(FAST, {"job.tokens": 45e9, "job.deadline_hours": deadline_hours, "holdings": [held]})
    assert calc("job_cost", team)["best"]["mode"] == mode
    assert (calc("project", team)["best"]["mode"] == "held") == (mode == "held")


def test_the_examples_count_keeps_to_the_teams_limit(team_of):
    assert prepared(team_of(FAST, {"job.tokens": 2e9, "job.max_gpus": 8})).job.gpus == 8


def test_a_rate_of_preemptions_is_for_the_size_that_it_was_stated_for(team_of):
    """Twelve nodes last less long than one, but longer than if each were preempted by itself."""
    team = team_of(FAST, {"job.gpus": 8, "spot.mean_up_hours": 24})
    assert 24 / 12 < resized(team, 96).spot.mean_up_hours < 24 / 2
    assert resized(team, 4).spot.mean_up_hours == 24


@pytest.mark.parametrize(("changes", "gpu"), [({}, "V100 32GB"), ({"training.precision": "bf16"}, "H100 SXM")])
def test_a_stated_bf16_needs_a_gpu_that_has_it(team_of, changes, gpu):
    team = team_of(FAST + "Old,V100 32GB,8,gpu-hour,0.1,,,\n", {"job.gpus": 8, "training.method": "lora"}, changes)
    assert calc("job_cost", team)["best"]["gpu"] == gpu


def test_a_small_fine_tune_does_not_download_the_examples_200_gb(team_of):
    team = team_of(FAST, {"job.tokens": 1e7, "job.gpus": 1, "training.method": "lora"})
    assert calc("job_cost", team)["best"]["egress_cost"] == 0  # the first 100 GB are free


def test_hours_alone_do_not_invent_a_dataset(team_of):
    job = {"job.model": "ViT-B/16", "job.gpus": 64}
    short, long = (workload_of(prepared(team_of(FAST, job, {"job.hours": hours}))) for hours in (30, 3000))
    assert short.dataset_gb == long.dataset_gb


def test_beating_the_model_on_a_slow_network_makes_no_gpu_faster(team_of):
    job = {"job.model": "Mixtral 8x7B", "job.gpus": 128, "job.whole_run_factor": 1}
    measured = {"job.tokens_per_s_per_gpu": 3000, "job.provider": "Slow"}

    def on_the_fast_one(*changes):
        bills = calc("job_cost", team_of(FAST_AND_SLOW, job, *changes))["offers"]
        return next(bill["hours"] for bill in bills if bill["provider"] == "Fast")

    assert on_the_fast_one(measured) > 0.8 * on_the_fast_one()


def test_derived_defaults_follow_a_later_change(team_of):
    team = prepared(team_of(FAST, {"job.tokens": 1e9, "job.max_gpus": 4, "training.method": "lora"}))
    changed = prepared(team.replace({"job.max_gpus": 64, "training.method": "full"}))
    assert (team.job.gpus, changed.job.gpus, changed.storage.egress_gb) == (4, 32, 200)


def test_gpus_that_the_job_may_not_use_do_not_shrink_it(team_of):
    held = {"kind": "owned", "gpu": "L40S", "gpus": 4, "months_left": 6, "cost_per_month": 0}
    team = team_of(FAST, {"job.tokens": 1e9, "job.allowed_gpus": ["H100"], "holdings": [held]})
    assert prepared(team).job.gpus == 32


def test_a_project_waits_for_its_data_to_leave_the_site(team_of):
    """900 GB over a whole link of 0.1 Gbit/s take 20 hours."""
    team = team_of(FAST, {"job.tokens": 1e10, "job.gpus": 8, "job.max_gpus": 8, "data.dataset_gb": 900})
    on_site = team.replace({"locality": {"data_on_site": True, "internet_gbps": 0.1, "usable_fraction": 1}})
    before, after = (calc("project", each)["best"]["hours"]["mean"] for each in (team, on_site))
    assert after - before == approx(20)


@pytest.mark.parametrize("provider", [None, "Fast"])
def test_a_slower_network_that_is_not_used_is_pointed_out(team_of, provider):
    result = calc("job_cost", team_of(FAST, {"network.bus_gbytes_per_s": 2, "job.provider": provider}))
    assert ("job.provider" in result.answer) == (provider is None)


@pytest.mark.parametrize("chapter", ["project", "job_cost", "decision"])
def test_tokens_in_billions_are_refused(team_of, chapter):
    with pytest.raises(InputError, match="100e9"):
        calc(chapter, team_of(FAST, LARGE, {"job.tokens": 100}))


def test_spare_gpus_must_be_held(team_of):
    with pytest.raises(InputError, match="under holdings"):
        calc("project", team_of(FAST, {"job.tokens": 1e10, "job.spare_gpus": 32}))


def test_a_pool_that_is_billed_by_the_day_gains_little_from_scaling(team_of):
    """Only the quieter weekend is left to save on."""
    result = calc("inference", team_of(FAST, {"tariffs": {"Fast": {"step_seconds": 86_400}}}))
    assert result["best"]["cost_per_month"] > 0.8 * result["policies"][0]["cost_per_month"]


SLOW_LINK = {"data.dataset_gb": 900, "locality": {"data_on_site": True, "internet_gbps": 0.1, "usable_fraction": 1}}


@pytest.mark.parametrize(
    ("holding", "hours"),
    [
        ({"kind": "committed", "provider": "Fast", "price_per_gpu_hour": 2}, 20),
        ({"kind": "owned", "cost_per_month": 0}, 0),
    ],
)
def test_only_a_teams_own_servers_need_no_upload(team_of, holding, hours):
    held = {"holdings": [{"gpu": "H100 SXM", "gpus": 8, "months_left": 6, **holding}], "job.spare_gpus": 8}
    team = team_of(FAST, {"job.tokens": 1e10, "job.gpus": 8, "job.max_gpus": 8, "data.dataset_gb": 900, **held})
    before, after = (calc("project", each)["best"] for each in (team, team.replace(SLOW_LINK)))
    assert after["mode"] == "held"
    assert after["hours"]["mean"] - before["hours"]["mean"] == approx(hours)


def test_an_upload_that_breaks_the_deadline_is_named(team_of):
    result = calc("project", team_of(FAST, {"job.tokens": 1e9, "job.deadline_hours": 15}, SLOW_LINK))
    assert result["limit"] == "upload"
    assert result["earliest_hours"] > 20


@pytest.mark.parametrize(("month", "is_late"), [(0, True), (1, False)])
def test_a_workloads_run_waits_only_for_what_is_left_of_the_upload(team_of, month, is_late):
    run = {"job": {"tokens": 1e9, "deadline_hours": 15}, "start_months": [month]}
    result = calc("decision", team_of(FAST, SLOW_LINK, {"workloads": {"tuning": run}}))
    assert ("be relied on" in result.answer) == is_late


@pytest.mark.parametrize(("month", "is_late"), [(1, True), (2, False)])
def test_an_upload_of_over_a_month_ends_too(team_of, month, is_late):
    """45,000 GB at 0.1 Gbit/s take 1,000 hours."""
    run = {"job": {"tokens": 1e9, "deadline_hours": 15}, "start_months": [month]}
    team = team_of(FAST, SLOW_LINK | {"data.dataset_gb": 45_000}, {"workloads": {"tuning": run}})
    assert ("be relied on" in calc("decision", team).answer) == is_late


def test_an_assumed_deadline_starts_after_the_upload(team_of):
    team = team_of(FAST, {"job.tokens": 1e10, "job.gpus": 16, "data.dataset_gb": 900})
    before, after = (calc("project", each) for each in (team, team.replace(SLOW_LINK)))
    assert after["deadline_hours"] - before["deadline_hours"] == approx(20, abs=1)
    assert after["best"]["gpus"] == before["best"]["gpus"]


def test_a_minimum_that_every_node_outlasts_costs_nothing(team_of, tmp_path):
    """The pool is large for eight hours a day, and the minimum is six."""
    hours = pd.date_range("2026-03-02", periods=3 * 1440, freq="min")
    rates = pd.DataFrame({"time": hours, "requests_per_s": [60 if 9 <= time.hour < 17 else 5 for time in hours]})
    rates.to_csv(tmp_path / "requests.csv", index=False)
    team = team_of(FAST, {"inference": {"file": str(tmp_path / "requests.csv"), "requests_per_s_per_replica": 1}})
    with_minimum = team.replace({"tariffs": {"Fast": {"minimum_minutes": 360}}})
    before, after = (calc("inference", each)["policies"][1]["cost_per_month"] for each in (team, with_minimum))
    assert after == approx(before)
