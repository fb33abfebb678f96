import html
import re

import pytest
from helpers import OWNED, PLAIN, run_notebook
from pytest import approx

from gpucost import calc
from gpucost.chapters import rules_of_thumb
from gpucost.scenario import load

# Each worked by hand from the claim's own inputs, and then set against what the claim says.
BY_HAND = {
    "two_offers": ("holds", dict(cheap=4.11, dear=2.47, level=0.749)),
    "modes": ("holds only when", dict(idle=100, busy=26.67, spot=6.67, monthly=12.22, monthly_alike=14.67)),
    "monthly": ("wrong", dict(even=0.55)),
    "v100_bill": ("holds", dict(aws=1003.68, azure=991.44)),
    "disk": ("holds", dict(month=26, run=2.92)),
    "throughput": ("wrong", dict(aws=171.3, azure=173.1, gcp=102.7)),
    "peak": ("holds", dict(loading=1.314)),
    "fit": ("wrong", dict(memory=16, price=0.02)),
    "no_checkpoints": ("holds", dict(calm=2700, rough=11_600)),  # 30 x (50 (e^1.44 - 1) - 72), and 24 (e^3 - 1)
    "a100_run": ("holds", dict(firm=295.2, up=50.5)),
    "inflation": ("wrong", dict(hours=109.1)),
    "save_overhead": ("wrong", dict(low=0.1333, high=0.3)),
    "interval": ("holds only when", dict(quick=8.833, minutes=21.25, firm=69.17)),
    "payback": ("a judgement", dict(small=72.7, middle=14.55, large=2.91)),
    "fabric_gap": ("wrong", dict(low=1.207, high=1.296)),
    "seventy_billion": ("wrong", dict(state=1120, checkpoint=840)),
    "gpudirect": ("holds only when", dict(rate=3.5, seconds=240)),
    "filesystem": ("a judgement", dict(share=0.2255)),
    "compression": ("a judgement", dict(kept=0.659)),
    "baseline": ("holds", dict(mean=40, gpus=16)),
    "gcp": ("holds only when", dict(on_spot=3.75, gpu=1.266)),  # 1,003.68 / (54 x 14.68)
    "sweep": ("holds only when", dict(single=738, double=1476)),
    "h100_run": ("holds only when", dict(spot=2160, interrupted=2370)),  # 2,160 x 4 (e^(22/240) - 1) / 0.35
    "length": ("wrong", dict(short=1.1)),  # 4 (e^(0.75/4) - 1) / 0.75, so any discount above 9% wins
    "advisor": ("wrong", dict(implied=3271)),  # 730 / ln(1 / 0.8)
    "terms": ("holds only when", dict(full=0.38, partial=0.1733)),
    "threshold": ("holds", dict(dear=0.3567, cheap=0.6243)),
    "egress": ("a judgement", dict(out=5010)),  # 10 TB at 0.09, 40 at 0.085 and 10 at 0.07
}


SMALL = {"money.futures": 100, "money.horizon_months": 12}


@pytest.fixture(scope="module")
def yours():
    euros = {"currency": "EUR", "exchange_rates.USD": 0.5, "tariffs.all.egress_per_gb": 0}  # which change no claim
    return rules_of_thumb.team_figures(load(overrides=euros | SMALL))


def judged(yours):
    return {rule.name: rule for rule in rules_of_thumb.judge(yours)}


def test_claims_by_hand(yours):
    rules = judged(yours)
    for name, (verdict, figures) in BY_HAND.items():
        assert rules[name].verdict == verdict, name
        assert {key: rules[name].figures[key] for key in figures} == approx(figures, rel=0.002), name


def test_the_misses_by_hand(yours):
    ratios = list(rules_of_thumb.largest_misses(rules_of_thumb.judge(yours)).values())
    assert ratios == approx([1120 / 140, 240 / 40, 171.3 / 82, 0.3 / 0.15, 109.1 / 140, 1.296 / 2], rel=0.002)


# A server's largest other line is its 60,000 a year of depreciation. Notice is 120 s or 30 s.
@pytest.mark.parametrize(
    ("save_seconds", "staff_per_year", "verdict"),
    [(20, 1e8, "holds"), (60, 240_000, "holds only when"), (180, 10_000, "wrong")],
)
def test_verdicts_follow_the_teams_inputs(team_of, save_seconds, staff_per_year, verdict):
    changes = {"checkpoint.save_seconds": save_seconds, "owned": OWNED | {"staff_per_year": staff_per_year}}
    rules = judged(rules_of_thumb.team_figures(team_of("A,H100,8,gpu-hour,4,,,\n", PLAIN, SMALL, changes)))
    assert rules["notice"].figures["seconds"] == approx(save_seconds)
    assert rules["notice"].verdict == verdict
    assert rules["staff"].verdict == verdict


def test_the_page_has_every_claim_and_an_edit_reaches_the_verdict(team_of):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", PLAIN, SMALL)  # its save of 180 s outlasts any notice
    page, result = run_notebook("rules_of_thumb", team, ("= yours.safe_seconds", "= 20"))
    for each, verdict in ((calc("rules_of_thumb", team), "wrong"), (result, "holds")):
        assert each.tables["rules"].set_index("name").loc["notice", "verdict"] == verdict
    page = html.unescape(re.sub("<[^>]+>", "", page.replace("</td>", "|")))
    for rule in result["rules"]:
        assert page.count(f"{rule['claim']}|{rule['verdict'].capitalize()}") == 1
    assert "40|13%|6.7%|90|30%|15%|" in page  # 40 and 90 s in every 300, and in every 600
    assert "Monthly|$11.00|90%|$12.22|$14.67|" in page
