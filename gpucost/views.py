"""Only for the notebooks of version 0.1: see `_released`."""

from gpucost._released import add_views

__path__: list[str] = []  # so that Python takes this module for a package

add_views()
