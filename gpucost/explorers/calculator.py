"""What a calculator in the page calls, from Pyodide: a question in JSON, and the reply in JSON."""

import json
import math
from importlib import import_module

import numpy as np

from gpucost.errors import InputError
from gpucost.explorers import Explorer, FieldError
from gpucost.explorers.drawing import svg

_NARROWEST = 260  # pixels of a chart


def reply(explorer: Explorer, shown: dict[str, float], currency: str, width: int = 600) -> dict[str, str]:
    """The state and a sentence, with the chart or the field at fault."""
    try:
        with np.errstate(all="ignore"):
            answer = explorer.answer(shown, currency)
            return {"state": "ready", "sentence": answer.sentence, "chart": svg(answer.curves, width)}
    except FieldError as error:
        return {"state": "invalid", "sentence": str(error), "field": error.field.name}
    except (InputError, ArithmeticError):
        return {"state": "invalid", "sentence": "These inputs are too extreme to compute with."}


def respond(question: str) -> str:
    asked = json.loads(question)
    explorer = import_module(f"gpucost.explorers.{asked['name']}").EXPLORER
    shown = {name: math.nan if value is None else float(value) for name, value in asked["values"].items()}
    width = max(asked["width"], _NARROWEST)
    return json.dumps(reply(explorer, shown, asked["currency"], width))
