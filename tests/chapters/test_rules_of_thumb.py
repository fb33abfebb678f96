import html
import re

import pytest
from helpers import page_of
from pytest import approx

import gpucost
from gpucost.chapters.rules_of_thumb import study
from gpucost.scenario import load

# Each worked by hand from the claim's own inputs.
BY_HAND = {
    "two_offers": ("holds", dict(cheap=4.11, dear=2.47, level=0.749)),
    "modes": ("holds only when", dict(idle=100, busy=26.67, spot=6.67, monthly=12.22)),
    "monthly": ("wrong", dict(even=0.55)),
    "v100_bill": ("holds", dict(aws=1003.68, azure=991.44)),
    "disk": ("holds", dict(month=26, run=2.92)),
    "throughput": ("wrong", dict(aws=171.3, azure=173.1, gcp=102.7)),
    "peak": ("holds", dict(loading=1.314)),
    "fit": ("wrong", dict(memory=16, price=0.02)),
    "no_checkpoints": ("holds", dict(calm=2700)),  # 30 x (50 (e^1.44 - 1) - 72)
    "a100_run": ("holds", dict(firm=295.2, up=50.5)),
    "inflation": ("wrong", dict(hours=109.1)),
    "save_overhead": ("wrong", dict(low=0.1333, high=0.3)),
    "interval": ("holds only when", dict(minutes=21.25)),
    "payback": ("holds only when", dict(small=72.7, middle=14.55, large=2.91)),
    "fabric_gap": ("wrong", dict(low=1.207, high=1.296)),
    "seventy_billion": ("wrong", dict(state=1120, low=840, high=980)),
    "gpudirect": ("holds only when", dict(rate=3.5, seconds=280)),
    "filesystem": ("holds", dict(share=0.2255)),
    "compression": ("holds only when", dict(kept=0.659)),
    "baseline": ("holds", dict(mean=40, gpus=16)),
    "egress": ("holds", dict(out=5010)),  # 10 TB at 0.09, 40 at 0.085 and 10 at 0.07
}


@pytest.fixture(scope="module")
def rules():
    euros = {"currency": "EUR", "exchange_rates.USD": 0.5, "tariffs.all.egress_per_gb": 0}  # which change no claim
    return {rule.name: rule for rule in study(load(overrides=euros)).rules}


@pytest.mark.parametrize("name", BY_HAND)
def test_claims_by_hand(rules, name):
    verdict, figures = BY_HAND[name]
    assert rules[name].verdict == verdict
    assert {key: rules[name].figures[key] for key in figures} == approx(figures, rel=0.002)


def test_the_misses_by_hand():
    misses = gpucost.calc("rules_of_thumb", load()).tables["misses"]
    ratios = misses["recomputed"] / misses["claimed"]
    assert list(ratios) == approx([1120 / 140, 280 / 40, 171.3 / 82, 0.3 / 0.15, 109.1 / 140, 1.296 / 2], rel=0.002)


def test_the_page_has_every_claim_and_works_two_through():
    team = load()
    page = html.unescape(re.sub("<[^>]+>", "", page_of("rules_of_thumb", team).replace("</td>", "|")))
    for rule in study(team).rules:
        assert page.count(f"{rule.claim}|{rule.verdict.capitalize()}") == 1
    assert "40|13%|6.7%|90|30%|15%|" in page  # 40 and 90 s in every 300, and in every 600
    assert "Monthly|$11.00|90%|$12.22|$14.67|" in page
