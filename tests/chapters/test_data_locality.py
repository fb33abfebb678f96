import re

from helpers import FLAT, PLAIN, page_of
from pytest import approx

from gpucost import calc

ROW = "AWS,H100,8,gpu-hour,4,,,\n"
DATA = {
    "demand.baseline_gpus": 32,
    "locality": {
        "dataset_tb": 100,
        "hot_fraction": 0.1,
        "hit_fraction": 0.9,
        "read_tb_per_day": 21.6,
        "new_tb_per_day": 0,
        "returned_tb_per_day": 0,
        "reads_per_1000": 0,
        "writes_per_1000": 0,
        "internet_gbps": 1,
        "usable_fraction": 1,
        "dedicated_per_month": 1e6,
    },
}


def test_the_notebook_reaches_each_strategys_cost(team_of):
    # Mirror: 100 TB at 0.023 a GB and 10 TB at 0.08. Cache: the 10 TB alone.
    # Stream: twice what a gigabit carries, so 32 GPUs at 4.00 are held for a second 730 h.
    page = page_of("data_locality", team_of(ROW, FLAT, PLAIN, DATA))
    (totals,) = re.findall(r"<strong>A month</strong>(.*?)</tr>", page)
    assert re.findall(r"</span>([\d,]+)", totals) == ["3,100", "800", "93,400"]


def test_where_the_cache_stops_winning(team_of):
    # A gigabit carries 10.8 TB a day, and a month's rent is 93,440. Streaming wins until its waits cost the cache's
    # 800. The mirror wins once the waits for the cache's misses, a tenth of the reading, cost the 2,300 between them.
    reversals = calc("data_locality", team_of(ROW, FLAT, PLAIN, DATA)).tables["reversals"]
    assert list(reversals["advice"]) == ["stream everything", "mirror the whole dataset"]
    expected = [10.8 * (1 + 800 / 93_440), 108 * (1 + 2300 / 93_440)]
    assert list(reversals["read_tb_per_day"]) == approx(expected, rel=1e-5)
