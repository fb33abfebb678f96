"""Names that users' programs and files rely on. `promised.txt` may gain lines, and never loses one.

To add the names that are new today, run `python tests/test_promises.py`, and read the difference before you commit it.
"""

import inspect
import tempfile
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest
from helpers import PUBLIC_PACKAGES, code_cells, write

import gpucost
from gpucost import cli
from gpucost._files import DATA, chapters
from gpucost.publish.build import inputs_json
from gpucost.publish.reference import public_formulas
from gpucost.report.inspection import Inspection
from gpucost.scenario.fields import Settings
from gpucost.scenario.schema import keys, sections

PROMISED = Path(__file__).with_name("promised.txt")
PUBLIC_MEMBERS = {
    gpucost.Scenario: ["replace", "from_usd"],
    gpucost.Result: [name for name in vars(gpucost.Result) if not name.startswith("_")],
    Inspection: [name for name in vars(Inspection) if not name.startswith("_")],
}

# A file of each kind that `inspect` reads.
FILES = {
    "prices.csv": "provider,gpu,gpus,on_demand,spot,committed_1y\nNorth,H100,8,24,9,16\nSouth,H100,8,ask,,\n",
    "activity.csv": "timestamp, utilization.gpu [%]\n"
    + "".join(f"2026/03/13 01:{minute:02}:00.000, {90 if minute % 5 else 0} %\n" for minute in range(60)),
    "demand.csv": "hour,gpus,queued\n0,8,0\n1,16,4\n2,8,0\n",
    "nccl.log": "# nThread 1 nGpus 1\n# Rank 0 Pid 1 on a device 0\n# Rank 1 Pid 2 on b device 0\n"
    "# size count type redop root time algbw busbw #wrong\n"
    " 1073741824 268435456 float sum -1 10737 100.00 100.00 0 10737 100.00 100.00 0\n",
    "spot.json": f'{{"metadata": {{"gap_seconds": 3600}}, "data": {([1] * 20 + [0]) * 100}}}',
    "requests.csv": "minute,requests_per_s\n0,1.5\n1,20\n2,0\n3,4\n",
}

# With the default team and the examples, these fill each part of the results that may be null or empty.
OTHER_TEAMS = [
    "prices: prices.csv\nactivity: {file: activity.csv}\nspot: {file: spot.json}\n",
    """
    prices: prices.csv
    holdings:
      - {kind: committed, provider: North, gpu: H100, gpus: 8, months_left: 4, price_per_gpu_hour: 2.4}
      - {kind: owned, gpu: A100 80GB, gpus: 8, months_left: 6, cost_per_month: 1500}
    credits: [{provider: North, amount: 20000, months_left: 3}]
    plans: {proposal: [{action: commit, provider: North, gpu: H100, gpus: 16, term_months: 12}]}
    demand: {baseline_gpus: 24, level: 1, growth_per_year: 0, speeds: {A100 80GB: 0.5}}
    money: {horizon_months: 12, futures: 100}
    """,
]

# For each column of a price sheet, a value that changes the plain offer.
PLAIN_OFFER = {"gpu": "H100", "gpus": "8", "committed_1y": "16"}
SHEET_COLUMNS = {
    "provider": "North",
    "instance": "large",
    "region": "west",
    "gpu": "B200",
    "gpus": "4",
    "per": "gpu-hour",
    "currency": "EUR",
    "price": "24",
    "on_demand": "24",
    "spot": "9",
    "committed_1y": "18",
    "committed_3y": "12",
    "min_term_months": "24",
    "prepaid": "25%",
    "fabric": "EFA",
    "as_of": "2026-03-31",
    "discount": "10%",
    "min_gpus": "16",
    "max_gpus": "64",
    "start_month": "3",
}


def paths(data, prefix=""):
    """The dotted path of each key in some JSON, with [] for the items of a list."""
    if isinstance(data, dict):
        for key, inner in data.items():
            path = f"{prefix}.{key}" if prefix else key
            yield path
            yield from paths(inner, path)
    elif isinstance(data, list):
        for item in data:
            yield from paths(item, f"{prefix}[]")


def write_files(folder):
    return [write(folder / name, text) for name, text in FILES.items()]


def teams_in(folder):
    write_files(folder)
    examples = [DATA / "starter/scenario.yml", *sorted(DATA.glob("examples/*/scenario.yml"))]
    others = [write(folder / f"team-{place}.yml", text) for place, text in enumerate(OTHER_TEAMS)]
    return [gpucost.load(path) for path in [None, *others, *examples]]


def chapter_names(chapter, team):
    yield from (f"parameter {chapter} {line.split()[0]}" for line in code_cells(chapter)[0].splitlines())
    result = gpucost.calc(chapter, team)
    yield from (f"result {chapter} {path}" for path in paths(result.to_dict()))
    for name, table in result.tables.items():
        yield f"table {chapter} {name}"
        yield from (f"table {chapter} {name} {column}" for column in table.columns)


def item_keys(annotation):
    """The keys of the items in a scenario's list or map."""
    yield from getattr(annotation, "model_fields", ())
    for part in get_args(annotation):
        yield from item_keys(part)


def scenario_names():
    for key in keys().values():
        yield f"key {key.name}"
        section, _, name = key.name.rpartition(".")
        field = sections().get(section, Settings).model_fields[name]
        yield from (f"key {key.name}.*.{inner}" for inner in item_keys(field.annotation))
    results = inputs_json(gpucost.load(DATA / "starter/scenario.yml"))
    results["inputs"] = {"*": results["inputs"]["seed"]}
    yield from (f"results.json {path}" for path in paths(results))


def command_names():
    for name, command in cli.gpucost.commands.items():
        yield from (f"command {name} {word}" for option in command.params for word in option.opts)


def python_names():
    for module, functions in public_formulas():
        for function in functions:
            arguments = inspect.signature(function).parameters
            yield from (f"formula {module.__name__}.{function.__name__} {name}" for name in arguments)
    for package in map(import_module, PUBLIC_PACKAGES):
        for name in getattr(package, "__all__", ()):
            yield from with_arguments(f"{package.__name__}.{name}", getattr(package, name))
    for kind, members in PUBLIC_MEMBERS.items():
        for name in members:
            yield from with_arguments(f"{kind.__name__}.{name}", getattr(kind, name))


def with_arguments(name, item):
    """A name, then each of its arguments, and the place of each that may be given by position."""
    yield f"python {name}"
    if inspect.isfunction(inspect.unwrap(item)):
        arguments = [argument for argument in inspect.signature(item).parameters.values() if argument.name != "self"]
        for place, argument in enumerate(arguments, 1):
            yield f"python {name} {argument.name}"
            if argument.kind is not argument.KEYWORD_ONLY:
                yield f"python {name} {argument.name} at {place}"


def file_names(folder):
    for path in write_files(folder):
        inspection = gpucost.read(path)
        yield from (f"inspect {inspection.kind} {key}" for key in paths(inspection.to_dict()))
        yield from (f"read {inspection.kind} {column}" for column in inspection.table.columns)


def sheet_names(folder):
    """Each column of a price sheet, with each field of an offer that it sets."""

    def offer_from(cells):
        sheet = write(folder / "sheet.csv", f"{','.join(cells)}\n{','.join(cells.values())}\n")
        return gpucost.read(sheet).to_dict()["offers"][0]

    plain = offer_from(PLAIN_OFFER)
    for column, value in SHEET_COLUMNS.items():
        offer = offer_from(PLAIN_OFFER | {column: value})
        yield from (f"column {column} {field}" for field in offer if offer[field] != plain[field])


def other_names(folder):
    return [*scenario_names(), *command_names(), *python_names(), *file_names(folder), *sheet_names(folder)]


def promised_by_chapter():
    """The promised lines. Those that belong to no chapter are under None."""
    lines = {}
    for line in PROMISED.read_text(encoding="utf-8").splitlines():
        kind, owner, *_ = line.split()
        lines.setdefault(owner if kind in ("parameter", "result", "table") else None, set()).add(line)
    return lines


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    return teams_in(tmp_path_factory.mktemp("teams"))


@pytest.mark.parametrize("chapter", [chapter for chapter in promised_by_chapter() if chapter])
def test_a_chapter_keeps_its_parameters_keys_and_tables(chapter, teams):
    missing = promised_by_chapter()[chapter]
    for team in teams:
        if missing:
            missing -= set(chapter_names(chapter, team))
    assert sorted(missing) == []


def test_every_other_promised_name_is_still_there(tmp_path):
    assert sorted(promised_by_chapter()[None] - set(other_names(tmp_path))) == []


def record_new_names():
    with tempfile.TemporaryDirectory() as folder:
        names = other_names(Path(folder))
        teams = teams_in(Path(folder))
        names += [name for chapter in chapters() for team in teams for name in chapter_names(chapter, team)]
    promised = set(PROMISED.read_text(encoding="utf-8").splitlines())
    write(PROMISED, "".join(f"{line}\n" for line in sorted(promised.union(names))))
    print(f"Added {len(set(names) - promised)} names to {PROMISED.name}.")


if __name__ == "__main__":
    record_new_names()
