"""Each calculator, running in Pyodide, against the same explorer running here."""

import json

import pytest
from playwright.sync_api import expect

from gpucost import calc, report
from gpucost._files import ROOT, chapters
from gpucost.publish import runtime
from gpucost.scenario import load

pytestmark = pytest.mark.xdist_group("book")

NAMES = [name for name in chapters() if (ROOT / f"gpucost/explorers/{name}.py").exists()]
QUESTION = """form => ({
    name: form.dataset.calculator, currency: form.dataset.currency, width: 350,
    values: Object.fromEntries(new FormData(form)),
})"""
ASK = """question => new Promise(resolve => {
    worker.onmessage = event => resolve(event.data);
    worker.postMessage(question);
})"""


@pytest.fixture
def live(site, page):
    if reason := runtime.fetch():
        pytest.skip(reason)

    def start(name, fragment=""):
        page.goto(f"{site}/notebooks/{name}.html{fragment}")
        form = page.locator("form[data-calculator]")
        if not fragment:
            form.scroll_into_view_if_needed()
        expect(form).to_have_attribute("data-state", "ready", timeout=120_000)
        return form

    yield start
    assert not page.faults


@pytest.fixture(scope="module")
def ask_pyodide(browser, site):
    """The calculators' own worker, started once, since that takes far longer than all its answers."""
    if reason := runtime.fetch():
        pytest.skip(reason)
    tab = browser.new_page()
    tab.goto(f"{site}/book/glossary.html")
    address = f"{site}/_static/calculator-worker.js"
    tab.evaluate("address => { window.worker = new Worker(address, { type: 'module' }) }", address)
    yield lambda question: tab.evaluate(ASK, json.dumps(question))
    tab.close()


@pytest.mark.parametrize("name", NAMES)
def test_a_calculator_gives_the_packages_number(default_book, page, ask_pyodide, without_flips, name):
    """Each chapter's form goes to the worker. The tests below follow the script that carries it there."""
    page.goto((default_book / f"html/notebooks/{name}.html").as_uri())  # as a file, it starts no worker of its own
    form = page.locator("form[data-calculator]")
    question = form.evaluate(QUESTION)
    view = report.explorer(calc(name, load()))
    shown = view.start()
    opening = reply = ask_pyodide(question)
    assert opening["sentence"] == view.explorer.answer(shown, "USD").sentence
    for field in reversed(view.explorer.fields):  # a peak is raised before the demand below it
        typed = round(0.6 * field.high)
        shown[field.name] = typed + 1 if typed == shown[field.name] else typed  # it must change
        key = form.get_by_label(field.title("USD"), exact=True).get_attribute("name")
        question["values"][key] = str(shown[field.name])
        reply = ask_pyodide(question)
        assert reply["sentence"] == view.explorer.answer(shown, "USD").sentence
    assert reply["chart"] != opening["chart"]


def test_keyboard_bad_input_links_and_commas(live, page):
    form, requests = live("utilization"), []
    page.context.on("request", lambda request: requests.append(request.url))
    form.locator("input").first.focus()
    for typed in ("1.85", "45", "2.1", "185"):
        page.keyboard.press("Control+a")
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    expect(form).to_have_attribute("data-state", "invalid")
    expect(form.locator("output")).to_have_text("“Offer B, useful fraction” must be at most 100.")
    expect(form.locator("[aria-invalid=true]")).to_have_attribute("name", "useful_b")
    form.locator("[name=useful_b]").fill("85")
    form.get_by_role("button", name="Copy a link").click()
    assert all(url.endswith("icon.svg") for url in requests)  # Chromium asks again whenever the address changes
    fragment = page.url[page.url.index("#") :]
    page.goto("about:blank")
    form = live("utilization", fragment)
    expect(form.locator("output")).to_contain_text("$4.11 on A and $2.47 on B")
    expect(form.locator(".gpucost-case")).to_contain_text("the numbers in the link")
    form.get_by_role("button", name="Reset").click()
    expect(form.locator("output")).not_to_contain_text("$4.11")
    expect(form.locator(".gpucost-case")).to_contain_text("the chapter's own figures")

    form.locator("[name=useful_a]").fill("50")
    for keys, words in (("3,99", "$7.98 on A"), ("1,000", "$2,000 on A"), ("35", "$70.00 on A")):
        form.locator("[name=price_a]").press("Control+a")
        page.keyboard.type(keys)
        expect(form.locator("output")).to_contain_text(words)


def test_nothing_heavy_loads_before_the_calculator_is_reached(site, page):
    page.goto(f"{site}/notebooks/spot.html", wait_until="networkidle")
    assert not page.workers
    expect(page.locator("form[data-calculator]")).to_have_attribute("data-state", "static")


def test_from_a_file_the_page_says_how_to_turn_it_on(default_book, page):
    page.goto((default_book / "html/notebooks/spot.html").as_uri() + "#calculator=spot&work=1")
    form = page.locator("form[data-calculator]")
    expect(form).to_contain_text("gpucost serve")
    expect(form.locator("output")).not_to_contain_text("Spot averages")
    expect(form.locator("[name=work]")).to_have_value("1")
    page.goto((default_book / "html/notebooks/spot.html").as_uri())
    expect(form.locator("output")).to_contain_text("Spot averages")
    assert not page.faults


def test_without_the_runtime_a_calculator_says_what_to_install(site, page):
    page.route("**/_static/runtime/**", lambda route: route.fulfill(status=404))
    page.goto(f"{site}/notebooks/utilization.html{LINK}")
    form = page.locator("form[data-calculator]")
    expect(form).to_contain_text("Install npm", timeout=30_000)
    expect(form.locator("output")).to_be_empty()
    assert not page.faults


LINK = "#calculator=utilization&price_a=$1,85&useful_a=45%25&price_b=2.10&useful_b=85"


def test_a_link_shows_no_answer_until_it_has_its_own(site, page):
    if reason := runtime.fetch():
        pytest.skip(reason)
    held = []
    page.route("**/archives.json", lambda route: held.append(route))
    with page.expect_request("**/archives.json"):
        page.goto(f"{site}/notebooks/utilization.html{LINK}")
    form = page.locator("form[data-calculator]")
    expect(form).to_have_attribute("data-state", "loading")
    expect(form.locator("output")).to_be_empty()
    expect(form.locator("svg")).to_have_count(0)
    held[0].continue_()
    expect(form.locator("output")).to_contain_text("$4.11 on A and $2.47 on B", timeout=120_000)


@pytest.mark.parametrize(
    ("file", "status"),
    [("pyodide.asm.wasm", None), ("pyodide.asm.wasm", 404), ("python_stdlib.zip", 404), ("pyodide.mjs", None)],
)
def test_a_failed_download_is_reported(site, page, file, status):
    if reason := runtime.fetch():
        pytest.skip(reason)
    page.route(f"**/{file}", lambda route: route.fulfill(status=status) if status else route.abort())
    page.goto(f"{site}/notebooks/utilization.html{LINK}")
    form = page.locator("form[data-calculator]")
    expect(form).to_have_attribute("data-state", "failed", timeout=40_000)
    expect(form).to_contain_text("could not be downloaded")
    expect(form).not_to_contain_text("is cheaper")


def test_a_released_link_says_so_and_a_price_is_then_read_rightly_or_refused(live, site, page):
    page.goto(f"{site}/notebooks/on_prem.html#calculator=on_prem&capital=900000&years=4&gpus=32&rent=3&used=70")
    form = page.locator("form[data-calculator]")
    expect(form).to_have_attribute("data-state", "invalid", timeout=120_000)
    expect(form.locator("output")).to_contain_text("cannot be restored")
    expect(form.locator("svg")).to_have_count(0)
    form.get_by_role("button", name="Reset").click()
    expect(form).to_have_attribute("data-state", "ready")

    output = form.locator("output")
    opening = output.inner_text()
    picture = form.locator(".gpucost-picture").inner_html()
    form.locator("[name=server_price]").fill("300k")
    expect(output).not_to_have_text(opening)
    assert form.locator(".gpucost-picture").inner_html() != picture
    answer = output.inner_text()
    for typed, said in (("300.000", "two ways"), ("300000", answer), ("€300k", "in USD"), ("$0.3M", answer)):
        form.locator("[name=server_price]").fill(typed)
        expect(output).to_contain_text(said)


@pytest.mark.parametrize("end", ["", "&usef", "&useful_b="])
def test_a_link_that_lost_a_value_gives_no_answer(live, site, page, end):
    page.goto(f"{site}/notebooks/utilization.html{LINK.partition('&useful_b')[0]}{end}")
    form = page.locator("form[data-calculator]")
    expect(form.locator("output")).to_contain_text("has lost")
    expect(form.locator("[name=useful_b]")).to_have_value("")
    if not end:
        expect(form).to_have_attribute("data-state", "invalid", timeout=120_000)
        form.locator("[name=useful_b]").fill("85")
        expect(form.locator("output")).to_contain_text("$4.11 on A and $2.47 on B")
