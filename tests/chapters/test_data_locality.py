from helpers import FLAT, PLAIN, run_notebook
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
# A TB takes 1 / 10.8 days to copy, and a day's work is worth 32 x 4 x 24. That is spread over 36 months.
DELAY_A_TB = 32 * 4 * 24 / 10.8 / 36


def test_each_strategy_by_hand(team_of):
    # Mirror: 100 TB at 0.023 a GB and 10 TB at 0.08. Cache: the 10 TB alone, whose 2.16 TB of misses fit the link.
    # Stream: twice the 10.8 TB a day that a gigabit carries, so 32 GPUs at 4.00 are held for a second 730 h.
    result = calc("data_locality", team_of(ROW, FLAT, PLAIN, DATA))
    feeds = {feed["strategy"]: feed for feed in result["feeds"] if feed["link"] == "internet"}
    costs = {strategy: feed["cost_per_month"] for strategy, feed in feeds.items()}
    assert costs == approx({"mirror": 3100, "cache": 800, "stream": 93_440})
    assert (feeds["stream"]["link_load"], feeds["mirror"]["first_copy_days"]) == approx((2, 100 / 10.8))
    assert result["best"] == feeds["cache"]
    assert all(figure in result.answer for figure in ("$800", "$3,100", "111 TB"))


def test_an_edit_of_the_reading_reaches_the_verdict(team_of):
    # The cache would miss 21.6 TB a day, twice what the link carries, so the mirror wins.
    edit = ("read = data.read_tb_per_day", "read = 216")
    page, result = run_notebook("data_locality", team_of(ROW, FLAT, PLAIN, DATA), edit)
    assert (result["best"]["strategy"], result["best"]["cost_per_month"]) == ("mirror", approx(3100))
    assert {row["direction"] for row in result["reversals"]} == {"less"}
    assert "94,200" in page  # the cache: its 800, and a second month's rent


def test_where_the_cache_stops_winning(team_of):
    # A gigabit carries 10.8 TB a day, and a month's rent is 93,440. Streaming wins until its waits cost the cache's
    # 800 and the delay of its 10 TB. The mirror wins once the waits for the cache's misses, a tenth of the reading,
    # cost the 2,300 between them and the delay of 90 TB more.
    reversals = calc("data_locality", team_of(ROW, FLAT, PLAIN, DATA)).tables["reversals"]
    advice = ["stream everything over the internet", "mirror the whole dataset over the internet"]
    assert list(reversals["advice"]) == advice
    expected = [10.8 * (1 + (800 + 10 * DELAY_A_TB) / 93_440), 108 * (1 + (2300 + 90 * DELAY_A_TB) / 93_440)]
    assert list(reversals["read_tb_per_day"]) == approx(expected, rel=1e-5)


def test_a_reversal_that_needs_the_other_link_says_so(team_of):
    # A link of 108 TB a day costs 500, which is less than the cache's 800. With 150 TB read, the misses are 15 TB, too
    # many for the gigabit's 10.8, so the cache needs that link too. So does the mirror, whose first copy it makes
    # ten times as quick: that is worth 90 x 7.90 = 711 a month.
    link = {"locality.dedicated_gbps": 10, "locality.dedicated_per_month": 500, "locality.read_tb_per_day": 150}
    reversals = calc("data_locality", team_of(ROW, FLAT, PLAIN, DATA, link)).tables["reversals"]
    assert dict(zip(reversals["advice"], reversals["read_tb_per_day"], strict=True)) == approx(
        {
            "stream everything over a dedicated link": 108 * (1 + (800 + DELAY_A_TB) / 93_440),
            "stream everything over the internet": 10.8 * (1 + 500 / 93_440),
            "mirror the whole dataset over a dedicated link": 1080 * (1 + (2300 + 9 * DELAY_A_TB) / 93_440),
        },
        rel=1e-5,
    )


def test_a_slow_first_copy_counts_in_the_chapter_as_in_the_memo(team_of):
    # 1,080 TB take 100 days by the gigabit, and 10 by a link that costs 2,000 a month. The 90 days of work are worth
    # 276,480, against 24,000 for a year of the link.
    big = dict(data_on_site=True, dataset_tb=1080, hot_fraction=0, hit_fraction=0, read_tb_per_day=500)
    link = {"locality.dedicated_gbps": 10, "locality.dedicated_per_month": 2000, "money.horizon_months": 12}
    team = team_of(ROW, FLAT, PLAIN, DATA, {f"locality.{key}": value for key, value in big.items()}, link)
    best = calc("data_locality", team)["best"]
    assert (best["strategy"], best["link"]) == ("mirror", "dedicated")
    assert (best["cost_per_month"], best["delay_per_month"]) == approx((1080 * 23 + 2000, 10 * 3072 / 12))
    memo = calc("decision", team)
    assert memo["present_cost"]["mean"] == approx(12 * (93_440 + 1080 * 23 + 2000) + 10 * 3072)
    assert "dedicated link" in memo.answer


def test_the_memo_names_streaming_where_it_counts_on_it(team_of):
    little = {
        "locality.data_on_site": True,
        "locality.read_tb_per_day": 1,
        "locality.inbound_per_gb": 0.01,
        "money.horizon_months": 12,
    }
    memo = calc("decision", team_of(ROW, FLAT, PLAIN, DATA, little))
    assert memo["present_cost"]["mean"] == approx(12 * 93_440 + 365 * 10)
    assert "stream everything" in memo.answer
