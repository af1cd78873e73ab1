"""Why: the words, voices and examples behind each method's answer."""

from collections.abc import Sequence
from typing import Any

from fewshot_core.app.session.reasons import Reasons
from fewshot_core.app.session.view import View
from fewshot_core.core.rows import Example
from fewshot_core.explain.tuning import Contrast, Movement
from fewshot_core.methods.explanation import Explanation

from ..charts.drawings import scatter
from ..framework import markup
from ..framework.markup import Colours, escape
from ..framework.visits import Visit
from ..framework.wiring import Updates, Wiring, display

_GUIDE = (
    "Words marked in blue speak for the label, and those in dashed red against it: that is how the answer "
    "changes when they are left out. In a long text, neighbouring words are judged together."
)
_SHOWN_EXAMPLES, _SHOWN_PARTS = 5, 8
_FAINTEST = 0.1


class WhyPanel:
    def __init__(self) -> None:
        self._why, self.fields, self.displays = display("why"), list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        return {self._why: draw_reasons(view)} if visit.part == "why" else {}

    def connect(self, wiring: Wiring) -> None:
        """It only shows."""


def draw_reasons(view: View) -> str:
    if view.query is None:
        return markup.hint("Type a text above, to see why it gets its label.")
    colours, sections = markup.class_colours(view.experiment.classes), []
    for card in view.cards:
        reasons = view.reasons.get(card.name)
        if reasons and reasons.explanation:
            label = markup.label_tag(
                reasons.explanation.label, colours, markup.percent(reasons.explanation.probabilities.max())
            )
            body = _reasons(reasons, reasons.explanation, colours)
        else:
            waiting = "Working it out…" if card.fit_key else "Not fitted yet. See its card under Compare."
            label, body = "", markup.hint(reasons.problem if reasons and reasons.problem else waiting)
        stale = "<em>out of date</em>" * card.is_out_of_date
        heading = f"<h2>{escape(card.title)}{': ' * bool(label)}{label} {stale}</h2>"
        sections.append(f'<section data-method="{escape(card.name)}">{heading}{body}</section>')
    return f'{markup.hint(_GUIDE)}<div class="reasons">{"".join(sections)}</div>'


def _reasons(reasons: Reasons, found: Explanation, colours: Colours) -> str:
    parts = [
        [
            escape(part.name),
            f"{part.weight:.0%}",
            markup.label_tag(
                found.classes[int(part.probabilities.argmax())],
                colours,
                markup.percent(part.probabilities.max()),
            ),
        ]
        for part in found.parts[:_SHOWN_PARTS]
    ]
    votes = [[*_example(n.example, colours), f"{n.weight:.0%}"] for n in found.neighbours[:_SHOWN_EXAMPLES]]
    return (
        _marked(found)
        + (markup.table(["Voice", "Share", "Says"], parts, "texts") if parts else "")
        + (markup.table(["Most similar examples", "Label", "Vote"], votes, "texts") if votes else "")
        + (_contrast(reasons.contrast, reasons.examples, colours) if reasons.contrast else "")
        + (_movement(reasons.movement, reasons.examples, colours) if reasons.movement else "")
    )


def _marked(found: Explanation) -> str:
    text, pieces, done = found.row.text, [], 0
    strongest = max([_FAINTEST, *(abs(word.effect) for word in found.words)])
    for word in found.words:
        if (strength := abs(word.effect) / strongest) >= _FAINTEST:
            side = "for" if word.effect > 0 else "against"
            attributes = f'class="{side}" style="--share:{strength:.0%}" title="{side}, {word.effect:+.2f}"'
            pieces += [
                escape(text[done : word.start]),
                f"<mark {attributes}>{escape(text[word.start : word.end])}</mark>",
            ]
            done = word.end
    return f'<p class="marked">{"".join(pieces)}{escape(text[done:])}</p>'


def _example(example: Example, colours: Colours) -> list[str]:
    return [escape(markup.clip(example.row.display, 160)), markup.label_tag(example.label, colours)]


def _contrast(contrast: Contrast, examples: Sequence[Example], colours: Colours) -> str:
    roles = [(contrast.anchor, "most like your text"), (contrast.pulled_towards, "pulled towards")]
    roles += [(number, "pushed from") for number in contrast.pushed_from[:3]]
    rows = [[*_example(examples[number], colours), role] for number, role in roles if number is not None]
    return markup.table(["In its last training step", "Label", "Role"], rows, "texts")


def _movement(moved: Movement, examples: Sequence[Example], colours: Colours) -> str:
    tones = [markup.colour_of(examples[number].label, colours) for number in moved.numbers]
    figures = (
        f"<figure>{scatter(points, tones, about)}<figcaption>{markup.hint(about)}</figcaption></figure>"
        for points, about in (
            (moved.before, "Your examples before tuning (PCA)"),
            (moved.after, "After tuning on them"),
        )
    )
    return f'<div class="pair">{"".join(figures)}</div>'
