import gzip
from datetime import datetime, time, timedelta

import openpyxl
import pytest
from pytest import approx

from gpucost.errors import InputError
from gpucost.readers.demand import history as demand
from gpucost.readers.demand.history import read_history


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "use.csv"
        path.write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_history([path], **options)

    return read


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("time,gpus / 2026-03-02 23:00,8 / 2026-03-03 00:00,16", 1),
        ("time,gpus / 2026-03-29T01:00+01:00,8 / 2026-03-29T03:00+02:00,16", 1),
        ("time,gpus / 2026-03-02T01:00:00.000Z,8 / 2026-03-01 21:00 EST,16", 1),
        ("time,gpus / 20260302T230000Z,8 / 20260303T000000Z,16", 1),
        ("time,gpus / 2026030223,8 / 2026030300,16", 1),
        ("Timestamp,GPUs in use / 3/13/2026 12:30 AM,8 / 3/13/2026 12:30 PM,16", 12),
        ("time,gpus / 01/02/2026 23:00,8 / 02/02/2026 00:00,16", 1),
        ("time,gpus / 02/01/2026 23:00,8 / 02/02/2026 00:00,16", 1),
        ("Date;Time;GPUs / 02.03.2026;23:30;8,0 / 03.03.2026;00:00;16", 0.5),
        ("date,hour,demand / 2026-03-02,23,8 / 2026-03-03,0,16", 1),
        ("day,hour,demand / 1,23,8 / 2,0,16", 1),
        ("date,gpus / 12/03/2026,8 / 13/03/2026,16", 24),
        ("time,gpus / 46083.25,8 / 46083.29167,16", 1),
        ("ts,value / 1772409600,8 / 1772413200,16", 1),
        ("ts,gpus / 1772409600000,8 / 1772413200000,16", 1),
        ("minute,gpus / 0,8 GPUs / 30,16", 0.5),
        ("Our cluster /  / hour,gpus / 1,16 / 0,8 / 1,16 / Total,40", 1),
    ],
)
def test_forms(read, text, step):
    found = read(text)
    assert (list(found.gpus), found.queued) == ([8, 16], None)
    assert [*found.start_hours, *found.hours] == approx([0, step, step, step])


def test_columns(read):
    found = read("time,pending_job_num,total_gpu_num,running_gpu_num,pending_gpu_num / 0:00,1,64,8,0 / 1:00,2,64,64,4")
    assert (list(found.gpus), list(found.queued)) == ([8, 64], [0, 4])
    found = read("when,a,b / 0:00,1,2 / 1:00,3,4", time_column="When", gpus_column="b", queued_column="a")
    assert (list(found.gpus), list(found.queued)) == ([2, 4], [1, 3])
    assert list(read("8,0 / 16,1", columns=["gpus", "hour"]).gpus) == [8, 16]


def test_workbook_and_gzip(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Date", "Time", "GPUs"], [datetime(2026, 3, 2), time(22), 8], [datetime(2026, 3, 3), time(0), 16]):
        book.active.append(row)
    book.save(tmp_path / "use.xlsx")
    (tmp_path / "use.gz").write_bytes(gzip.compress(b"hour\tgpus\n0\t8\n2\t16\n", mtime=0))
    for name in ("use.xlsx", "use.gz"):
        found = read_history([tmp_path / name])
        assert found.gpus @ found.hours == 48


@pytest.mark.parametrize(
    ("times", "hours", "warned"),
    [
        ([0, 1, 4, 6], [1, 3, 2, 2], ""),
        ([0, 1, 2, 50, 51], [1, 1, 1, 1, 1], "line 5 (47 h"),
        ([0, 1, 2, 4, 5], [1, 1, 2, 1, 1], "line 4"),
        ([0, 24, 48, 72, 73, 74, 75, 76], [24, 24, 24, 1, 1, 1, 1, 1], ""),
    ],
)
def test_spacing(read, times, hours, warned):
    found = read("hour,gpus" + "".join(f" / {hour},8" for hour in times))
    assert (list(found.start_hours), list(found.hours)) == (times, hours)
    assert warned in found.warnings[0] if warned else not found.warnings


@pytest.mark.parametrize("blank", ["", "N/A"])
def test_a_blank_is_unknown(read, blank):
    found = read(f"hour,gpus / 0,8 / 1,{blank} / 2,16")
    assert (list(found.start_hours), list(found.hours)) == ([0, 2], [1, 1])
    assert [skip.line for skip in found.skipped] == [3]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    "clocks", ["01:00 02:00 02:00 03:00", "01:00 01:30 02:00 02:30 02:00 02:30 03:00", "02:00 02:30 02:00 02:30 03:00"]
)
def test_repeated_hour(read, clocks, direction):
    rows = [f" / 2026-10-25 {clock},{gpus}" for gpus, clock in enumerate(clocks.split())]
    text = "time,gpus" + "".join(rows[::direction])
    found = read(text, timezone="Europe/Berlin")
    assert list(found.gpus) == list(range(len(rows)))
    assert len(set(found.hours)) == 1
    with pytest.raises(InputError, match=r"line \d has the same time as line \d.*demand.timezone"):
        read(text)


def test_skipped_hour(read):
    text = "time,gpus" + "".join(f" / 2026-03-29 0{hour}:00,8" for hour in (0, 1, 3, 4))
    assert list(read(text, timezone="Europe/Berlin").start_hours) == [0, 1, 2, 3]
    found = read(text)
    assert found.hours.sum() == 4
    assert "demand.timezone" in found.warnings[0] and "line 4" in found.warnings[0]
    with pytest.raises(InputError, match="line 4: the clocks skipped"):
        read(text.replace("03:00", "02:00"), timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "use.csv is empty"),
        ("hour,gpus / 0,8", {}, "at least two"),
        ("hour,gpus / 0,8 / 1,-8", {}, "^use.csv, line 3.*negative"),
        ("hour,gpus / 0,8 / 1,80%", {}, "line 3.*not a number of GPUs"),
        ("hour,gpus / 0,8 / 1,1,024", {}, "line 3: 3 cells"),
        ("hour,gpus / 0,8 / 1,8 / 0,9", {}, "line 4 has the same time as line 2"),
        ("hour,cluster,gpus / 0,a,8 / 0,b,8", {}, "line 3 has the same time as line 2"),
        ("hour,gpus_used,gpus_requested / 0,1,2", {}, '"gpus_used" and "gpus_requested".*demand.gpus_column'),
        ("hour,total_gpu_num / 0,8 / 1,8", {}, "demand.gpus_column"),
        ("hour,gpus / 0,8 / 1,8", {"queued_column": "wait"}, "demand.queued_column"),
        ("hour,gpus / 0,8 / 1,8", {"timezone": "Berlin"}, "demand.timezone"),
        ("0,8 / 1,8", {}, "--columns"),
        ("time,gpus / 0,8 / 1,8", {}, "no unit"),
        ("date,gpus / 01/02/2026,8 / 01/03/2026,8", {}, "line 2.*day or the month"),
        ("date,gpus / 1970-01-01,8 / 2026-01-01,8", {}, "over 20 years"),
        ("time,gpus / 2026-03-02 01:00Z,8 / 2026-03-02 02:00,8", {}, "line 3.*demand.timezone"),
        ("time,gpus / 2026-03-02 01:00,8 / 2026-03-02 25:00,8", {}, "line 3.*not a time of day"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_row_limit(read, monkeypatch):
    monkeypatch.setattr(demand, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read("hour,gpus / 0,8 / 1,8 / 2,8")


def test_a_year_of_local_times(read):
    hours = [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in range(8760)]
    hours = sorted([hour for hour in hours if hour != datetime(2026, 3, 8, 2)] + [datetime(2026, 11, 1, 1)])
    found = read("time,gpus" + "".join(f" / {hour},8" for hour in hours), timezone="America/New_York")
    assert (list(found.start_hours), found.warnings) == (list(range(8760)), ())


def test_a_last_line_that_was_cut_off_is_left_out(read):
    found = read("hour,gpus / 0,16 / 1,32 / 2,6")
    assert found.gpus.tolist() == [16, 32]
    assert [(skip.line, skip.reason) for skip in found.skipped] == [(4, "cut off")]
    assert read("hour,gpus / 0,16 / 1,32 / 2,6 / ").gpus.tolist() == [16, 32, 6]
    assert "no line end" in read("hour,gpus / 0,16 / 1,8 / 2,6").warnings[0]


def test_a_vague_heading_gets_a_warning(read):
    assert "read as a number of GPUs" in read("hour,count / 0,16 / 1,32").warnings[0]


def test_successive_files_are_joined_and_the_time_between_is_unknown(tmp_path):
    paths = [tmp_path / name for name in ("late.csv", "early.csv", "overlap.csv")]
    for path, rows in zip(paths, ("10,4\n11,4\n", "0,1\n1,2\n", "0,3\n1,3\n"), strict=True):
        path.write_text(f"hour,gpus\n{rows}")
    found = demand.read_history(paths[:2])
    assert (found.start_hours.tolist(), found.gpus @ found.hours) == ([0, 1, 10, 11], 11)
    assert "unknown" in found.warnings[0]
    with pytest.raises(InputError, match="overlap in time"):
        demand.read_history(paths)


def test_rows_with_a_start_and_an_end_are_jobs_that_add_up(read):
    found = read("start,end,gpus / 0:00,5:00,8 / 1:00,2:00,8")
    assert (found.gpus @ found.hours, found.gpus.max()) == (48, 16)
