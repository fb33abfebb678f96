"""What an answer must say about the reading of the team's price sheet."""

from gpucost._notes import Note, caution
from gpucost._words import count, listed
from gpucost.scenario import Scenario

_MOST_WARNINGS = 3


def sheet_notes(scenario: Scenario, where: str = "by gpucost inspect") -> list[Note]:
    """A count of the sheet's faults, then its first warnings. Any could hide the best price, so all are cautions."""
    sheet = scenario.loaded.sheet
    if sheet is None:
        return []
    faults = []
    if sheet.warnings:
        faults.append(count(len(sheet.warnings), "warning"))
    if sheet.skipped:
        faults.append(count(len(sheet.skipped), "skipped row"))
    if not faults:
        return []
    summary = f"Reading your sheet gave {listed(faults)}, listed {where}."
    return [caution(text) for text in (summary, *sheet.warnings[:_MOST_WARNINGS])]
