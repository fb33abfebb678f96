"""The instructor's slides, with every answer. `book/slides.toml` has the titles and the notes that suit any team."""

import re
import tomllib
from string import Template

from gpucost._files import ROOT
from gpucost._html import NOTHING, Html, box, bullets, escape, prose, strong
from gpucost.chapters import workshop
from gpucost.chapters.decision import Decision
from gpucost.chapters.workshop import ROUNDS, Bars, Round
from gpucost.explorers import Curves
from gpucost.explorers.drawing import COLOURS, svg
from gpucost.report.workshop import lettered, options
from gpucost.scenario import Scenario

_PAINTS = (*(COLOURS[name] for name in ("ink", "loss", "sand", "grey")), "#DDDDDD")
_CURVES_WIDTH = 420  # the style sheet about doubles it, text and all
_BEFORE_A_UNIT = re.compile(r"(?<=\d) (?=(?:h|min|s)\b)")


def slides(decision: Decision) -> str:
    """A whole page of HTML, for the team that the decision is about."""
    team = decision.team
    script = tomllib.loads((ROOT / "book" / "slides.toml").read_text(encoding="utf-8"))
    opening = script["opening"]
    cautions = bullets(note.text for note in team.loaded.notes if note.is_caution)
    deck = [
        _slide(opening["title"], prose(opening["lead"]) + bullets(opening["objectives"]), prose(opening["notes"])),
        _slide("Your team", bullets(workshop.brief(team)), prose(opening["brief_notes"]) + cautions),
    ]
    for round_ in (*workshop.rounds(team), workshop.memo_round(decision)):
        deck += _round(team, round_, script[round_.name])

    quiz = script["quiz"]
    deck.append(_slide(quiz["title"], bullets(quiz["steps"]), prose(quiz["notes"])))
    for place, item in enumerate(workshop.quiz(team), 1):
        marking = bullets(f"{strong('1 mark:')} {line}" for line in item.marking)
        body = prose(item.question) + box("answer", prose(item.answer)) + marking
        deck.append(_slide(f"Quiz answer {place}", body, prose(quiz["marking_notes"])))
    page = Template((ROOT / "book" / "slides.html").read_text(encoding="utf-8"))
    return page.substitute(slides="\n".join(deck))


def _slide(title: str, body: Html, notes: Html) -> str:
    markup = _BEFORE_A_UNIT.sub("&nbsp;", body.markup)
    face = f'<div class="gpucost-slide"><h2>{escape(title)}</h2>{markup}</div>'
    return f'<section>{face}<aside class="notes">{notes.markup}</aside></section>'


def _round(team: Scenario, round_: Round, script: dict[str, str]) -> list[str]:
    """The question, and then the answer with its chart."""
    title = f"{ROUNDS.index(round_.name) + 1}. {script['title']}"
    deck = []
    if round_.name == "commitment":
        body = _beside(prose(script["curve"]), workshop.demand_curve(team))
        deck.append(_slide(title, body, prose(script["curve_notes"])))
    question = bullets(round_.facts) + box("question", prose(round_.question)) + options(round_)
    deck.append(_slide(title, question, prose(strong(f"{script['minutes']} minutes."), script["scene"])))

    right = []
    beliefs = []
    for letter, choice in lettered(round_):
        if choice.misconception:
            beliefs.append(f"{strong(f'{letter} ({choice.text})')} comes from this mistake: {choice.misconception}")
        else:
            right.append(f"{letter}: {choice.text}")
    text = sum(map(prose, round_.working), NOTHING)
    headline = box("answer", prose(", or ".join(right) or round_.answer))
    body = _beside(headline + text, round_.chart) if round_.choices else headline + _beside(text, round_.chart)
    notes = bullets(beliefs) + prose(strong("Tell the room."), round_.follow_up)
    notes += prose(strong("Where people may get stuck."), script["sticking_point"])
    return [*deck, _slide(title, body, notes)]


def _beside(text: Html, chart: Curves | Bars) -> Html:
    markup = _bars(chart) if isinstance(chart, Bars) else svg(chart, _CURVES_WIDTH)
    return box("beside", box("words", text) + box("chart", Html(markup, "")))


def _bars(chart: Bars) -> str:
    """Stacked bars on one scale, over a key to the first bar's parts. The words are HTML, so they wrap."""
    longest = max(sum(parts.values()) for parts in chart.rows.values()) or 1
    markup = f"<h3>{escape(chart.title)}</h3>"
    for name, parts in chart.rows.items():
        shapes = ""
        left = 0.0
        for amount, paint in zip(parts.values(), _PAINTS, strict=False):
            width = max(amount / longest, 0)
            shapes += f'<rect x="{left:.2%}" width="{width:.2%}" height="100%" fill="{paint}"/>'
            left += width
        markup += prose(f"{name}:", strong(chart.words(sum(parts.values())))).markup
        markup += f'<svg class="gpucost-bar" aria-hidden="true">{shapes}</svg>'

    key = ""
    first_bar = next(iter(chart.rows.values()))
    for (name, amount), paint in zip(first_bar.items(), _PAINTS, strict=False):
        if name:
            key += f'<li style="border-color: {paint}">{escape(f"{name}: {chart.words(amount)}")}</li>'
    return f"{markup}<ul>{key}</ul>"
