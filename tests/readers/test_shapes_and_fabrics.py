import json
from dataclasses import replace

import pytest
from helpers import write
from pytest import approx

from gpucost.errors import InputError
from gpucost.readers.configs import read_config
from gpucost.records.fabrics import named_fabric
from gpucost.records.shapes import presets
from gpucost.scenario import load

LLAMA = dict(num_hidden_layers=32, hidden_size=4096, num_attention_heads=32, num_key_value_heads=8, hidden_act="silu")
LLAMA |= dict(intermediate_size=14336, vocab_size=32000)


@pytest.mark.parametrize("name", presets())
def test_a_presets_shape_gives_its_published_count(name):
    assert replace(presets()[name], stated_params=None).params == approx(presets()[name].params, rel=0.02)


@pytest.mark.parametrize(
    ("config", "params", "active"),
    [
        ({**LLAMA, "num_local_experts": 8, "num_experts_per_tok": 2}, 46.70e9, 12.88e9),  # Mixtral 8x7B
        ({"text_config": {**LLAMA, "vocab_size": 128256}}, 8.03e9, 8.03e9),
        (dict(n_layer=12, n_embd=768, n_head=12, n_inner=None, vocab_size=50257), 124e6, 124e6),  # GPT-2
    ],
)
def test_config_json(tmp_path, config, params, active):
    shape = read_config(write(tmp_path / "config.json", json.dumps(config)))
    assert (shape.params, shape.active_params) == approx((params, active), rel=0.005)


@pytest.mark.parametrize(
    ("text", "words"),
    [("{", "not JSON"), ("[]", "cannot be sized"), ("{}", "num_hidden_layers"), ('{"n_layer": "x"}', "whole number")],
)
def test_bad_config(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read_config(write(tmp_path / "config.json", text))


def test_own_shapes():
    assert load(overrides="job.model=meta-llama/llama-3.1-70b").loaded.shape.layers == 80
    assert 30 <= load(overrides="shape.params=13e9").loaded.shape.layers <= 45
    with pytest.raises(InputError, match="The presets are"):
        load(overrides="job.model=Alpaca")
    with pytest.raises(InputError, match=r"shape.params is"):
        load(overrides={"shape": dict(params=70e9, layers=12, hidden=768)})


@pytest.mark.parametrize(
    ("text", "gpus", "bus"),
    [
        ("IB", 8, 345),
        ("infiniband", 4, 172.5),
        ("3.2 Tb/s InfiniBand", 8, 345),
        ("EFA 400G", 8, 43),
        ("Ethernet", 1, 3.2),
    ],
)
def test_fabric_names(text, gpus, bus):
    assert named_fabric(text, gpus).bus_gbytes_per_s == approx(bus)


def test_nvlink_says_nothing_of_the_network_between_nodes():
    assert named_fabric("NVLink", 8) is None


@pytest.mark.parametrize(
    ("text", "name"), [("no InfiniBand", "TCP"), ("Ethernet, no RDMA", "TCP"), ("RoCE, not InfiniBand", "RoCEv2")]
)
def test_a_network_that_is_denied_is_not_counted(text, name):
    assert named_fabric(text, 8).name == name


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("2x100GbE + 8x400G IB", "8x400G IB"),
        ("NVLink 900 GB/s + InfiniBand", "InfiniBand"),
        ("RoCE 400G per GPU", "RoCE 3.2T"),
        ("RoCE 400G x8", "RoCE 3.2T"),
        ("Ethernet (IB optional)", "Ethernet"),
        ("Ethernet, InfiniBand (optional)", "Ethernet"),
        ("InfiniBand NDR with optional SHARP", "InfiniBand NDR"),
        ("InfiniBand with RDMA, 100 Gbps", "InfiniBand 100G"),
        ("RoCE for compute and storage, 2x100G", "RoCE 200G"),
        ("EFA 400 Gbps per GPU instance", "EFA 400G"),
        ("RoCE 3.2Tbps, 1 NIC per GPU", "RoCE 3.2T"),
        ("100GbE / InfiniBand on request", "100GbE"),
        ("100 GbE + RoCE", "RoCE 100G"),
        ("InfiniBand; 100 Gbps", "InfiniBand 100G"),
        ("InfiniBand + 100 GbE", "InfiniBand"),
        ("InfiniBand and 30 TB NVMe", "InfiniBand"),
        ("RoCE 200 Gbps, 25G/GPU", "RoCE 200G"),
        ("3.2 Tbps InfiniBand (400G x 8)", "InfiniBand 3.2T"),
        ("100G Ethernet, 3.2T InfiniBand", "InfiniBand 3.2T"),
        ("25GbE frontend, 3.2Tbps RoCE backend", "RoCE 3.2T"),
        ("InfiniBand + 10 Gbps internet", "InfiniBand"),
        ("NVLink 900GB/s, InfiniBand 3.2Tbps", "InfiniBand 3.2T"),
        ("RoCE 2x100G, InfiniBand (available on request)", "RoCE 200G"),
        ("InfiniBand HDR (NDR on request)", "InfiniBand HDR"),
        ("100G Ethernet (400G optional)", "100GbE"),
        ("InfiniBand 3.2T, storage extra", "InfiniBand 3.2T"),
        ("InfiniBand NDR, available now", "InfiniBand NDR"),
        ("No InfiniBand available", "TCP"),
        ("InfiniBand 400G 8 ports per node", "InfiniBand 3.2T"),
        ("3.2 Tbps InfiniBand: 400G per GPU", "InfiniBand 3.2T"),
        ("InfiniBand (SHARP enabled), 4x400G", "InfiniBand 1.6T"),
        ("25G Ethernet (IB available)", "25GbE"),
        ("100GbE w/o RDMA", "100GbE"),
        ("8x ConnectX-7 400Gb/s RoCE", "RoCE 3.2T"),
        ("400G RoCE per GPU", "RoCE 3.2T"),
        ("RoCE 400G x4", "RoCE 1.6T"),
        ("InfiniBand 400 Gbps per node", "InfiniBand 1x400G"),
        ("1x HDR", "InfiniBand HDR 1x200G"),
        ("InfiniBand 1,6 Tbit/s", "InfiniBand 1,600 Gbit/s"),
    ],
)
def test_a_speed_is_that_of_the_network_between_nodes(written, plain):
    assert named_fabric(written, 8) == named_fabric(plain, 8)


@pytest.mark.parametrize("words", [", optional", " (available on request)", " (extra cost)", " not included"])
def test_a_network_that_the_price_does_not_include_is_not_stated(words):
    assert named_fabric(f"InfiniBand{words}", 8) is None
