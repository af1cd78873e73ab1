"""Neighbours: the datastore before and after feature regularisation."""

from collections import defaultdict
from functools import partial
from typing import Any

import gradio as gr
import numpy as np

from fewshot_core.app.session.maps import held_out_points
from fewshot_core.app.session.view import View
from fewshot_core.core.keys import digest
from fewshot_core.core.rows import count_labels
from fewshot_core.explain.doubtful_labels import doubts, mistaken
from fewshot_core.explain.maps import Projection as Panel
from fewshot_core.methods.capabilities import HasNeighbours, Neighbour

from ..charts.drawings import scatter
from ..charts.figures import MAX_LINES, choices_figure, classes_in_play, drawn_as, map_figure
from ..charts.labels import tags
from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Frame, Lazy, Updates, Wiring, display
from ..framework.wiring import Panel as PagePanel
from .compare.cards import why_unfitted

SIDES = {"before": "Before feature regularisation", "after": "After feature regularisation"}
_MAX_LISTED = 30
_GUIDE = (
    "One dot is one example, and hollow marks are held-out test examples. The star is your text, with lines "
    "to its true nearest neighbours, found in the full space and not on the map. Click a point to make it "
    "the query."
)


def build(frame: Frame) -> list[PagePanel]:
    return [NeighboursPanel()]


class NeighboursPanel:
    def __init__(self) -> None:
        self._status, self._story = display("map-status"), display("map-story")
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
                self._choices = gr.Plot(show_label=False, elem_id="choices", visible=False)
        self._mistakes = display("icl-mistakes")
        display(
            "neighbours-next", markup.next_step("Save a method, label a file or count the themes.", "use")
        )
        self.fields, self.displays = list[Any](), [*self._maps.values(), self._choices]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "neighbours":
            return {}  # Plotly cannot size a hidden figure
        found = view.neighbourhood
        drawn: Updates = {self._status: _status(view), self._story: Lazy(view.map, lambda: _story(view))}
        for side in SIDES:
            panel: Panel | None = getattr(view.map, side, None)
            neighbours = getattr(found, side, ())
            drawn[self._titles[side]] = draw_title(side, panel, view)
            drawn[self._maps[side]] = Lazy((panel, found), partial(_zoomed_map, visit, view, side))
            drawn[self._lists[side]] = _listing(view, neighbours)
        choices = found.choices if found and not view.experiment.is_multi_label else None
        drawn[self._choices_title] = _explain_choices(view) if choices else ""
        drawn[self._choices] = Lazy(choices, lambda: _shown(choices_figure(choices) if choices else None))
        drawn[self._mistakes] = Lazy(
            [(card.fit_key, card.is_out_of_date) for card in view.cards if card.name == view.mapped],
            lambda: markup.fold("Training examples that ICL gets wrong", _icl_mistakes(visit, view)),
        )
        return drawn

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _look)


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("maps"):
        visit.workspace.show_maps_of(str(payload.get("value")))


def _status(view: View) -> str:
    cards = {card.name: card for card in view.cards if card.has_datastore}
    if not cards:
        add = markup.button("Add KNN-C", "edit", "primary", op="method", method="knn-c", value=True)
        return markup.message("The maps show the examples as KNN-C sees them.", "info") + add
    card = cards.get(view.mapped) or next(iter(cards.values()))
    titles = {name: each.title for name, each in cards.items()}
    chooser = markup.choice("Maps of", titles, card.name, "look", maps=True) if len(cards) > 1 else ""
    if card.fit.state == "running":
        return chooser + markup.progress(card.fit)
    if card.fit.state != "done":
        reason = card.fit.message or f"{why_unfitted(card)}. See its card under Compare."
        return chooser + markup.message(f"The maps appear once {card.title} is fitted. {reason}", "info")
    guide = _GUIDE
    if view.experiment.is_multi_label:
        guide += " A text with several labels has the colour of one."
    if view.mapping.state == "running":
        guide += " UMAP is on its way."
    failure = view.mapping.message if view.mapping.state == "failed" else ""
    return chooser + markup.message(failure, "warning") + markup.hint(guide)


def _story(view: View) -> str:
    if view.map is None or not view.uses_fr:
        return ""
    before, after, experiment = view.map.before, view.map.after, view.experiment
    colours = markup.class_colours(experiment.classes)
    examples = [*experiment.train, *held_out_points(experiment)][: len(before.positions)]
    tones = [markup.colour_of(drawn_as(example, experiment.classes) or "", colours) for example in examples]
    about = "The points moving from before feature regularisation to after it"
    moving = scatter(
        np.array(before.positions), tones, about, len(experiment.train), np.array(after.positions)
    )
    sentence = "Add test examples, to see whether it helps on texts that it was not trained on."
    if before.purity is not None and after.purity is not None:
        change = round(100 * after.purity) - round(100 * before.purity)
        verb = "rose" if change > 0 else "fell" if change else "stayed"
        figures = f"from {before.purity:.0%} to {after.purity:.0%}" if change else f"at {after.purity:.0%}"
        sentence = (
            f"On test texts that it never saw, the share of neighbours with the right label {verb} {figures}."
        )
    return (
        f'<div class="story">{moving}<div><p class="finding">Feature regularisation (FR) moves examples of '
        f'one class together. {sentence}</p><label><input type="checkbox"> Hold still</label></div></div>'
    )


def draw_title(side: str, panel: Panel | None, view: View) -> str:
    if panel is None or view.map is None:
        return markup.heading(SIDES[side]) + markup.hint("The map is on its way." if view.is_busy else "")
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
    in_play = classes_in_play(count_labels(experiment.train), (*found.before, *found.after) if found else ())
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


def _shown(figure: Any) -> Any:
    """Gradio draws an empty plot as a broken one."""
    return gr.update(value=figure, visible=figure is not None)


def _listing(view: View, neighbours: tuple[Neighbour, ...]) -> str:
    if not neighbours:
        return ""
    colours = markup.class_colours(view.experiment.classes)
    rows = [
        [
            _link(view, n.index),
            tags(n.example.labels, colours),
            f"{n.distance:.2f}",
            f"{n.weight:.0%}",
        ]
        for n in neighbours[:MAX_LINES]
    ]
    rest = neighbours[MAX_LINES:]
    more = f"{len(rest)} more share {sum(n.weight for n in rest):.0%}." if rest else ""
    votes: dict[str, float] = defaultdict(float)
    for neighbour in neighbours:
        for label in neighbour.example.labels or ():
            votes[label] += neighbour.weight
    leading = sorted(votes, key=lambda label: -votes[label])[:4]
    tally = " ".join(markup.label_tag(label, colours, f"{votes[label]:.0%}") for label in leading)
    table = markup.table(["Neighbour", "Label", "Distance", "Vote"], rows, "texts")
    return f'<p class="tally">Votes: {tally}</p>{table}{markup.hint(more)}'


def _explain_choices(view: View) -> str:
    assert view.neighbourhood
    share = view.neighbourhood.choices.get(0, 0.0)
    return markup.heading("How many neighbours to trust") + markup.hint(
        "Adaptive neighbour selection (ANS) weighs the language model's own answer against the votes of "
        "the nearest k datastore rows; with ANS off, lambda does. For this text the model gets "
        f"{share:.0%}, and the neighbours after regularisation share the rest."
    )


def _icl_mistakes(visit: Visit, view: View) -> str:
    current = visit.workspace.current_fit(view.mapped)
    method = current[0].method if current and current[1] in view.fits.values() else None
    if not isinstance(method, HasNeighbours) or (answers := method.uncorrected_answers()) is None:
        return markup.hint("This needs KNN-C to be fitted, with label words and one label a text.")
    mistakes = mistaken(doubts(method, answers))
    colours = markup.class_colours(view.experiment.classes)
    rows = [
        [
            _link(view, m.index),
            tags(m.example.labels, colours),
            tags(m.said, colours),
        ]
        for m in mistakes[:_MAX_LISTED]
    ]
    about = (
        f"ICL mislabels {len(mistakes):,} of your {len(view.experiment.train):,} examples. The more it does, "
        "the more there is for the neighbours to correct."
    )
    if len(mistakes) > _MAX_LISTED:
        about += f" The first {_MAX_LISTED} are listed."
    return markup.hint(about) + (markup.table(["Text", "Label", "ICL says"], rows, "texts") if rows else "")


def _link(view: View, index: int) -> str:
    text = markup.clip(view.experiment.train[index].row.display)
    return markup.button(text, "pick", "link", split="mapped", index=index)
