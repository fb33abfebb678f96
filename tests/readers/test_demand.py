import gzip
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import gpucost
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json
from gpucost.readers.demand.history import read_history
from gpucost.readers.demand.spans import add_up
from gpucost.records.conventions import Conventions
from gpucost.scenario.stored import StoredRun, rebuilt

PODS = '"sum(kube_pod_container_resource_requests{resource=""nvidia_com_gpu""})"'
NOON = 1_774_958_400


@pytest.fixture
def read(tmp_path):
    def read(*texts, **options):
        paths = [tmp_path / f"use{at}.csv" for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_history(paths, **options)

    return read


def reply(*series):
    """Each series is its labels, and its value in each hour."""
    result = [
        {"metric": labels, "values": [[NOON + 3600 * hour, str(value)] for hour, value in values.items()]}
        for labels, values in series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("time,gpus / 2026-03-29T01:00+01:00,8 / 2026-03-29T03:00+02:00,16", 1),
        ("Timestamp,GPUs in use / 3/13/2026 12:30 AM,8 / 3/13/2026 12:30 PM,16", 12),
        ("Date;Time;GPUs / 12.03.2026;23:30;8,0 / 13.03.2026;00:00;16", 0.5),
        ("date,hour,demand / 2026-03-02,23,8 / 2026-03-03,0,16", 1),
        ("hour,GPU(s) / 0,8 / 1,16", 1),
        ("ts,value / 1772409600,8 / 1772413200,16", 1),
        ("minute,gpu / 0,8 GPUs / 30,16", 0.5),
        ("Our GPUs / Date,2026-03-02 /  / hour,gpus / 1,16 / 0,8 / 1,16 / Total,40", 1),
        ("date,gpu_hours / 2026-03-02,192 / 2026-03-03,384", 24),
        ("week,Total GPU-hours / 2026-03-02,1344 / 2026-03-09,2688", 168),
        ("hour,gpuSeconds / 0,28800 / 1,57600", 1),
        (f'"Time",{PODS} / 2026-03-02 00:00:00,8 / 2026-03-02 00:30:00,16', 0.5),
        (reply(({}, {0: 8, 1: 16})), 1),
        (reply(({"namespace": "a"}, {0: 8, 1: 12}), ({"namespace": "b"}, {1: 4})), 1),
    ],
)
def test_forms(read, text, step):
    found = read(text)
    assert (list(found.gpus), found.queued, found.gpus_by_type) == ([8, 16], None, {})
    assert [*found.start_hours, *found.hours] == approx([0, step, step, step])


def test_columns(read):
    found = read("hour,pending_job_num,total_gpu_num,running_gpu_num,pending_gpu_num / 0,1,64,8,0 / 1,2,64,64,4")
    assert (list(found.gpus), list(found.queued), found.refusals) == ([8, 64], [0, 4], ())
    found = read("day no.,a,b / 0,1,2 / 1,3,4", time_column="Day no", gpus_column="b", queued_column="a")
    assert (list(found.gpus), list(found.queued)) == ([2, 4], [1, 3])
    assert list(read("8,0 / 16,1", columns=["gpus", "hour"]).gpus) == [8, 16]


def test_hours_stay_hours_when_their_column_is_named(read):
    assert list(read("day,billed hours,b / 0,48,1 / 1,72,1", gpus_column="billed hours").gpus) == [2, 3]


def test_hours_are_those_of_a_calendar_month_and_never_of_a_missing_day(read):
    assert list(read("month,gpu_hours / 2025-12,744 / 2026-01,1488 / 2026-02,2016").gpus) == [1, 2, 3]
    assert list(read("day,gpu_hours / 0,48 / 1,48 / 3,48 / 4,48").gpus) == [2] * 4


def test_a_column_for_each_model(read):
    found = read("hour,H100,A100-SXM4-80GB / 0,16,8 / 1,24, / 2,8,2")
    assert (found.gpu_hours_by_type, list(found.gpus)) == ({"H100": 24, "A100-SXM4-80GB": 10}, [24, 10])
    assert read("day,h100_gpu_hours,l4_gpu_hours / 0,48,24 / 1,48,0").gpu_hours_by_type == {"h100": 96, "l4": 24}


@pytest.mark.parametrize(("heading", "gpu"), [("gpu_type", "A100"), ("sku", "A100"), ("GPU model", "Z9000")])
def test_a_column_of_types_must_become_a_heading(read, heading, gpu):
    assert heading in read(f"hour,{heading},gpus / 0,{gpu},8 / 1,{gpu},16").refusals[0]


def test_the_labels_of_pods_give_a_model_and_a_queue_and_are_not_kept(read):
    running = {"pod": "annika-0", "label_nvidia_com_gpu_product": "NVIDIA-L4", "phase": "Running"}
    found = read(reply((running, {0: 2, 1: 3}), ({"phase": "Pending"}, {1: 5})))
    assert (found.gpu_hours_by_type, list(found.queued)) == ({"NVIDIA-L4": 5}, [0, 5])
    assert "annika" not in repr(found)


def test_a_reply_that_may_be_partial_gets_a_caution(read):
    text = reply(({}, {0: 8, 1: 16})).replace('"status"', '"warnings": ["A store did not answer."], "status"')
    assert "incomplete" in read(text).cautions[0]


def test_a_query_that_counts_pods_in_every_phase_gets_a_caution(read):
    assert "Running" in read(f"hour,{PODS} / 0,8 / 1,8").cautions[0]


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        ([0, 1, 4, 6], [1, 3, 2, 2]),
        ([0, 1, 2, 50, 51], [1, 1, 1, 1, 1]),
        ([0, 24, 48, 72, 73, 74, 75, 76], [24, 24, 24, 1, 1, 1, 1, 1]),
    ],
)
def test_spacing(read, times, hours):
    found = read("hour,gpus" + "".join(f" / {hour},8" for hour in times))
    assert (list(found.start_hours), list(found.hours)) == (times, hours)
    assert ("47 h" in " ".join(found.warnings)) == (50 in times)


@pytest.mark.parametrize("text", ["hour,gpus / 0,8 / 1,N/A / 2,16", reply(({}, {0: 8, 1: "NaN", 2: 16}))])
def test_a_blank_is_unknown(read, text):
    found = read(text)
    assert (list(found.start_hours), list(found.hours)) == ([0, 2], [1, 1])


def test_the_hour_that_came_twice(read):
    text = "time,gpus" + "".join(f" / 2026-10-25 0{hour}:00,{gpus}" for gpus, hour in enumerate([1, 2, 2, 3]))
    assert list(read(text, timezone="Europe/Berlin").start_hours) == [0, 1, 2, 3]
    with pytest.raises(InputError, match=r"line 4.*demand.timezone"):
        read(text)


@pytest.mark.parametrize(("order", "days"), [("day_first", 1), ("month_first", 28)])
def test_the_stated_order_of_day_and_month(read, order, days):
    found = read("date,gpus / 02/02/2026,1 / 03/02/2026,1", conventions=Conventions(date_order=order))
    assert found.start_hours[1] == 24 * days


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hour,gpus", "no rows"),
        ("hour,gpus / 0,8", "at least two"),
        ("hour,gpus / 0,8 / 1,-8", "^use0.csv, line 3.*negative"),
        ("hour,gpus / 0,8 / 1,80%", "line 3.*not a number"),
        ("hour,cluster,gpus / 0,a,8 / 0,b,8", "line 3.*second row"),
        ("hour,gpus_used,gpus_requested / 0,1,2", '"gpus_used" and "gpus_requested".*demand.gpus_column'),
        ("hour,total_gpu_num / 0,8 / 1,8", "no column of GPUs"),
        ("hour,gpu,gpu_util_pct / 0,1,96 / 1,1,96", "no column of GPUs"),
        ("date,gpus,hours / 2026-03-02,8,5 / 2026-03-03,8,2", "If rows are jobs"),
        ("hour,gpus,duration / 0,8,5 / 1,8,5", "If rows are jobs"),
        ("hour,gpu_hours" + "".join(f" / {hour},{8 * hour}" for hour in range(30)), "running total"),
        ("date,gpu_hours" + "".join(f" / 2026-{month:02}-01,{900 * month}" for month in range(1, 13)), "running total"),
        ("hour,min_gpus / 0,8 / 1,8", "minutes or a minimum"),
        ("0,8 / 1,8", "--columns"),
        ("date,gpus / 1990-01-01,8 / 2026-01-01,8", "over 20 years"),
        (reply(({"resource": "cpu"}, {0: 8, 1: 8})), "GPUs that pods request"),
        (reply(({"__name__": "kube_node_status_capacity", "resource": "nvidia_com_gpu"}, {0: 8})), "pods request"),
        (reply(({}, {0: 8, 1: 8}))[:-3], "not one whole result"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("column", "matters"),
    [("spot_gpus,4,2", True), ("kind,actual,forecast", True), ("team,a,b", True), ("total_gpus,64,64", False)],
)
def test_an_unused_column_that_may_matter_must_be_mended(read, column, matters):
    assert bool(read("hour,gpus,{} / 0,8,{} / 1,16,{}".format(*column.split(","))).refusals) == matters


def test_successive_files_are_joined_and_the_time_between_is_unknown(read):
    found = read("hour,gpus / 10,4 / 11,4", "hour,gpus / 0,1 / 1,9", "hour,gpus / 1,2 / 2,3")
    assert (list(found.start_hours), found.gpus @ found.hours) == ([0, 1, 2, 10, 11], 14)
    with pytest.raises(InputError, match="overlaps"):
        read("hour,gpus / 0,1 / 1,2", "hour,gpus / 0,3 / 1,3")


def test_files_of_one_name_in_a_folder_for_each_month_are_found_again(tmp_path):
    for month in (10, 11):
        folder = tmp_path / f"team [a]/data/PERIOD=2026-{month}"
        folder.mkdir(parents=True)
        rows = f"date,gpus\n2026-{month}-01,{month}\n2026-{month}-16,{month}\n"
        (folder / "use.csv.gz").write_bytes(gzip.compress(rows.encode()))
    scenario = tmp_path / "team [a]/scenario.yml"
    scenario.write_text("demand: {file: data/*/*.csv.gz}")
    stored = StoredRun(**inputs_json(gpucost.load(scenario)), path=tmp_path / "out/results.json", decision={})
    assert list(rebuilt(stored).loaded.logs.demand.gpus) == [10, 10, 11, 11]


def test_time_outside_the_known_periods_is_left_out_and_idle_time_inside_is_not():
    held = pd.DataFrame({"start": [0, 36000], "end": [3600, 43200], "gpus": [8, 0.5], "type": "H100"})
    found = add_up(held, known=np.array([[0, 7200], [36000, 39600]]))
    assert (found.start_hours.tolist(), found.hours.tolist()) == ([0, 1, 10], [1, 1, 1])
    assert found.gpus.tolist() == [8, 0, 0.5]


def test_blanks_for_one_model_of_gpu_must_be_filled_in(read):
    assert read("hour,A100,H100 / 0,8,8 / 1,8,8 / 2,,32 / 3,,32").refusals
    assert not read("hour,A100,H100 / 0,8,8 / 1,, / 2,0,32 / 3,0,32").refusals


def test_a_month_that_has_not_ended_is_left_out(read):
    months = pd.period_range(end=pd.Timestamp.now("UTC").tz_localize(None), periods=5, freq="M")
    rows = [f"{month},{100 * 24 * month.days_in_month}" for month in months[:-1]]
    assert read(" / ".join(["month,gpu_hours", *rows, f"{months[-1]},50"])).gpus == approx([100] * 4)


def test_a_last_week_of_under_half_the_usual_must_be_confirmed(read):
    weeks = "week,gpu_hours / 2026-03-02,1680 / 2026-03-09,1680 / 2026-03-16,1680 / 2026-03-23,504"
    with pytest.raises(InputError, match="had not ended"):
        read(weeks)
    assert read(f"{weeks} / 2026-03-30,").gpus == approx([10, 10, 10, 3])


@pytest.mark.parametrize(
    ("header", "cells", "words"),
    [
        ("gpus,utilization_pct", "256,{}", "size of the cluster"),
        ("H100", "14{}0", "GPU-hours"),
        ("instance_type,running", "p5.48xlarge,{}", "count machines"),
        ("instance_type,gpus", "p5.48xlarge,{}", None),
        ("gpus_in_use,gpu_util", "256,{}", None),
        ("gpus,cpu_percent", "256,{}", None),
        ("gpus,completed_jobs", "256,{}", None),
        ("gpus,utilization_pct", "{0},{0}", None),
        ("H100 gpus", "14{}0", None),
        ("H100", "{}", None),
    ],
)
def test_numbers_that_may_not_be_gpus_in_use(read, header, cells, words):
    rows = [f"2026-03-0{day},{cells.format(day)}" for day in range(1, 9)]
    refusals = read(" / ".join([f"date,{header}", *rows])).refusals
    assert words in refusals[0] if words else not refusals


def test_whole_nodes_that_come_and_go_are_not_the_size_of_a_cluster(read):
    rows = [f"2026-03-{day},{8 + 8 * (day % 2)},{day}" for day in range(10, 30)]
    assert not read(" / ".join(["date,gpus,utilization", *rows])).refusals


def test_a_cluster_that_has_grown_is_not_taken_for_demand_unless_the_team_names_its_column(read):
    table = "month,gpus,utilization / 2026-01,64,45% / 2026-02,64,61% / 2026-03,128,33% / 2026-04,128,40%"
    assert "size of the cluster" in read(table).refusals[0]
    assert not read(table, gpus_column="gpus").refusals


def test_a_column_of_nodes_cannot_be_chosen(read):
    with pytest.raises(InputError, match="counts machines"):
        read("date,node_hours / 2026-03-01,24 / 2026-03-02,48", gpus_column="node_hours")


def test_jobs_with_the_time_fields_of_kubernetes(read):
    jobs = "a,2026-03-01 00:00,2026-03-01 10:00,8 / b,2026-03-01 05:00,2026-03-01 10:00,8 / "
    assert read(f"name,startTime,completionTime,gpus / {jobs}").gpus.max() == 16


@pytest.mark.parametrize(
    ("second_row", "words"),
    [("2,b,Failed,2026-03-01 01:00,,8", "no end"), ("1,b,Completed,2026-03-01 00:00,2026-03-01 10:00,8", "workers")],
)
def test_rows_of_jobs_that_would_be_miscounted(read, second_row, words):
    first_row = "1,a,Completed,2026-03-01 00:00,2026-03-01 10:00,8"
    with pytest.raises(InputError, match=words):
        read(f"job_id,pod,status,start_time,end_time,gpus / {first_row} / {second_row} / ")


@pytest.mark.parametrize(
    "other_row", ["2,Failed,2026-03-01 01:00:00,,0", "1,Failed,2026-03-01 00:00:01,2026-03-01 00:00:09,8"]
)
def test_a_job_without_gpus_or_one_that_failed_at_once_is_no_obstacle(read, other_row):
    job = "1,Completed,2026-03-01 00:00:40,2026-03-01 10:00:40,8"
    demand = read(f"job_id,status,start_time,end_time,gpus / {other_row} / {job} / ")
    assert demand.gpus @ demand.hours == approx(80, abs=0.02)
