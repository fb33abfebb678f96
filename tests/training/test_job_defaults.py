"""What a team leaves unsaid about its job must not favour an offer."""

import pytest
from pytest import approx

from gpucost import calc
from gpucost.chapters import prepared
from gpucost.records.fabrics import named_fabric
from gpucost.training import workload_of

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
    ("text", "gbps"), [("InfiniBand EDR", 100), ("100G EDR InfiniBand", 100), ("FDR", 56), ("EDR IB, 8x100G", 800)]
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
