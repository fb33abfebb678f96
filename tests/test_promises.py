"""Names that users' programs and files rely on. `promised.txt` may gain lines, and never loses one."""

import inspect
from pathlib import Path

from helpers import code_cells

from gpucost import calc
from gpucost._files import chapters
from gpucost.cli import gpucost
from gpucost.publish.reference import public_formulas
from gpucost.scenario import load
from gpucost.scenario.schema import keys


def surface():
    team = load()
    yield from (f"key {key}" for key in keys())
    for name, command in gpucost.commands.items():
        yield from (f"command {name} {word}" for option in command.params for word in option.opts)
    for module, functions in public_formulas():
        for function in functions:
            arguments = inspect.signature(function).parameters
            yield from (f"formula {module.__name__}.{function.__name__} {name}" for name in arguments)
    for chapter in chapters():
        yield from (f"parameter {chapter} {line.split()[0]}" for line in code_cells(chapter)[0].splitlines())
        yield from (f"result {chapter} {name}" for name in calc(chapter, team).to_dict())


def test_every_promised_name_is_still_there():
    promised = Path(__file__).with_name("promised.txt").read_text().splitlines()
    assert set(promised) - set(surface()) == set()
