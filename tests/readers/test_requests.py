import gzip

import numpy as np
import pytest
from pytest import approx

from gpucost.errors import InputError
from gpucost.readers import logs
from gpucost.readers.requests import read_requests

SECONDS = [0, 7, 31, 65, 100, 119, 150, 200]  # 3, 3 and 1 in the whole minutes


def log(form, header="", seconds=SECONDS):
    clocks = [f"{10 + s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]
    rows = [
        form.format(clock=clock, time=f"2026-03-13 {clock}", s=s, ms=1773396000000 + 1000 * s)
        for clock, s in zip(clocks, seconds, strict=True)
    ]
    return "\n".join([header] * bool(header) + rows) + "\n"


def rates(heading, values):
    return f"time,{heading}\n" + "".join(f"2026-03-13 10:{at:02},{value}\n" for at, value in enumerate(values))


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None):
        path = tmp_path / "calls.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_requests(path, columns)

    return read


@pytest.mark.parametrize(
    "content",
    [
        log("{time}"),
        log("{ms}", "ts"),
        log("{time}", "timestamp", SECONDS[::-1]),
        log("{time}", "timestamp", SECONDS[:4]) + log("{time}", "timestamp", SECONDS[4:]),
        log("annika,{time}.000Z,12", "user,TIMESTAMP,ContextTokens"),
        log("13.03.2026;{clock};0,5", "Date;Time;Latency"),
        log('{time},"two\nlines, with a comma"', "time,prompt"),
        log("13/Mar/2026 {clock} +0000", "timestamp"),
        gzip.compress(log("{time}", "time").replace("\n", "\r\n").encode("utf-16")),
    ],
    ids=lambda _: "",
)
def test_forms_of_eight_requests(read, content, monkeypatch):
    monkeypatch.setattr(logs, "CHUNK_ROWS", 5)
    found = read(content)
    assert (found.requests, found.mean_per_s) == approx((8, 8 / 200))
    assert found.per_s * 60 == approx([3, 3, 1])
    assert "annika" not in repr(found)


def test_columns_name_a_file_without_a_header(read):
    assert read(log("7,{time}"), ["tokens", "time"]).requests == 8
    with pytest.raises(InputError, match="--columns"):
        read(log("7,{time}"))


def test_a_sudden_silence_is_a_hole_in_the_log(read):
    busy = [s for s in range(600) if s % 3]
    found = read(log("{time},9", "time,prompt_tokens", busy + [s + 7800 for s in busy]))
    assert found.mean_per_s == approx(800 / 1198)  # from second 1 to 8,399, less two hours
    assert np.isnan(found.per_s).sum() == 120


@pytest.mark.parametrize(
    ("heading", "total"),
    [
        ("requests", 240),
        ("RequestCount", 240),
        ("rpm", 240),
        ("qps", 14400),
        ("req/s", 14400),
        ("requests_per_hour", 4),
    ],
)
def test_the_unit_comes_from_the_heading(read, heading, total):
    found = read(rates(heading, [60, 120, 0, 60]))
    assert (found.requests, found.mean_per_s) == approx((total, total / 240))


def test_a_blank_rate_is_unknown(read):
    found = read(rates("rps", [2, "", 4]))
    assert found.mean_per_s == 3
    assert found.per_s == approx([2, np.nan, 4], nan_ok=True)


@pytest.mark.parametrize(("column", "matters"), [("route,/v1,/health", True), ("latency,0.3,0.8", False)])
def test_an_unused_column_that_may_matter_must_be_mended(read, column, matters):
    text = "time,{}\n2026-03-13 10:00:00,{}\n2026-03-13 10:03:07,{}\n".format(*column.split(","))
    assert bool(read(text).refusals) == matters


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (rates("requests_per_gpu", [1, 2]), "no known unit"),
        (rates("requests", range(30)), "running total"),
        (rates("rps", [1, -2]), "line 3"),
        (rates("tokens_per_s", [5, 9, 7]), "evenly spaced"),
        (log("{time}", "time", [5]), "at least two"),
        (log("{s}", "time"), "not a date"),
        (log("{time}", "time") + "2056-03-13 10:00:00\n", "20 years"),
        (log("{time},ok", "time,prompt").replace("ok", '"ok', 1), "not one table"),
    ],
    ids=lambda _: "",
)
def test_refusals(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_totals_for_each_minute_are_not_single_requests(read):
    assert read(rates("total_requests,prompt_tokens", ["1200,9000"] * 5)).mean_per_s == approx(20)
    with pytest.raises(InputError, match="evenly spaced"):
        read(rates("calls,prompt_tokens", ["1200,9000"] * 5))


def test_fractions_of_requests_need_a_unit(read):
    with pytest.raises(InputError, match="fractions"):
        read(rates("Requests", [20.5, 21.25, 19.75]))
