"""Public names that are imported on first use (PEP 562). Standard library only: it also runs in the browser."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazily(
    package: str, names_by_module: dict[str, list[str]], packages: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. Modules are named from `gpucost` down."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def attribute(name: str) -> Any:
        if name in packages:
            return import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"gpucost.{homes[name]}"), name)

    return attribute, lambda: sorted([*homes, *packages])
