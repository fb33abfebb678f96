import numpy as np
import numpy_financial as npf
import pytest
from helpers import FLAT, PLAIN, note_texts, write
from pytest import approx

from gpucost.capacity.demand import generated
from gpucost.chapters import inference
from gpucost.chapters.commitments import study
from gpucost.formulas.capacity import best_commitment

ROW = "A,H100,8,gpu-hour,3,,2.2,\n"
STEADY = {"demand.baseline_gpus": 40}
BURSTY = {"demand": dict(baseline_gpus=16, peak_gpus=136, peak_fraction="20%")}


@pytest.mark.parametrize(("demand", "gpus", "hourly"), [(STEADY, 40, 40 * 2.2), (BURSTY, 16, 16 * 2.2 + 0.2 * 120 * 3)])
def test_two_teams_by_hand(team_of, demand, gpus, hourly):
    result = study(team_of(ROW, FLAT, demand))
    assert (result.committed_gpus, result.cost_per_year) == approx((gpus, 8760 * hourly))
    assert result.terms[0].break_even_allocated_fraction == approx(2.2 / 3)
    assert result.options[0].present_cost.p10 == approx(result.options[0].present_cost.p90) == 3 * result.cost_per_year


def test_the_chapter_agrees_with_the_formula(team_of):
    result = study(team_of("A,H100,8,gpu-hour,3,1,2.2,\n", FLAT, {"demand.spot_fraction": 0.3}))
    prices = dict(
        committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, spot_per_gpu_hour=result.spot.effective_per_gpu_hour
    )
    best = best_commitment(demand_gpus=generated().gpus, gpus_per_node=8, spot_fraction=0.3, **prices)
    assert (result.committed_gpus, result.cost_per_year) == approx((best.gpus, 8760 * best.cost_per_hour))
    assert result.spot.effective_per_gpu_hour > 1.1


def test_a_gpu_twice_as_fast_is_needed_half_as_often(team_of):
    speeds = {"job.tokens_per_s_per_gpu": {"H100": 5000, "B200": 10_000}}
    result = study(team_of(ROW + "B,B200,4,gpu-hour,,,4,\n", FLAT, PLAIN, speeds, STEADY))
    assert (result.options[0].gpu, result.committed_gpus, result.cost_per_year) == ("B200", 20, approx(20 * 4 * 8760))


def test_prepayment_and_a_term_past_the_horizon(team_of):
    rows = (
        "provider,gpu,gpus,per,on_demand,min_term_months,prepaid\nA,H100,8,gpu-hour,9,,\nB,H100,8,gpu-hour,2,12,100%\n"
    )
    (term,) = study(team_of(rows, FLAT, STEADY, {"money.discount_rate": 0.1})).terms
    assert term.effective_per_gpu_hour == approx(-npf.pmt(1.1 ** (1 / 12) - 1, 12, 12 * 2))
    assert study(team_of(rows, FLAT, STEADY, {"money.horizon_months": 6})).terms[0].effective_per_gpu_hour == approx(4)


def test_a_monthly_price_is_never_overflow(team_of):
    result = study(team_of("provider,gpu,gpus,per,on_demand\nA,H100,8,instance-month,11680\n", BURSTY))
    assert result.on_demand.provider != "A"
    assert "no on-demand price" in " ".join(note_texts(result))


def test_a_ceiling_is_reported_and_a_queue_is_counted(team_of, tmp_path):
    days = "".join(f"2026-03-{day:02},{min(8 * day, 32)},{8 * (day > 5)}\n" for day in range(1, 11))
    history = {"demand.file": write(tmp_path / "d.csv", "date,gpus,queued\n" + days)}
    hidden = study(team_of(ROW, history, {"demand.count_queued": False}))
    assert all(words in " ".join(note_texts(hidden)) for words in ("ceiling of about 32", "too short"))
    assert study(team_of(ROW, history)).mean_gpus == approx(hidden.mean_gpus + 4)


def test_inference_by_hand(team_of, monkeypatch):
    # 10 requests/s for 12 h and 30 for 12 h, on nodes that serve 10 and cost 2 an hour. Fixed: 3 x 2 x 730 a month.
    # Reacting sees the step a minute late and waits 10 more, losing 20/s for 11 of 1,440 minutes that average 20/s.
    monkeypatch.setattr(inference, "traffic", lambda team: np.repeat([10.0, 30.0], 720))
    fixed, reactive = inference.study(team_of("A,H100,1,gpu-hour,2,,,\n")).policies[:2]
    assert (fixed.cost_per_month, fixed.cost_per_million_requests) == approx((4380, 6 / (20 * 3600) * 1e6))
    assert (reactive.unserved_fraction, reactive.cost_per_month) == approx((11 / 1440, (721 + 3 * 719) / 1440 * 1460))
