"""The size of a vision model's dataset, where the team gave none."""

import pytest
from pytest import approx

import gpucost
from gpucost import report

VIT = {"job.model": "ViT-B/16", "job.gpus": 4, "job.samples": 1e6}
SHORT = {"money.horizon_months": 6, "money.futures": 100}  # the search over a long horizon is slow
GUESS = "116 GB, at ImageNet's 116 kB an image"


def calc(chapter, **changes):
    return gpucost.calc(chapter, gpucost.load(overrides=VIT | changes))


def test_an_image_is_as_large_as_those_of_imagenet():
    bytes_an_image = 144.02 * 2**30 / (1_281_167 + 50_000)
    assert calc("fabric")["dataset_gb"] == approx(1e6 * bytes_an_image / 1e9, rel=0.005)


@pytest.mark.parametrize("chapter", ["job_cost", "fabric", "spot", "utilization", "checkpoints", "on_prem", "decision"])
def test_the_guess_is_said_once(chapter):
    assert sum(GUESS in text for text in calc(chapter, **SHORT)["notes"]) == 1


@pytest.mark.parametrize("chapter", ["job_cost", "fabric"])
def test_the_guess_is_among_the_assumptions(chapter):
    assert "116 GB, at ImageNet" in report.assumptions(calc(chapter))._repr_html_()


@pytest.mark.parametrize(("gbytes_per_s", "is_caution"), [(0.05, True), (50, False)])
def test_it_is_a_caution_if_the_storage_may_bind(gbytes_per_s, is_caution):
    result = calc("job_cost", **{"data.read_gbytes_per_s": gbytes_per_s})
    assert any(GUESS in text for text in result["cautions"]) is is_caution


def test_a_stated_size_needs_no_note():
    result = calc("fabric", **{"data.dataset_gb": 30})
    assert result["dataset_gb"] == 30
    assert not any("ImageNet" in text for text in result["notes"])
