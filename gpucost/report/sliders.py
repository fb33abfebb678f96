"""An explorer as sliders in JupyterLab, and as a calculator in the book."""

import html
from dataclasses import dataclass
from typing import Any

from gpucost.explorers import Explorer
from gpucost.explorers.calculator import reply
from gpucost.report.html import Html, escape

_STILL = "To change these numbers, run this chapter in JupyterLab, or open the book with scripts allowed."


@dataclass(frozen=True, repr=False)
class ExplorerView:
    explorer: Explorer
    values: dict[str, float]
    currency: str

    def static(self) -> Html:
        """The form with its starting answer. `book/_static/calculator.js` brings it to life."""
        start = self.explorer.shown(self.values)
        first = reply(self.explorer, start, self.currency)
        fields = "".join(
            f'<label><span>{escape(field.title(self.currency))}</span><input type="number" step="any" '
            f'inputmode="decimal" name="{field.name}" value="{start[field.name]:.12g}" readonly></label>'
            for field in self.explorer.fields
        )
        return Html(
            f'<form class="gpucost-explorer" data-calculator="{self.explorer.name}" novalidate autocomplete="off" '
            f'data-currency="{html.escape(self.currency)}" data-state="static" aria-label="Calculator">'
            f'<div class="gpucost-fields">{fields}</div><output aria-live="polite">{escape(first["sentence"])}</output>'
            f'<div class="gpucost-picture">{first.get("chart", "")}</div><p class="gpucost-status">{_STILL}</p></form>',
            first["sentence"],
        )

    def widget(self) -> Any:
        import ipywidgets

        start = self.explorer.shown(self.values)
        sliders = {
            field.name: ipywidgets.FloatSlider(
                value=start[field.name],
                min=min(field.low, start[field.name]),
                max=max(field.high, start[field.name]),
                step=field.step,
                description=field.title(self.currency),
                readout_format=".4g",
                continuous_update=False,
                style={"description_width": "22em"},
                layout={"width": "100%", "max_width": "50em"},
            )
            for field in self.explorer.fields
        }
        output = ipywidgets.HTML()

        def redraw(_: object = None) -> None:
            said = reply(self.explorer, {name: slider.value for name, slider in sliders.items()}, self.currency)
            output.value = f'<p class="gpucost-sentence">{escape(said["sentence"])}</p>{said.get("chart", "")}'

        for slider in sliders.values():
            slider.observe(redraw, "value")
        redraw()
        return ipywidgets.VBox([*sliders.values(), output])

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        live = self.widget()._repr_mimebundle_()  # a book has no kernel behind it, and drops this
        return {**live, "text/html": self.static()._repr_html_(), "text/plain": self.static().text}
