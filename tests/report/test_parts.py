from datetime import date

from gpucost.report import inputs
from gpucost.report.html import prose, strong
from gpucost.report.pages import job_cost, utilization
from gpucost.scenario import load


def test_text_is_escaped_and_dollars_cannot_pair_up():
    assert prose(strong("<i>"), "$1 & $2").markup == (
        "<p><strong>&lt;i&gt;</strong> <span>$</span>1 &amp; <span>$</span>2</p>"
    )


def test_price_age(team_of):
    team = team_of("provider,gpu,gpus,on_demand,as_of\nA,H100,8,24,2026-01-01\nB,H100,8,25,\n")
    text = inputs.price_age(team, today=date(2026, 5, 1))
    assert "120 days old" in text
    assert "1 offer undated" in text
    assert "fresh quotes" not in inputs.price_age(team, today=date(2026, 1, 9))


def test_moving_a_slider_changes_the_sentence():
    *sliders, output = utilization.explorer(load()).widget().children
    for slider, value in zip(sliders, (2, 50, 3, 100), strict=True):
        slider.value = value
    assert "4.00 on A" in output.value
    assert "B is cheaper. A draws level at 67%" in output.value


def test_the_loader_stops_a_faster_offer_from_paying():
    values = dict(hours=10, price_a=10, price_b=15, speedup=2)
    explorer = job_cost.explorer(load()).explorer
    assert "$75.00 on B: B is cheaper" in explorer.answer({**values, "loader": 3}, "USD").sentence
    assert "$125 on B: A is cheaper" in explorer.answer({**values, "loader": 1.2}, "USD").sentence
