"""The Neighbours tab: KNN-C's datastore before and after feature regularisation (FR)."""

from collections import defaultdict
from typing import Any

import numpy as np

from fewshot_core.app.session.maps import held_out_points
from fewshot_core.app.session.view import View
from fewshot_core.core.keys import digest
from fewshot_core.explain.doubtful_labels import doubts, mistaken
from fewshot_core.explain.maps import Map
from fewshot_core.methods.capabilities import HasNeighbours, Neighbour
from fewshot_core.plots.maps import MAX_LINES, neighbours_figure

from ..charts.drawings import scatter
from ..charts.images import picking, plot
from ..charts.labels import tags
from ..framework import html
from ..framework.html import Markup
from ..framework.visits import Visit
from ..framework.wiring import Frame, Lazy, Panel, Updates, Wiring, display
from .compare.cards import why_unfitted

_MAX_LISTED = 30
_GUIDE = (
    "One dot is one example, and hollow ones are test texts. The star is your text, with lines to its "
    "nearest neighbours, found in the full space and not on the map. Click a point to ask about it, and "
    "drag to zoom."
)
_NEXT = "Save a method, label a file or count the themes."


def build(frame: Frame) -> list[Panel]:
    return [NeighboursPanel()]


class NeighboursPanel(Panel):
    def __init__(self) -> None:
        self._story = display("map-story")
        self._maps = display("maps")
        self._status = display("map-status")
        self._lists = display("neighbour-lists")
        self._mistakes = display("icl-mistakes")
        display("neighbours-next", html.next_step(_NEXT, "use"))

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "neighbours":
            return {}
        mapped = view.map, view.experiment
        fits = [(card.fit_key, card.is_out_of_date) for card in view.cards if card.name == view.mapped]
        return {
            self._story: Lazy(mapped, lambda: _story(view)),
            self._maps: Lazy((mapped, view.neighbourhood), lambda: draw_maps(view)),
            self._status: _status(view),
            self._lists: _lists(view),
            self._mistakes: Lazy(fits, lambda: _uncorrected_mistakes(visit, view)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _look)


def draw_maps(view: View) -> Markup:
    if view.map is None:
        return Markup()
    experiment = view.experiment
    colours = html.class_colours(experiment)
    figure = neighbours_figure(
        view.map, experiment.train, held_out_points(experiment), colours, view.neighbourhood
    )
    about = "Your examples before and after feature regularisation. The tables below list the nearest ones."
    revision = digest(view.map.after.positions)
    return plot(figure, about, "maps", picking("pick", "index", split="mapped"), revision)


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("maps"):
        visit.workspace.show_maps_of(str(payload.get("value")))


def _status(view: View) -> Markup:
    """Draw the guide to the maps, or say why there are none."""
    cards = {card.name: card for card in view.cards if card.has_datastore}
    if not cards:
        add = html.button("Add KNN-C", "edit", "primary", op="method", method="knn-c", value=True)
        return html.message("The maps show the examples as KNN-C sees them.", "info") + add
    card = cards.get(view.mapped) or next(iter(cards.values()))
    titles = {name: each.title for name, each in cards.items()}
    chooser = html.choice("Maps of", titles, card.name, "look", maps=True) if len(cards) > 1 else Markup()
    if view.map is None:
        if card.fit.state == "running":
            return chooser + html.progress(card.fit)
        if card.fit.state == "done":
            return chooser + html.hint(view.mapping.message or "The maps are on their way.")
        reason = card.fit.message or f"{why_unfitted(card)}. See its card under Compare."
        return chooser + html.message(f"The maps appear once {card.title} is fitted. {reason}", "info")
    guide = _GUIDE
    if view.experiment.is_multi_label:
        guide += " A text with several labels has the colour of one."
    if view.mapping.state == "running":
        guide += " UMAP is on its way."
    failure = html.message(view.mapping.message if view.mapping.state == "failed" else "", "warning")
    return (
        chooser
        + failure
        + html.hint(html.fill('<span class="chip">{}</span> {}', view.map.projection, guide))
    )


def _story(view: View) -> Markup:
    """Say what FR did, beside a picture in which the points move from one map to the other."""
    if view.map is None:
        return Markup()
    if not view.uses_fr:
        return Markup('<p class="finding">FR is off for this fit, so the two maps are of the same space.</p>')
    experiment = view.experiment
    before = np.array(view.map.before.positions)
    after = np.array(view.map.after.positions)
    colours = html.class_colours(experiment)
    examples = [*experiment.train, *held_out_points(experiment)][: len(before)]
    tones = [html.colour_of(min(example.labels or [""]), colours) for example in examples]
    about = "The points moving from before feature regularisation to after it"
    return html.fill(
        '<div class="story">{}<div><p class="finding">Feature regularisation (FR) moves examples of one '
        "class "
        'together. {}</p><label class="editing"><input type="checkbox"> Hold still</label></div></div>',
        scatter(before, tones, about, len(experiment.train), after),
        _effect_of_fr(view.map, has_tests=bool(experiment.scored)),
    )


def _effect_of_fr(drawn: Map, has_tests: bool) -> str:
    before = drawn.before.purity
    after = drawn.after.purity
    if before is None or after is None:
        if has_tests:
            return "The test texts are being placed."
        return "It was trained on these, so they always look apart. Add test examples to judge it."
    change = round(100 * after) - round(100 * before)
    verb = "rose" if change > 0 else "fell"
    figures = f"{verb} from {before:.0%} to {after:.0%}" if change else f"stayed at {after:.0%}"
    return f"On test texts that it never saw, the share of neighbours with the right label {figures}."


def _lists(view: View) -> Markup:
    if (found := view.neighbourhood) is None:
        return Markup()
    return html.fill(
        '<div class="board"><div id="neighbours-before">{}</div><div id="neighbours-after">{}</div></div>',
        _listing(view, found.before, "Votes before FR"),
        _listing(view, found.after, "Shares of the answer"),
    )


def _listing(view: View, neighbours: tuple[Neighbour, ...], title: str) -> Markup:
    colours = html.class_colours(view.experiment)
    rows = [
        [
            _link(view, own.index),
            tags(own.example.labels, colours),
            f"{own.distance:.2f}",
            f"{own.weight:.0%}",
        ]
        for own in neighbours[:MAX_LINES]
    ]
    rest = neighbours[MAX_LINES:]
    votes: dict[str, float] = defaultdict(float)
    for neighbour in neighbours:
        for label in neighbour.example.labels or ():
            votes[label] += neighbour.weight
    leading = sorted(votes, key=lambda label: -votes[label])[:4]
    return html.fill(
        '<p class="tally">{title}: {tally}</p>{table}{more}',
        title=title,
        tally=html.join((html.label_tag(label, colours, f"{votes[label]:.0%}") for label in leading), " "),
        table=html.table(["Neighbour", "Label", "Distance", "Vote"], rows, "texts"),
        more=html.hint(f"{len(rest)} more share {sum(own.weight for own in rest):.0%}.") if rest else "",
    )


def _uncorrected_mistakes(visit: Visit, view: View) -> Markup:
    """List the training examples that the model gets wrong before the neighbours correct it."""
    current = visit.workspace.current_fit(view.mapped)
    if not (current and current[1] in view.fits.values()):
        return Markup()
    method = current[0].method
    if not isinstance(method, HasNeighbours) or (answers := method.uncorrected_answers()) is None:
        return Markup()
    answerer = "ICL" if method.plan_.cloze.sets else "the language model"
    mistakes = mistaken(doubts(method, answers))
    colours = html.class_colours(view.experiment)
    rows = [
        [_link(view, own.index), tags(own.example.labels, colours), tags(own.said, colours)]
        for own in mistakes[:_MAX_LISTED]
    ]
    about = (
        f"By itself, {answerer} mislabels {len(mistakes):,} of your {len(view.experiment.train):,} examples. "
        "The more it does, the more there is for the neighbours to correct."
    )
    if len(mistakes) > _MAX_LISTED:
        about += f" The first {_MAX_LISTED} are listed."
    table = html.table(["Text", "Label", f"What {answerer} says"], rows, "texts") if rows else ""
    return html.fold(f"Training examples that {answerer} gets wrong", html.hint(about) + table)


def _link(view: View, index: int) -> Markup:
    text = html.clip(view.experiment.train[index].row.display)
    return html.button(text, "pick", "link", split="mapped", index=index)
