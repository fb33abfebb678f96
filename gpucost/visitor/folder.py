"""What a visitor typed, as the files of a team's folder. The page's memo is computed from those same files."""

import io
import re
import textwrap
from collections.abc import Mapping
from datetime import date
from typing import Any

from ruamel.yaml import YAML

from gpucost.errors import InputError
from gpucost.explorers import Field, FieldError
from gpucost.explorers.typed import read_number
from gpucost.readers.text import WORKBOOK
from gpucost.scenario.fields import FORMAT
from gpucost.visitor.form import CURRENCY, ENTRIES, OTHER_LINES, QUOTES, Entry

SCENARIO = "scenario.yml"
_TOKENS = {"b": 1e9, "billion": 1e9, "t": 1e12, "trillion": 1e12, "million": 1e6}
_OF_A_LIST = re.compile(r"(\w+)\.(\d)\.(\w+)")


class EntryError(InputError):
    """An input is wrong, and the field that holds it is known."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def currency_of(typed: Mapping[str, str]) -> str:
    return typed.get(CURRENCY.name, "").strip().upper() or "USD"


def sheet_of(typed: Mapping[str, str], dropped: bytes | None) -> tuple[str, bytes] | None:
    """The name and the content of the price sheet. A file that was dropped takes the place of the box."""
    if dropped is not None:
        return ("prices.xlsx" if dropped.startswith(WORKBOOK) else "prices.csv"), dropped
    text = typed.get(QUOTES, "")
    if not text.strip():
        return None
    return ("prices.tsv" if "\t" in text else "prices.csv"), text.encode()


def other_lines(typed: Mapping[str, str]) -> list[str]:
    return textwrap.dedent(typed.get(OTHER_LINES, "")).rstrip().splitlines()


def scenario_text(typed: Mapping[str, str], sheet_name: str | None) -> str:
    """The other lines come first, so that a message about one of them has the number of its line in their box."""
    settings: dict[str, Any] = {"format": FORMAT}
    if sheet_name:
        settings["prices"] = sheet_name
    currency = currency_of(typed)
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for name, entry in ENTRIES.items():
        text = typed.get(name, "").strip()
        if not text or name == f"exchange_rates.{currency}":
            continue
        if match := _OF_A_LIST.fullmatch(name):
            items.setdefault((match[1], match[2]), {})[match[3]] = _value(entry, text, currency)
        else:
            settings[name] = _value(entry, text, currency)
    for (key, _), item in items.items():
        settings.setdefault(key, []).append(item)
    if "job.tokens_per_s_per_gpu" in settings and "demand.gpu" in settings:
        settings.setdefault("job.gpu", settings["demand.gpu"])

    lines = other_lines(typed)
    for key in ("format", "prices"):  # a scenario that was pasted whole has its own
        lines = [f"# {line}" if key in settings and line.startswith(f"{key}:") else line for line in lines]
    text_file = io.StringIO()
    text_file.writelines(f"{line}\n" for line in lines)
    YAML().dump(settings, text_file)
    return text_file.getvalue()


def _value(entry: Entry, text: str, currency: str) -> Any:
    """As a scenario holds it. Whether it is in range is for the scenario to say."""
    if entry.kind == "text":
        return text
    if entry.kind == "switch":
        return True
    if entry.kind == "deadline":
        return _hours_until(entry, text)
    if entry.kind == "tokens":
        return _tokens(entry, text)
    if entry.kind == "%":
        return _percent(entry, text)
    if entry.kind == "range of %":
        values = [_percent(entry, part) for part in re.split(r"[,;]\s+|(?<=%)[,;]", text.strip("[]"))]
        return values if len(values) > 1 else values[0]
    return _number(entry, text, currency)


def _number(entry: Entry, text: str, currency: str = "") -> float:
    is_large = entry.kind in ("large money", "tokens")
    unit = "GPUs" if entry.kind == "tokens" else entry.kind  # both are counts, which may end in k or M
    try:
        number = read_number(Field(entry.name, entry.label, unit, 0, 1e6 if is_large else 1, 1), text, currency)
    except FieldError as error:
        raise EntryError(entry.name, str(error)) from None
    return int(number) if number.is_integer() else number


def _percent(entry: Entry, text: str) -> str:
    number = _number(entry, text.replace("−", "-").lstrip("+").removesuffix("%"))
    if not text.endswith("%") and 0 < abs(number) <= 1:
        raise EntryError(entry.name, f"“{entry.label}” can be read in two ways. Write {100 * number:g}% or {number}%.")
    return f"{number}%"


def _tokens(entry: Entry, text: str) -> float:
    for word, multiple in _TOKENS.items():
        if text.lower().endswith(word):
            return round(_number(entry, text[: -len(word)]) * multiple)
    return _number(entry, text)


def _hours_until(entry: Entry, text: str) -> float:
    if re.fullmatch(r"\d{1,5}|\d{1,2},\d{3}", text):
        return _number(entry, text)
    try:
        days = (date.fromisoformat(text) - date.today()).days
    except ValueError:
        message = f"“{entry.label}” needs a date such as {date.today().year + 1}-03-31, or a whole number of hours."
        raise EntryError(entry.name, message) from None
    if days < 1:
        raise EntryError(entry.name, f"“{entry.label}” needs a date after today.")
    return 24 * days


def placed(error: InputError, typed: Mapping[str, str]) -> EntryError:
    """The package's message, with the field that it is about. It has none if it is about the inputs as a whole."""
    if isinstance(error, EntryError):
        return error
    message = str(error)
    if message.startswith("prices."):
        return EntryError(QUOTES, message)
    line = re.match(rf"{SCENARIO}, line (\d+): ", message)
    if line and int(line[1]) <= len(other_lines(typed)):
        return EntryError(OTHER_LINES, f"Line {line[1]}: {message[line.end() :]}")
    message = message[line.end() :] if line else message

    filled = [name for name in ENTRIES if typed.get(name, "").strip()]
    if item := re.match(r"(holdings|credits), item (\d), (\w+)", message):
        places = sorted({name.split(".")[1] for name in filled if name.startswith(item[1])})
        start = f"{item[1]}.{places[int(item[2]) - 1]}."
        name = start + item[3]
        return EntryError(name if name in ENTRIES else next(each for each in filled if each.startswith(start)), message)
    named = [word for word in re.findall(r"\w+(?:\.\w+)+|^\w+", message) if word in ENTRIES]
    if not line:  # a message that names an empty field asks for it
        named.sort(key=lambda name: name in filled)
    named += [name for name in filled if name.startswith("credits") and "credit" in message]
    if line and other_lines(typed):
        named.append(OTHER_LINES)  # a bracket that was left open there is noticed further down
    return EntryError(named[0] if named else "", message)
