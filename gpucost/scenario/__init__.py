"""Private. Defaults, the team's file and overrides become one validated Scenario that knows each value's origin."""

from gpucost.scenario.load import load
from gpucost.scenario.model import Scenario, remembered

__all__ = ["Scenario", "load", "remembered"]
