import io
import re
import subprocess

import pytest
from helpers import BIN, HEADER, write
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import expect

from gpucost import calc, load
from gpucost._files import ROOT
from gpucost._html import prose, table
from gpucost.report import chart

pytestmark = pytest.mark.xdist_group("book")

PAGES = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
CLIPPED = """() => {
    const frame = document.documentElement.getBoundingClientRect();
    return [...document.querySelectorAll("text")].filter(text => {
        const box = text.getBoundingClientRect();
        return box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < -1 || box.bottom > frame.bottom + 1;
    }).map(text => text.textContent);
}"""
CUT = "all => all.filter(part => part.scrollWidth > part.parentElement.clientWidth + 1).map(part => part.textContent)"
SMALLEST_TEXT = """all => Math.min(...all.filter(text => text.getBoundingClientRect().width).map(text => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""
LEFT_EDGES = """(element, words) => words.map(word => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const range = new Range(), start = walker.currentNode.data.indexOf(word);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + word.length);
    return range.getBoundingClientRect().left;
})"""


@pytest.mark.parametrize("name", PAGES)
def test_page_reads_cleanly_on_a_phone(site, page, name):
    assert page.goto(f"{site}/{name}.html", wait_until="load").ok
    assert not re.search(r"\bnan\b|Traceback|\\frac|\\text|\$\$", page.locator("article").first.inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not page.faults
    page.eval_on_selector_all("article details", "all => all.forEach(fold => fold.open = true)")
    assert page.eval_on_selector_all("math[display=block], .cell_output pre", CUT) == []
    assert page.eval_on_selector_all("article svg[role=img] text", SMALLEST_TEXT) >= 11
    pictures = page.eval_on_selector_all("article img", "all => all.map(i => [i.src, i.currentSrc, i.width, i.alt])")
    for wide, narrow, width, alt in pictures:
        assert len(alt.split()) >= 5, wide
        page.goto(wide)
        assert page.evaluate(CLIPPED) == [], alt
        page.goto(narrow)
        page.evaluate("width => document.documentElement.style.width = `${width}px`", width)
        assert page.eval_on_selector_all("text", SMALLEST_TEXT) >= 11, alt
        assert page.evaluate(CLIPPED) == [], alt


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("name", ["notebooks/decision", "book/workshop-formulas", "book/workshop-quiz"])
def test_prints_on_one_sheet(site, page, name, paper):
    page.goto(f"{site}/{name}.html")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_the_memo_links_to_the_workbook(site, page, default_book):
    page.goto(f"{site}/notebooks/decision.html")
    address = page.get_by_role("link", name="decision.xlsx").evaluate("link => link.href")
    assert page.request.get(address).body() == (default_book / "decision.xlsx").read_bytes()


def test_a_downloaded_notebook_runs(site, page, tmp_path):
    page.goto(f"{site}/notebooks/decision.html")
    address = page.locator("a.btn-download-source-button").evaluate("link => link.href")
    (tmp_path / "in.ipynb").write_bytes(page.request.get(address).body())
    command = [BIN / "papermill", "in.ipynb", "out.ipynb", "-p", "horizon_months", "17"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "17 months" in (tmp_path / "out.ipynb").read_text()


def test_a_long_memo_prints_on_one_sheet_too(site, page, tmp_path):
    rows = [
        f"{name} Public Cloud Services (Frankfurt am Main),H100,8,gpu-hour,{price},1.5,{price - 1.2},"
        for name, price in (("Alder", 3.4), ("Birch", 3.45), ("Cedar", 4))
    ]
    sheet = write(tmp_path / "p.csv", HEADER + "TCP\n".join(rows) + "\n")
    limits = "requirements: {no_purchase: true, no_interruptions: true, longest_term_months: 24}"
    team = "team: the Applied Foundation Models group of the Institute for Medical Informatics"
    work = "job: {deadline_hours: 10}\ndemand: {baseline_gpus: 24, peak_gpus: 96, peak_fraction: 20%}"
    scenario = write(tmp_path / "s.yml", f"{team}\n{limits}\nmoney: {{horizon_months: 60}}\n{work}\n")
    memo = calc("decision", load(scenario, sheet))._repr_html_()
    page.goto(f"{site}/notebooks/decision.html")
    page.locator(".gpucost:has(> .gpucost-memo)").evaluate("(shown, memo) => shown.outerHTML = memo", memo)
    expect(page.locator(".gpucost-memo")).to_contain_text("Applied Foundation Models")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_a_chart_is_dark_on_a_dark_screen_and_white_on_paper(site, page):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{site}/notebooks/utilization.html")
    picture = page.locator("article img").first

    def lightness_of_corner():
        return Image.open(io.BytesIO(picture.screenshot())).convert("L").getpixel((2, 2))

    assert lightness_of_corner() < 40
    page.emulate_media(media="print")
    assert lightness_of_corner() == 255


def test_the_contents_close_after_a_tap(site, page):
    page.goto(f"{site}/notebooks/spot.html")
    page.locator(".secondary-toggle").click()
    page.locator("dialog[open]").get_by_role("link", name="Sources").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Sources")).to_be_in_viewport()


@pytest.mark.parametrize("name", ["ענן גדול", "سحابة الخليج"])
def test_a_right_to_left_name_leaves_the_numbers_in_order(page, name):
    sentence = f"Rent from {name} 64 × 8 GPUs"
    figure = Figure()
    figure.subplots().set_title(sentence)
    words = prose(sentence)
    assert words.text == sentence
    for markup, selector in [
        (words.markup, "p"),
        (table(["Offer"], [[sentence]]).markup, "td"),
        (chart(figure, "An empty chart").svg, "text:has-text('Rent')"),
    ]:
        page.set_content(markup)
        places = page.eval_on_selector(selector, LEFT_EDGES, [name, "64", "8"])
        assert places == sorted(places)


def test_a_term_leads_to_its_definition(site, page):
    page.goto(f"{site}/notebooks/spot.html")
    assert page.locator(".gpucost-answer a.gpucost-term").count()
    assert not page.locator(":is(h1, h2, h3, pre, code, a) a.gpucost-term").count()
    page.locator("a.gpucost-term[href$='#term-checkpoint']").click()  # fails if there are two
    expect(page.locator("dt:target")).to_have_text("Checkpoint")


def test_search_excerpts_keep_their_spaces(site, page):
    page.goto(f"{site}/search.html?q=horizon")
    address = f"{site}/notebooks/decision.html"
    text = page.evaluate("async address => Search.htmlToText(await (await fetch(address)).text())", address)
    assert re.search(r"money\.horizon_months\s+Horizon|Horizon\s+36 months\s+default", text)
