import pytest
from helpers import page_of
from pytest import approx

import gpucost
from gpucost.chapters import fabric, precision
from gpucost.errors import InputError

ROW = "A,H100,8,gpu-hour,4,,,{}\n"


def test_a_run_on_tcp_by_hand(team_of):
    # Qwen2.5 7B is 15.23 GB. FSDP sends it three times a step: 45.7 x 15/16 / 3.2 = 13.39 s, which hides the computing.
    # 1,000 steps take 3.72 h. With 15 min of start-up that is 3.97 h, and 254 on 16 GPUs at 4.00.
    job = {"model": "Qwen2.5 7B", "gpus": 16, "seq_len": 2048, "batch_samples": 32, "tokens": 1000 * 32 * 2048}
    quiet = {"usage.logging_seconds_per_hour": 0, "checkpoint": dict(save_seconds=0, failures_per_1000_node_days=0)}
    result = fabric.study(team_of(ROW.format("TCP"), {"job": job, "training.sharding": "FSDP"}, quiet))
    assert (result.hours, result.bill.compute_cost) == approx((3.97, 254), rel=0.01)
    assert result.binding == "network"
    assert result.hours_low < result.hours < result.hours_high


def test_at_the_binding_bandwidth_steps_are_a_tenth_slower(team_of):
    limit = fabric.study(team_of(ROW.format(""))).binding_bus_gbytes_per_s
    slow, fast = (fabric.study(team_of(ROW.format(""), {"network.bus_gbytes_per_s": bus})) for bus in (limit, 1e6))
    assert fast.tokens_per_s_per_gpu / slow.tokens_per_s_per_gpu == approx(1.1, abs=0.005)


def test_one_node_ignores_the_fabric(team_of):
    assert len({row.hours for row in fabric.study(team_of(ROW.format("TCP"), {"job.gpus": 8})).fabrics}) == 1


def test_a_measurement_is_reproduced_and_leaves_no_range(team_of):
    result = fabric.study(team_of(ROW.format("RoCE"), {"job.tokens_per_s_per_gpu": 6000}))
    assert (result.tokens_per_s_per_gpu, result.hours_low) == approx((6000, result.hours_high))


@pytest.mark.parametrize(
    ("model", "method", "gpu", "fewest"),
    [
        ("Llama 3.1 70B", "full", "H100", 16),  # 1,129 GB of state is more than 14 GPUs hold
        ("Llama 3.1 70B", "lora", "H200", 2),  # 141 GB of frozen weights would fill one
        ("Llama 2 70B", "qlora", "L40S", 1),  # the QLoRA paper fits 65B on 48 GB
    ],
)
def test_fewest_gpus(team_of, model, method, gpu, fewest):
    changes = {"job": {"model": model, "gpu": gpu, "gpus": 64, "seq_len": 512}, "training.method": method}
    assert fabric.study(team_of(f"A,{gpu},8,gpu-hour,4,,,\n", changes)).fewest_gpus == fewest


def test_a_job_that_fits_nowhere_says_what_it_needs(team_of):
    with pytest.raises(InputError, match=r"It needs (96|128) of H100"):
        fabric.study(team_of(None, {"job.model": "Llama 3.1 405B", "job.gpus": 8}))


def test_precision_by_hand(team_of):
    # 70.55 billion weights are 282, 141 and 71 GB: four, two and one GPUs of 80 GB.
    # Gaussian exponents hold 2.545 bits, so 65.9% is kept, and (1 - 0.659) / (2 / 250) = 42.6 GB/s.
    result = precision.study(team_of(ROW.format(""), {"job.model": "Llama 3.1 70B", "job.gpus": 64}))
    assert [row.gpus_for_weights for row in result.formats] == [4, 4, 2, 2, 1]
    assert result.formats[3].gpus_for_training == result.formats[4].gpus_for_training
    assert result.compressed_fraction == approx(0.659, abs=0.001)
    assert result.compression_break_even_gbytes_per_s[0] == approx(42.6, abs=0.1)
    assert 1.35 <= result.fp8_speedup <= 1.59  # the range that NVIDIA measured from 8B to 405B


def test_the_curves_follow_the_run_worked_by_hand(team_of):
    # FSDP sends 45.7 GB x 15/16 a step. At 2 GB/s that is 21.4 s, so 1,000 steps and the start-up take 6.2 h.
    job = {"model": "Qwen2.5 7B", "gpus": 16, "seq_len": 2048, "batch_samples": 32, "tokens": 1000 * 32 * 2048}
    quiet = {"usage.logging_seconds_per_hour": 0, "checkpoint": dict(save_seconds=0, failures_per_1000_node_days=0)}
    team = team_of(ROW.format("TCP"), {"job": job, "training.sharding": "FSDP"}, quiet)
    tables = gpucost.calc("fabric", team).tables
    assert tables["bandwidths"].iloc[0].tolist() == approx([2, 6.2], rel=0.01)
    assert tables["efficiency_by_gpus"].loc[8].tolist() == [1, 1, 1]  # one node
    assert tables["efficiency_by_params"].index.max() < 100e9  # 405 billion weights do not fit


def test_every_published_run_has_a_prediction(team_of):
    runs = gpucost.calc("fabric", team_of(ROW.format(""))).tables["published_runs"]
    assert runs["estimated_tokens_per_s_per_gpu"].notna().all()
    # On TCP the traffic alone allows 305 tokens/s: 4,096 in 3 x 15.23 x 15/16 / 3.19 = 13.43 s. Computing adds little.
    assert 0.95 * 305 < runs.loc["azure-q7-16-tcp", "estimated_tokens_per_s_per_gpu"] <= 305


def test_published_pairs_compare_fp8_with_the_same_run_in_bf16(team_of):
    team = team_of(ROW.format(""))
    speeds = gpucost.calc("fabric", team).tables["published_runs"]["tokens_per_s_per_gpu"]
    pairs = gpucost.calc("precision", team).tables["published_pairs"]
    assert pairs.loc["dgxc-l3-8-8-fp8", "speedup"] == approx(speeds["dgxc-l3-8-8-fp8"] / speeds["dgxc-l3-8-8-bf16"])


@pytest.mark.parametrize("gpus_per_node", [8, 4])  # with four, the offer's InfiniBand is slower than the usual one
def test_the_working_arrives_at_the_verdicts_premium(team_of, gpus_per_node):
    team = team_of(f"A,H100,{gpus_per_node},gpu-hour,4,,,InfiniBand\n")
    worth = {row.fabric: row.equal_cost_price_per_gpu_hour for row in fabric.study(team).fabrics}
    premium = worth["InfiniBand NDR"] - worth["TCP"]
    assert page_of("fabric", team).count(f"{premium:.2f} more per GPU-hour") == 2
