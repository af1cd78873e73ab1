"""Part 4, Neighbours: the datastore before and after feature regularisation."""

from functools import partial
from typing import Any

import gradio as gr

from fewshot_core.core.keys import digest
from fewshot_core.explain.maps import Panel
from fewshot_core.explain.training import doubts, mistaken
from fewshot_core.methods.capabilities import HasContrasts, HasNeighbours, Neighbour
from fewshot_core.workbench.mapping import held_out_points
from fewshot_core.workbench.view import View

from . import markup
from .figures import MAX_LINES, choices_figure, classes_in_play, map_figure
from .markup import escape
from .visits import Visit
from .wiring import Lazy, Updates, Wiring, display

SIDES = {"before": "Before feature regularisation", "after": "After feature regularisation"}
_MAX_LISTED = 30
_GUIDE = (
    "One dot is one example, and hollow marks are held-out test examples. The star is your text, with lines "
    "to its true nearest neighbours, found in the full space and not on the map. Click a point to make it "
    "the query."
)


class NeighboursPanel:
    def __init__(self) -> None:
        self._status = display("map-status")
        self._titles, self._maps, self._lists = {}, {}, {}
        with gr.Row():
            for side in SIDES:
                with gr.Column(min_width=300):
                    self._titles[side] = display(f"title-{side}")
                    self._maps[side] = gr.Plot(show_label=False, elem_id=f"map-{side}", elem_classes="map")
                    self._lists[side] = display(f"neighbours-{side}")
        with gr.Row():
            with gr.Column(min_width=300):
                self._choices_title = display("choices-title")
            with gr.Column(min_width=300):
                self._choices = gr.Plot(show_label=False, elem_id="choices")
        with gr.Accordion("Training examples that ICL gets wrong", open=False):
            self._mistakes = display("icl-mistakes")
        with gr.Accordion("What ConsPrompt contrasted an example with", open=False):
            self._samples = display("samples")
        self.fields: list[Any] = []
        by_side = [part[side] for part in (self._titles, self._maps, self._lists) for side in SIDES]
        self.displays = [
            self._status,
            *by_side,
            self._choices_title,
            self._choices,
            self._mistakes,
            self._samples,
        ]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "neighbours":
            return {}  # Plotly cannot size a hidden figure
        found = view.neighbourhood
        drawn: Updates = {self._status: _status(view)}
        for side in SIDES:
            panel: Panel | None = getattr(view.map, side, None)
            neighbours = getattr(found, side, ())
            drawn[self._titles[side]] = draw_title(side, panel, view)
            drawn[self._maps[side]] = Lazy((panel, found), partial(_zoomed_map, visit, view, side))
            drawn[self._lists[side]] = _listing(view, neighbours)
        choices = found.choices if found else None
        drawn[self._choices_title] = _explain_choices(view) if choices else ""
        drawn[self._choices] = Lazy(choices, lambda: choices_figure(choices) if choices else None)
        drawn[self._mistakes] = _icl_mistakes(visit, view)
        drawn[self._samples] = _samples(visit, view)
        return drawn

    def connect(self, wiring: Wiring) -> None:
        """Clicks on points reach the query bar through the page's script."""


def _status(view: View) -> str:
    card = next((card for card in view.cards if card.has_datastore), None)
    if card is None:
        return markup.message("The maps show KNN-C's datastore. Tick KNN-C under Compare.", "info")
    if card.fit.state == "running":
        return markup.progress(card.fit)
    if card.fit.state != "done":
        return markup.message("The maps appear once KNN-C is fitted. See its card under Compare.", "info")
    if view.mapping.state == "failed":
        return markup.message(view.mapping.message, "warning") + markup.hint(_GUIDE)
    is_interim = view.mapping.state == "running"
    return markup.hint(_GUIDE + " UMAP is on its way." * is_interim)


def draw_title(side: str, panel: Panel | None, view: View) -> str:
    if panel is None or view.map is None:
        return markup.heading(SIDES[side])
    if panel.purity is not None:
        purity = f"Held-out purity {panel.purity:.0%}: how often a test text's neighbour has its label."
    elif held_out_points(view.experiment):
        purity = "Placing the test examples…"
    elif side == "before":
        purity = "The examples as the model itself places them. Add test examples to measure purity."
    else:
        purity = (
            "FR is trained on these examples, so they always look separated. Add test examples to judge it."
        )
    is_off = side == "after" and not view.uses_fr
    chip = f'<span class="chip">{view.map.projection}</span>'
    return f"<h2>{escape(SIDES[side])} {chip}</h2>" + markup.hint(
        "FR is off for this fit." if is_off else purity
    )


def draw_map(view: View, panel: Panel | None, neighbours: tuple[Neighbour, ...]) -> Any:
    if panel is None:
        return None
    experiment, found = view.experiment, view.neighbourhood
    in_play = classes_in_play(experiment.classes, (*found.before, *found.after) if found else ())
    held_out, query = held_out_points(experiment), found.row if found else None
    return map_figure(panel, experiment.train, held_out, experiment.classes, in_play, query, neighbours)


def _zoomed_map(visit: Visit, view: View, side: str) -> Any:
    """A new text draws the map again, as the user had zoomed it."""
    panel = getattr(view.map, side, None)
    if (figure := draw_map(view, panel, getattr(view.neighbourhood, side, ()))) and panel:
        figure.layout.meta = key = f"{side} {digest(panel.positions)}"
        match visit.zooms.get(side):
            case (
                zoomed,
                [[float() | int(), float() | int()] as x, [float() | int(), float() | int()] as y],
            ) if zoomed == key:
                figure.update_xaxes(range=x).update_yaxes(range=y)
    return figure


def _able(visit: Visit, view: View, capability: type) -> Any:
    """The first ticked method with this capability that is fitted and current."""
    fits = filter(None, (visit.workspace.current_fit(card.name) for card in view.cards))
    return next(
        (fit.method for fit, key in fits if isinstance(fit.method, capability) and key in view.fits.values()),
        None,
    )


def _listing(view: View, neighbours: tuple[Neighbour, ...]) -> str:
    if not neighbours:
        return ""
    colours = markup.class_colours(view.experiment.classes)
    rows = [
        [
            _link(view, n.index),
            markup.label_tag(n.example.label, colours),
            f"{n.distance:.2f}",
            f"{n.weight:.0%}",
        ]
        for n in neighbours[:MAX_LINES]
    ]
    rest = neighbours[MAX_LINES:]
    more = f"{len(rest)} more share {sum(n.weight for n in rest):.0%}." if rest else ""
    return markup.table(["Neighbour", "Label", "Distance", "Weight"], rows, "texts") + markup.hint(more)


def _explain_choices(view: View) -> str:
    assert view.neighbourhood
    share = view.neighbourhood.choices.get(0, 0.0)
    return markup.heading("How many neighbours to trust") + markup.hint(
        "Adaptive neighbour selection (ANS) weighs the language model's own answer against the votes of "
        "the nearest k datastore rows; with ANS off, lambda does. For this text the model gets "
        f"{share:.0%}, and the neighbours after regularisation share the rest."
    )


def _icl_mistakes(visit: Visit, view: View) -> str:
    method = _able(visit, view, HasNeighbours)
    if method is None or (answers := method.uncorrected_answers()) is None:
        return markup.hint("This needs KNN-C to be fitted, with label words.")
    mistakes = mistaken(doubts(method, answers))
    colours = markup.class_colours(view.experiment.classes)
    rows = [
        [
            _link(view, m.index),
            markup.label_tag(m.example.label, colours),
            markup.label_tag(m.likeliest, colours),
        ]
        for m in mistakes[:_MAX_LISTED]
    ]
    about = (
        f"ICL mislabels {len(mistakes):,} of your {len(view.experiment.train):,} examples. The more it does, "
        "the more there is for the neighbours to correct."
    ) + f" The first {_MAX_LISTED} are listed." * (len(mistakes) > _MAX_LISTED)
    return markup.hint(about) + (markup.table(["Text", "Label", "ICL says"], rows, "texts") if rows else "")


def _samples(visit: Visit, view: View) -> str:
    method = _able(visit, view, HasContrasts)
    if not (method and view.query and (sampled := method.contrasts(view.query))):
        return markup.hint("Train ConsPrompt, then click a training example on a map.")
    colours, train = markup.class_colours(view.experiment.classes), view.experiment.train
    roles = [
        (sampled[0], "pulled towards"),
        *((n, "pushed from") for n in sampled[1]),
    ]
    rows = [
        [_link(view, n), markup.label_tag(train[n].label, colours), role]
        for n, role in roles
        if n is not None
    ]
    about = "From this example's last batch. It is also pulled towards itself, under another template."
    return markup.hint(about) + markup.table(["Text", "Label", "Role"], rows, "texts")


def _link(view: View, index: int) -> str:
    text = markup.clip(view.experiment.train[index].row.display)
    return markup.button(text, "pick", "link", split="mapped", index=index)
