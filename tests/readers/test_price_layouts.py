"""The words around a price: what is read, and what stays with the offer as unread."""

import io

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font
from pytest import approx

from gpucost._files import DATA
from gpucost.errors import InputError
from gpucost.readers.prices.sheet import read_prices

HEADER = "provider,gpu,gpus,$/GPU/hr"


def prices(offer):
    found = {"on-demand": offer.on_demand_per_gpu_hour, "spot": offer.spot_per_gpu_hour}
    found |= {each.term_months: each.per_gpu_hour for each in offer.commitments}
    return {kind: round(price, 6) for kind, price in found.items() if price}


def summary(read):
    return [(offer.provider, offer.gpu, prices(offer)) for offer in read.offers]


@pytest.mark.parametrize(
    ("remark", "kind", "is_unread"),
    [
        ("preemptible VM", "spot", False),
        ("12 month minimum", 12, False),
        ("requires a six-month contract", 6, False),
        ("no commitment", "on-demand", False),
        ("interruptible, 30 s notice", "spot", True),
        ("not for spot use", "on-demand", True),
        ("10% off with 1 year", "on-demand", True),
        ("per node", "on-demand", True),
    ],
)
@pytest.mark.parametrize(
    "form", ['{0},Notes\nTern,H100,8,2,"{1}"', "{0}\nTern,H100,8,2†\n† {1}", '{0}\n"Tern ({1})",H100,8,2']
)
def test_a_remark_a_footnote_and_a_name_are_read_alike(sheet, form, remark, kind, is_unread):
    read = sheet(form.format(HEADER, remark))
    (offer,) = read.offers
    assert prices(offer) == {kind: 2}
    assert [remark in phrase for phrase in offer.unread] == ([True] if is_unread else [])
    assert not read.warnings


def test_a_remark_on_a_row_with_several_prices_is_not_applied(sheet):
    read = sheet("gpu,gpus,price,spot,Notes\nH100,8,16*,8,\nH200,8,24,8,1 year\nB200,8,40**,,\n* 2 year term\n")
    assert [offer.on_demand_per_gpu_hour for offer in read.offers] == [2, 3, 5]
    assert [len(offer.may_be_worse) for offer in read.offers] == [1, 1, 1]


def test_columns_under_unknown_headings(sheet):
    (offer,) = sheet("Item,gpus,price,Deal,Lead time,tier,vCPUs,Contact\nH100,8,8,spot,2 weeks,gold,96,Sales\n").offers
    assert prices(offer) == {"spot": 1}
    assert [phrase.split('"')[1] for phrase in offer.unread] == ["Lead time: 2 weeks", "tier: gold"]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("\nTern - academic only,H100,8,2", "academic only"),
        ("\nTern,H100,8,2\nTern sells to universities", "universities"),
        (",Setup fee\nTern,H100,8,2,100", "Setup fee: 100"),
        (",Max GPUs (per node)\nTern,H100,8,2,8", "Max GPUs (per node): 8"),
        (",Valid until\nTern,H100,8,2,2020-01-31", "2020-01-31"),
    ],
)
def test_conditions_that_are_not_understood(sheet, rest, words):
    read = sheet(HEADER + rest)
    assert not read.warnings
    (offer,) = read.offers
    (phrase,) = offer.unread
    assert words in phrase


def test_a_minimum_in_a_remark(sheet):
    read = sheet(f"{HEADER},Notes\nTern,H100,8,2,min. 64 GPUs\nWren,H100,8,2,minimum 4 nodes\n")
    assert [offer.min_gpus for offer in read.offers] == [64, 32]


def test_only_a_row_that_may_be_on_offer_is_to_be_mended(sheet):
    rows = "A,H100,8,3,\nB,H100,8,2.1O,\nC,H100,8,1,sold out\nD,H100,8,1,reserved\nE,CPU,0,1,\nTotal,,8,6,\n"
    read = sheet(f"{HEADER},Notes\n{rows}")
    assert [(offer.file, offer.line) for offer in read.offers] == [("quotes.csv", 2)]
    live = [(skip.line, skip.gpu) for skip in read.skipped if skip.is_mendable]
    assert live == [(3, "H100 SXM"), (5, "H100 SXM")]


def test_a_workbooks_band_and_formatting(sheet):
    book = openpyxl.Workbook()
    page = book.active
    page.append([None, None, None, "EUR per GPU-hour"])
    page.append(["Seller", "GPU", "GPUs", "On-demand", "3 years"])
    for seller in ("Tern", "Wren", "Heron"):
        page.append([seller, "H200", 8, 4, 2.5])
    page.merge_cells("D1:E1")
    page["A3"].font = Font(strike=True)
    page.row_dimensions[4].hidden = True
    page["D5"].comment = Comment("first month only", "")
    book.save(data := io.BytesIO())
    read = sheet(data.getvalue(), "q.xlsx")
    assert summary(read) == [(seller, "H200", {"on-demand": 4, 36: 2.5}) for seller in ("Wren", "Heron")]
    assert [offer.unread for offer in read.offers] == [("a hidden row",), ('the comment "first month only"',)]
    assert {offer.currency for offer in read.offers} == {"EUR"}


@pytest.mark.parametrize(
    "headings",
    [
        "Quotes,,,GBP per GPU-hour,\nVendor,GPU,GPUs,On-demand,1 year",
        "Vendor,GPU,GPUs,On-demand,1 year\n-,-,-,£/GPU/hr,£/GPU/hr",
        "Vendor,GPU,GPUs,On-demand,1 year\n,,,GBP,GBP\n,,,per GPU,per GPU",
        "Vendor,GPU,GPUs,£ per GPU-hour,\n,,,On-demand,1 year",
    ],
)
def test_two_rows_of_headings(sheet, headings):
    (offer,) = sheet(f"{headings}\nTern,H100,4,3,2\n").offers
    assert (prices(offer), offer.currency, offer.unread) == ({"on-demand": 3, 12: 2}, "GBP", ())


def test_a_second_row_of_headings_that_is_not_understood(sheet):
    (offer,) = sheet(f"{HEADER}\n,,,academic only\nTern,H100,4,3\n").offers
    assert "academic only" in offer.unread[0]


@pytest.mark.parametrize(
    "text",
    [
        "Vendor,H100 $/GPU/hr,L4 $/GPU/hr\nTern,3,1\nWren,2,\n",
        "| |Tern|Wren|\n|-|-|-|\n|H100|$3|$2|\n|L4|$1||\n",
        "\x1b[1m|Vendor|H100 price|L4 price|\x1b[0m\n|-|-|-|\n|Tern|3|1|\n|Wren|2||\n",
        "GPU,Tern,Wren\nH100,$3,$2\nL4,$1,-\n",
        ",H100,,L4\nVendor,On-demand,Spot,On-demand\nTern,3,,1\nWren,2,,\n",
        "provider,price\nH100\nTern,3\nWren,2\nL4 prices\nTern,1\n",
        "## H100\n|Seller|Price|\n|-|-|\n|Tern|3|\n|Wren|2|\n## L4\n|Seller|Price|\n|-|-|\n|Tern|1|\n",
        "gpu,price\nTern\nH100,3\nL4,1\nWren\nH100,2\n",
        "# Quotes\n## Tern\n|gpu|price|\n|-|-|\n|H100|3|\n|L4|1|\n## Wren\n|gpu|price|\n|-|-|\n|H100|2|\n",
    ],
)
def test_wide_tables_and_sellers_in_headings(sheet, text):
    found = sorted((offer.provider, offer.gpu, offer.on_demand_per_gpu_hour) for offer in sheet(text).offers)
    assert found == [("Tern", "H100 SXM", 3), ("Tern", "L4", 1), ("Wren", "H100 SXM", 2)]


@pytest.mark.parametrize(
    ("first", "second", "sellers"),
    [
        ("All prices in EUR", "Page two", ["Tern", "Tern"]),
        ("Page 1 of 2", "Page 2 of 2", ["Tern", "Tern"]),
        ("Table A", "Continued", ["Tern", "Tern"]),
        ("Wren prices in EUR", "Heron prices in EUR", ["Wren", "Heron"]),
        ("Table 1: Wren", "Wren continued", ["Wren", "Wren"]),
    ],
)
def test_a_page_number_or_a_currency_is_no_seller(tmp_path, first, second, sellers):
    path = tmp_path / "Tern.csv"
    path.write_text(f"{first}\ngpu,price\nT4,1\n{second}\ngpu,price\nL4,2\n")
    assert [offer.provider for offer in read_prices(path).offers] == sellers


def test_the_latest_price_of_each_kind_counts(sheet):
    rows = "2026-09-01,Tern,H100,8,32,\n2026-03,Tern,H100,8,16,\n2026-03,Tern,H100,8,,8\n2026-03,Wren,H100,8,24,\n"
    read = sheet("Seen,provider,gpu,gpus,price,spot\n" + rows)
    assert [prices(offer) for offer in read.offers] == [{"on-demand": 4}, {"spot": 1}, {"on-demand": 3}]
    assert [(skip.line, skip.may_be_a_quote) for skip in read.skipped] == [(3, False)]


@pytest.mark.parametrize(("heading", "cell"), [("Monthly", "14.6k"), ("kEUR/month", "14,6"), ("Monthly", "$14,600")])
def test_thousands(sheet, heading, cell):
    assert prices(sheet(f"gpu;gpus;{heading}\nH100;8;{cell}\n").offers[0]) == {1: approx(14600 / 8 / 730)}


def test_a_number_with_two_readings_needs_its_mark_stated(sheet):
    with pytest.raises(InputError, match=r"line 2: .*reading\.decimal_mark"):
        sheet("gpu;$/GPU/hr\nH100;2,490\n")
    assert prices(sheet("gpu;$/GPU/hr\nH100;2,490\n", decimal_mark="comma").offers[0]) == {"on-demand": 2.49}


@pytest.mark.parametrize(
    "cell", ["2026-02-01", "01.02.2026", "1 Feb 2026", "Feb 2026", "46054", "2026-02-01T08:00:00+02:00"]
)
def test_dates(sheet, cell):
    assert str(sheet(f"gpu,price,date\nT4,1,{cell}\n").offers[0].as_of) == "2026-02-01"


def test_the_order_of_day_and_month_is_shown_by_another_date_or_stated(sheet):
    text = "gpu,price,date\nT4,1,01/02/2026\n"
    assert str(sheet(f"{text}L4,1,25/02/2026\n").offers[0].as_of) == "2026-02-01"
    assert str(sheet(text, date_order="month_first").offers[0].as_of) == "2026-01-02"


def test_what_is_stated_comes_after_a_heading_and_before_a_title(sheet):
    text = "Prices per instance-hour\ngpu,gpus,price,spot\nH100,8,2,1\n"
    assert prices(sheet(text, price_unit="gpu-hour", term="3 years").offers[0]) == {36: 2, "spot": 1}
    with pytest.raises(InputError, match=r"reading\.price_unit"):
        sheet(text, price_unit="rack")


@pytest.mark.parametrize("figure", [8 * 81920, 81920])
def test_a_catalogues_memory_for_one_gpu_or_all(sheet, figure):
    rows = "".join(f"big,{gpu},8,{{'TotalGpuMemoryInMiB': {figure}}},24,\n" for gpu in ("A100", "H200"))
    read = sheet("InstanceType,AcceleratorName,AcceleratorCount,GpuInfo,Price,SpotPrice\n" + rows)
    assert [offer.gpu for offer in read.offers] == ["A100 80GB", "H200"]


def test_the_shipped_sheets_leave_nothing_unread():
    offers = [offer for path in DATA.rglob("prices.csv") for offer in read_prices(path).offers]
    assert {offer.unread for offer in offers} == {()}


def test_full_width_letters_are_letters(sheet):
    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F) if chr(code) != ","}
    read = sheet(f"{HEADER}\nTern spot,H100,8,2\nWren,H200,8,3*\n* 1 year\n".translate(wide))
    assert summary(read) == [("Tern spot", "H100 SXM", {"spot": 2}), ("Wren", "H200", {12: 3})]


def test_a_later_price_replaces_one_whose_names_are_spelled_otherwise(sheet):
    read = sheet(f"{HEADER},region,date\nTERN.,H100,8,2,US East,2026-01-05\nTern,H100,8,3,us-east,2026-03-05\n")
    assert summary(read) == [("Tern", "H100 SXM", {"on-demand": 3})]


def test_a_gpu_in_a_heading_holds_for_its_section_alone(sheet):
    table = "|Seller|Price|\n|-|-|\n|Tern|{}|\n".format
    read = sheet(f"## 8x H100 spot\n### East\n{table(8)}### West\n{table(16)}## Others\n{table(1)}", "quotes.md")
    assert summary(read) == [("Tern", "H100 SXM", {"spot": 1}), ("Tern", "H100 SXM", {"spot": 2})]
    assert [skip.line for skip in read.skipped if skip.is_mendable] == [13]


@pytest.mark.parametrize(("heading", "cell"), [("Negotiated", "2.5"), ("Our price", "30"), ("After talks", "20")])
def test_another_price_beside_the_one_used_is_one_warning_whichever_offer_wins(sheet, heading, cell):
    read = sheet(f"provider,gpu,gpus,List price,{heading}\nTern,H100,8,24,{cell}\nWren,H100,8,22,\n")
    assert [(prices(offer), offer.unread) for offer in read.offers] == [
        ({"on-demand": 3}, ()),
        ({"on-demand": 2.75}, ()),
    ]
    (warning,) = read.warnings
    assert 'taken from "List price"' in warning
    assert f'"{cell}" under "{heading}"' in read.offers[0].may_be_better[0]


def test_a_row_with_only_the_other_price_might_have_won(sheet):
    read = sheet("provider,gpu,gpus,List price,Negotiated\nTern,H100,8,,20\nWren,H100,8,22,\n")
    assert [(skip.line, skip.is_mendable) for skip in read.skipped] == [(2, True)]


def test_a_band_stops_before_remarks(sheet):
    (offer,) = sheet("Vendor,GPU,GPUs,$ per GPU-hour,,\n,,,On-demand,1 year,Notes\nTern,H100,4,3,2,new\n").offers
    assert (prices(offer), offer.unread) == ({"on-demand": 3, 12: 2}, ('the remark "new"',))


LIMITING = [
    "from March", "available Q3", "starts in June", "March 2027", "max 16 GPUs", "only 16 left", "up to 2 nodes",
    "waitlist", "academic only", "first 3 months", "50% upfront", "setup fee 500", "they want a three year deal",
    "can be evicted without warning", "valid until 2020-01-31", "our walkaway is 2.15; 64 GPUs or more",
]  # fmt: skip
HARMLESS = [
    "our walkaway is 2.15", "target 2.10 for 3 years", "ask sales", "sales@tern.example", "quote from March",
    "good support", "liquid cooled", "valid until 2999-01-31", "no spot", "see https://tern.example/spot-max",
]  # fmt: skip


@pytest.mark.parametrize("remark", LIMITING + HARMLESS)
def test_a_remark_that_may_limit_a_quote_is_told_from_one_that_does_not(sheet, remark):
    (offer,) = sheet(f'{HEADER},Notes\nTern,H100,8,2,"{remark}"\n').offers
    assert bool(offer.may_be_worse) == (remark in LIMITING)


@pytest.mark.parametrize(
    ("text", "is_worse", "is_better"),
    [
        ("gpu,gpus,committed_1y,Notes\nH100,8,16,1-year contract goes to legal", False, False),
        ("gpu,gpus,committed_1y,Notes\nH100,8,16,3 yr contract only", True, False),
        ("gpu,gpus,price,Notes\nH100,8,24,negotiated down to 20.50", False, True),
        ("gpu,gpus,price,Available from\nH100,8,24,March", True, False),
        ("gpu,gpus,price,Walkaway price,Rating\nH100,8,24,20,15", False, False),
        ("gpu,gpus,price,private\nH100,8,24,spot from March", False, False),
        ("gpu,gpus,price\nH100,8,24\nAll quotes start in March", True, False),
        ("gpu,gpus,price\nH100,8,24\nStorage is 0.10 per GB per month", False, False),
        ("Contract renewal\ngpu,gpus,price,committed_1y\nH100,8,24,16", False, False),
        ("gpu,gpus,price\nH100,8,2.5", True, False),
        ("gpu,gpus,price\nH100,8,11680", False, True),
        ("gpu,gpus,per,price\nH100,8,gpu-hour,0.3", False, False),
        ("gpu,gpus,price\nH100,,20", False, True),
        ("gpu,gpus,price,reserved\nH100,8,24,20", False, True),
        ("gpu,gpus,price\nH100,8,24 (academic only)", True, False),
        ("gpu,gpus,price,Pricing model\nH100,8,24,Flex", True, False),
        ("gpu,gpus,price,date\nH100,8,24,2026-01-05\nH100,8,sold out,2026-06-05", True, False),
        ("gpu,gpus,price,Discount\nH100,8,24,ask", False, False),
        ("gpu,gpus,price,as_of\nH100,8,24,01/02/2026", False, False),
        ("gpu,gpus,price,as_of\nH100,8,24,01/02/2026\nH100,8,32,03/02/2026", True, False),
        ("gpu,gpus,price,kind\nH100,8,24,secure\nH100,8,16,serverless\nH100,8,8,spot", False, False),
    ],
)
def test_which_way_a_doubt_points(sheet, text, is_worse, is_better):
    offer = sheet(f"{text}\n").offers[0]
    assert (bool(offer.may_be_worse), bool(offer.may_be_better)) == (is_worse, is_better)


def test_of_two_prices_for_one_thing_the_higher_counts(sheet):
    assert prices(sheet("gpu,gpus,price,Per GPU\nH100,8,16,2.5\n").offers[0]) == {"on-demand": 2.5}


@pytest.mark.parametrize("reserved", ["Reserved", "Contract price", "1 year"])
def test_a_rows_term_is_that_of_its_reserved_price(sheet, reserved):
    header = f"provider,gpu,gpus,per,On-demand,Spot,{reserved},Term"
    (offer,) = sheet(f"{header}\nA,H100,8,gpu-hour,3.2,1.9,2.3,12 months\n").offers
    assert prices(offer) == {"on-demand": 3.2, "spot": 1.9, 12: 2.3}
    assert not offer.may_be_better and not offer.may_be_worse


def test_a_shorter_minimum_term_still_binds_the_hourly_price(sheet):
    (offer,) = sheet("provider,gpu,gpus,per,on_demand,committed_1y,min_term_months\nA,H100,8,gpu-hour,3,2,1\n").offers
    assert prices(offer) == {1: 3, 12: 2}


def test_two_prices_for_one_term_must_be_corrected(sheet):
    header = "provider,gpu,gpus,Price per GPU-hour,Monthly per node,Term"
    agreeing, differing = sheet(f"{header}\nA,H100,8,2,11680,12\nB,H100,8,3,11680,12\n").offers
    assert prices(agreeing) == {12: 2}
    assert not agreeing.may_be_better
    assert "its own row" in differing.may_be_better[0]


def test_a_term_stays_with_a_reserved_price_that_is_not_given_yet(sheet):
    (offer,) = sheet("provider,gpu,gpus,per,On-demand,Reserved,Reserved term\nA,H100,8,gpu-hour,3,ask,1 year\n").offers
    assert prices(offer) == {"on-demand": 3}


@pytest.mark.parametrize(
    ("heading", "other", "months", "is_unclear"),
    [("Term", 1, 3, True), ("Term", 12, 3, False), ("min_term_months", 1, 3, False), ("Term (yrs)", 1, 36, False)],
)
def test_a_term_of_3_needs_a_unit(sheet, heading, other, months, is_unclear):
    offer, _ = sheet(f"{HEADER},{heading}\nA,H100,8,2,3\nB,H100,8,2.5,{other}\n").offers
    assert prices(offer) == {months: 2}
    assert bool(offer.may_be_worse) == is_unclear


@pytest.mark.parametrize(
    ("gpu", "count", "node", "least"), [("H100", 64, 8, 64), ("A100", 16, 8, 16), ("GB200", 72, 72, None)]
)
def test_a_count_that_no_machine_has_is_the_whole_order(sheet, gpu, count, node, least):
    (offer,) = sheet(f"provider,gpu,GPU count,price per hour\nA,{gpu},{count},{3 * count}\n").offers
    assert (offer.gpus, offer.min_gpus, offer.on_demand_per_gpu_hour) == (node, least, 3)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("GPU,Qty,$/GPU/hr\n8xH100,32,2", "may_be_worse"),
        ("GPU,Qty,Monthly cost\n8xH100,2,24528", "may_be_better"),
        ("GPU,Qty,Price per node/hr\nHGX H100,4,18", "may_be_better"),
        ("GPU,$/node/hr\nHGX H100,8", "may_be_better"),
        ("GPU,Volume,$/GPU/hr\nH100,256+,2", "may_be_worse"),
        ("GPU,Cluster size,$/GPU/hr\nH100,256,2", "may_be_worse"),
        ("GPU,Go-live,$/GPU/hr\nH100,2099-09-01,2", "may_be_worse"),
        ("GPU,Quoted $/GPU/hr,Discount\nH100,2.4,25%", "may_be_better"),
        ("Vendor,Term,GPU,$/GPU/hr\nTern,24 months,H200,2.3\n,,H100,1.9", "may_be_worse"),
    ],
)
def test_a_column_that_may_change_a_quote_is_not_passed_over(sheet, text, doubt):
    assert getattr(sheet(text).offers[-1], doubt)


@pytest.mark.parametrize(
    ("heading", "cell"), [("Term length", 36), ("Duration", 36), ("Duration (months)", 36), ("Commit (yrs)", 3)]
)
def test_other_headings_for_a_term(sheet, heading, cell):
    contract, hourly = sheet(f"{HEADER},{heading}\nA,H100,8,2,{cell}\nB,H100,8,3,0\n").offers
    assert (prices(contract), prices(hourly)) == ({36: 2}, {"on-demand": 3})


@pytest.mark.parametrize(("down", "share"), [("50%", 0.5), ("$50000", 0)])
def test_other_headings_for_a_minimum_and_a_prepayment(sheet, down, share):
    (offer,) = sheet(f"{HEADER},Term,Min commit (GPUs),Down payment\nA,H100,8,2,12,64,{down}\n").offers
    assert (offer.min_gpus, offer.prepaid_fraction or 0) == (64, share)
    assert bool(offer.unread) == (not share)


@pytest.mark.parametrize("nothing", ["0", "0.0", "none", "-"])
def test_a_seller_without_a_down_payment_does_not_hide_anothers(sheet, nothing):
    first, second = sheet(f"{HEADER},Term,Down payment\nA,H100,8,2,12,100%\nB,H100,8,2.1,12,{nothing}\n").offers
    assert (first.prepaid_fraction, second.prepaid_fraction or 0) == (1, 0)


@pytest.mark.parametrize(("length", "no_length"), [("14", ""), ("14.0", ""), ("14", "-")])
@pytest.mark.parametrize(("heading", "hours"), [("Duration (days)", 14 * 24), ("Length (weeks)", 14 * 168)])
def test_a_duration_in_days_or_weeks_is_a_contract(sheet, heading, hours, length, no_length):
    offer, hourly = sheet(f"{HEADER},{heading}\nA,H100,8,2,{length}\nB,H100,8,3,{no_length}\n").offers
    assert hourly.on_demand_per_gpu_hour
    assert offer.on_demand_per_gpu_hour is None
    assert offer.commitments[0].term_months == pytest.approx(hours / 730)


@pytest.mark.parametrize("no_link", ["-", "None", "PCIe"])
def test_a_card_without_nvlink_does_not_hide_the_network_between_nodes(sheet, no_link):
    rows = f"A,H100,8,2,NVLink,25G Ethernet\nB,L40S,8,1,{no_link},10G Ethernet\n"
    offers = sheet(f"{HEADER},Interconnect,Network\n{rows}").offers
    assert [offer.fabric for offer in offers] == ["25G Ethernet", "10G Ethernet"]


@pytest.mark.parametrize("heading", ["Network", "Network bandwidth"])
def test_nvlink_does_not_hide_the_network_between_nodes(sheet, heading):
    (offer,) = sheet(f"{HEADER},Interconnect,{heading}\nA,H100,8,2,NVLink,25G Ethernet\n").offers
    assert offer.fabric == "25G Ethernet"


@pytest.mark.parametrize(
    ("headings", "cells", "fabric"),
    [
        ("Management network,Compute network", "10 GbE,InfiniBand", "InfiniBand"),
        ("Interconnect,Network", "3.2 Tbps,25 GbE", "3.2 Tbps"),
        ("Network,Cluster network", "25 GbE,InfiniBand", "InfiniBand"),
        ("Interconnect,Inter-node network", "Ethernet,100 Gbps", "Ethernet"),
        ("Interconnect,Network", "NVLink + 400G Ethernet,10 GbE", "NVLink + 400G Ethernet"),
        ("fabric,Compute network", "RoCE,100GbE", "RoCE"),
        ("Network,Compute network speed", "RoCE,100GbE", "RoCE"),
        ("Storage network", "25 GbE", ""),
        ("Network fees", "None", ""),
    ],
)
def test_another_network_is_not_the_one_between_nodes(sheet, headings, cells, fabric):
    (offer,) = sheet(f"{HEADER},{headings}\nA,H100,8,2,{cells}\n").offers
    assert offer.fabric == fabric


@pytest.mark.parametrize(
    "text",
    [
        "GPU,$/GPU/hr,Boot volume\nH100,2,512 GB",
        "Vendor,Term,GPU,$/GPU/hr\n,,H200,2.3\n,,H100,1.9",
        "Vendor,Term,GPU,$/GPU/hr\nTern,,H200,2.3\n,,H100,1.9",
        "GPU,Quoted $/GPU/hr,Discount\nH100,2.4,0%",
        "GPU,$/GPU/hr,Laufzeit (Monate)\nH100,2.4,3",
    ],
)
def test_a_sheet_with_nothing_unclear_raises_no_doubt(sheet, text):
    offer = sheet(text).offers[-1]
    assert not offer.may_be_worse and not offer.may_be_better


@pytest.mark.parametrize(
    ("columns", "cells", "node", "least"), [("gpus,min_gpus", "256,8", 8, 8), ("GPUs per node", "16", 16, None)]
)
def test_what_a_row_states_outranks_a_large_count(sheet, columns, cells, node, least):
    (offer,) = sheet(f"gpu,price per gpu-hour,{columns}\nA100,2,{cells}\n").offers
    assert (offer.gpus, offer.min_gpus, offer.may_be_worse) == (node, least, ())


def test_a_whole_order_above_the_rows_maximum_must_be_corrected(sheet):
    found = sheet("provider,gpu,gpus,price per gpu-hour,max_gpus\nA,H100,256,2.5,64\nB,H100,8,3,\n")
    assert [offer.provider for offer in found.offers] == ["B"]
    assert "more than max_gpus" in found.skipped[0].reason
