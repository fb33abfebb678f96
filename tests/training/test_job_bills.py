"""The job's bill: which notes are cautions, what scenarios share, and the work in a measured run."""

from dataclasses import replace

import pytest
from helpers import PLAIN
from pytest import approx

from gpucost.errors import InputError
from gpucost.training.bills import SpeedRangeNote, current_bill, market
from gpucost.training.machines import layout_on
from gpucost.training.pace import what_if
from gpucost.training.plans import plans_of
from gpucost.training.saves import saving_of, work_hours_within
from gpucost.training.sizes import supplies
from gpucost.training.sizing import cheapest

NODE = "A,H100,8,gpu-hour,4,,,\n"


def present_bill(team):
    return current_bill(team, team.loaded.offers)


def market_of(team):
    return market(team, team.loaded.offers)


def cautions(team):
    _, notes = present_bill(team)
    return " ".join(note.text for note in notes if note.is_caution)


def test_a_measured_job_on_one_node_needs_no_caution(team_of):
    usual_speed = {"job.tokens_per_s_per_gpu": 10_000}  # NVIDIA publishes 10,254 for Llama 3 8B on eight H100
    assert cautions(team_of(NODE, PLAIN, usual_speed, {"currency": "USD"})) == ""


@pytest.mark.parametrize(
    ("rows", "changes", "name"),
    [
        (NODE, {"job.hours": 40}, "job.hours"),
        (NODE, {"job.memory_gb_per_gpu": 100}, "job.memory_gb_per_gpu"),
        (NODE, {"job.model": "Llama 3.1 70B"}, "job.model"),
        (NODE, {"data.samples_per_s_per_worker": 0.01}, "data.samples_per_s_per_worker"),
        (NODE, {"tariffs.Aa": {"egress_per_gb": 0}}, "tariffs.*Aa"),
        ("A,T4,8,gpu-hour,4,,,\n", {"job.memory_gb_per_gpu": 60}, "T4.*line 2.*quotes.csv"),
        ("A,H100,1,gpu-hour,4,,,\n", {}, "fabric"),
    ],
)
def test_a_doubt_with_no_safe_value_is_refused(team_of, rows, changes, name):
    with pytest.raises(InputError, match=name):
        present_bill(team_of(rows, PLAIN, changes))


def test_the_range_of_an_estimate_is_known_by_its_type(team_of):
    _, notes = present_bill(team_of(NODE, PLAIN, {"job.tokens_per_s_per_gpu": None}))
    (note,) = [note for note in notes if isinstance(note, SpeedRangeNote)]
    assert not note.is_caution


def test_scenarios_share_a_layout_unless_they_train_differently(team_of):
    team = team_of(NODE, PLAIN)
    machine = present_bill(team)[0].machine
    assert layout_on(team.replace({"checkpoint.kept": 9}), machine) is layout_on(team, machine)
    layout, _ = layout_on(team.replace({"training.recompute": "partial"}), machine)
    assert layout.recompute == "partial"


# Half an hour to start, and a save of 0.05 h after each hour of work or part of one.
@pytest.mark.parametrize(("hours", "work"), [(3.15, 2.5), (11, 10), (11.03, 10)])
def test_work_within_a_measured_run_by_hand(team_of, hours, work):
    found = work_hours_within(hours, saving_of(team_of(NODE, PLAIN), nodes=1))
    assert found == approx(work)
    assert found <= work * (1 + 1e-12)  # any more would need a further save


def test_a_run_shorter_than_its_start_up_is_refused(team_of):
    with pytest.raises(InputError, match="startup_minutes"):
        work_hours_within(0.54, saving_of(team_of(NODE, PLAIN), nodes=1))


TERMS = "provider,gpu,gpus,per,on_demand,discount,min_gpus,max_gpus,start_month\n"


def test_a_minimum_is_paid_for_and_a_discount_is_not(team_of):
    (bill,) = market_of(team_of(TERMS + "A,H100,8,gpu-hour,4,25%,20,,\n", PLAIN)).bills
    assert bill.instances == 3
    assert bill.compute_cost == approx(24 * 3 * 11)  # 10 h of work, 0.5 h to start and 0.5 h of saves
    assert bill.fabric is None  # the job still runs on one node


def test_an_offer_too_small_or_too_late_is_not_ranked(team_of):
    rows = "A,H100,8,gpu-hour,4,,,8,0\nB,H100,4,gpu-hour,2,,,4,\nC,H100,8,gpu-hour,2,,,,3\n"
    found = market_of(team_of(TERMS + rows, PLAIN))
    assert [bill.provider for bill in found.bills] == ["A"]
    assert [[offer.provider for offer in offers] for offers in found.unfit.values()] == [["B"], ["C"]]


def test_an_offer_on_which_the_job_takes_over_fifty_years_is_left_out(team_of):
    # Eight H100s do 144 million tokens an hour, and a save adds 5%. So 50 years hold 60 trillion tokens.
    assert market_of(team_of(NODE, PLAIN, {"job.tokens": 59e12})).bills
    with pytest.raises(InputError, match=r"50 years.*raise job.gpus"):
        market_of(team_of(NODE, PLAIN, {"job.tokens": 61e12}))


def test_a_refusal_leads_with_what_stops_most_offers(team_of):
    rows = "A,H100,1,gpu-hour,4,,,\nB,T4,8,gpu-hour,1,,,\nC,T4,8,gpu-hour,1,,,\n"
    with pytest.raises(InputError, match=r"\([^:]*memory.*no stated network") as refusal:
        market_of(team_of(rows, PLAIN, {"job.memory_gb_per_gpu": 60}))
    assert "lower job.gpus" not in str(refusal.value)


def test_no_list_price_stands_in_when_every_offer_starts_later(team_of):
    with pytest.raises(InputError, match=r"3 months.*line 2"):
        market_of(team_of(TERMS + "A,H100,8,gpu-hour,4,,,,3\n", PLAIN))


def test_bills_and_plans_follow_a_price_that_is_changed_in_the_offers(team_of):
    team = team_of(NODE + "B,H100,8,gpu-hour,5,,,\n", PLAIN, {"job.max_gpus": 8})
    first, second = team.loaded.offers
    offers = [first, replace(second, on_demand_per_gpu_hour=3)]
    bill = market(team, offers).bills[0]
    assert (bill.provider, bill.compute_cost) == ("B", approx(8 * 3 * 11))
    assert current_bill(team, offers)[0] == bill
    (plan,) = plans_of(team, bill, deadline=20)
    assert plan.cost.mean == approx(bill.total_cost)
    assert cheapest(team, supplies(team, offers, deadline_hours=20)).plan.provider == "B"
    assert market_of(team).bills[0].provider == "A"


def test_an_offer_is_viewed_among_the_offers_that_are_given(team_of):
    team = team_of(NODE + "B,H100,8,gpu-hour,5,,,\n")
    first, second = team.loaded.offers
    bills = market(team, [first, replace(second, fabric="InfiniBand NDR")]).bills
    assert {bill.provider: bill.fabric for bill in bills} == {"A": "TCP", "B": "InfiniBand NDR"}


def test_a_chip_without_specifications_gains_nothing_from_a_larger_batch(team_of):
    chip = {"job.gpu": "Z9000", "job.gpus": 8, "job.tokens_per_s_per_gpu": 5000, "job.batch_samples": 64}
    team = team_of("A,Z9000,8,gpu-hour,2,,,\n", chip)
    bill, _ = present_bill(team)
    doubled = what_if(team, team.replace({"job.batch_samples": 128}), bill.machine)
    assert doubled.work_hours == approx(bill.pace.work_hours)


@pytest.mark.parametrize(("method", "seconds"), [("sharded", 5 + 100 / 2 / 4), ("gathered", 5 + 100 / 2)])
def test_a_measured_write_speed_is_for_each_node_that_writes(team_of, method, seconds):
    team = team_of(NODE, {"checkpoint": {"gb": 100, "write_gbytes_per_s": 2, "method": method}})
    assert saving_of(team, 4).pause_hours == approx(seconds / 3600)


def test_a_stated_layout_is_obeyed_or_refused(team_of):
    stated = {"tensor_parallel": 4, "pipeline_parallel": 2, "micro_batch": 1}
    layout = present_bill(team_of(NODE, {"training": stated}))[0].pace.layout
    assert {name: getattr(layout, name) for name in stated} == stated
    with pytest.raises(InputError, match="multiple"):
        present_bill(team_of(NODE, {"training": stated, "job.gpus": 12}))


@pytest.mark.parametrize(("workers", "samples_per_s", "waiting"), [(0, 4, 0.25), (2, 0.5, 0.6)])
def test_a_measured_speed_holds_the_wait_for_data(team_of, workers, samples_per_s, waiting):
    """One sample a second. A loader in the loop takes a quarter of that, and two slow workers take all of it.

    The GPU itself needs about 0.4 s for a sample: NVIDIA publishes 10,254 tokens a second.
    """
    loader = {"data": {"workers_per_gpu": workers, "samples_per_s_per_worker": samples_per_s}}
    run = present_bill(team_of(NODE, PLAIN, loader, {"job.tokens_per_s_per_gpu": 4096}))[0].run
    stepping = 1.44e9 / 8 / 4096 / 3600
    assert run.data_waits + run.network_waits + run.small_batch + run.computing == approx(stepping)
    assert run.data_waits / stepping == approx(waiting, abs=0.04)
