"""Results as DataFrames."""

from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import pandas as pd

from gpucost.chapters._json import as_data, published_fields


def frame(rows: Sequence[Any], kind: type) -> pd.DataFrame:
    """A row for each dataclass of one kind, with nested fields as dotted columns. With no rows it keeps its columns."""
    if not rows:
        return pd.DataFrame(columns=list(_columns(kind)))
    return pd.json_normalize(as_data(rows))


def _columns(kind: type) -> Iterator[str]:
    hints = get_type_hints(kind)
    for each in published_fields(kind):
        if is_dataclass(inner := hints[each.name]) and isinstance(inner, type):
            yield from (f"{each.name}.{column}" for column in _columns(inner))
        else:
            yield each.name


def tables_of(result: Any) -> dict[str, pd.DataFrame]:
    """A table for each of a result's lists of records, under the name that it has in the JSON."""
    hints = get_type_hints(type(result))
    tables = {}
    for each in published_fields(type(result)):
        hint = hints[each.name]
        if each.name != "notes" and get_origin(hint) is tuple and is_dataclass(get_args(hint)[0]):
            tables[each.name] = frame(getattr(result, each.name), get_args(hint)[0])
    return tables
