"""Highlights the words, and names the passage, that speak for a text's label."""

from fewshot_core.methods.explaining.explanation import Explanation

from ...framework import html
from ...framework.html import Colours, Markup

_SHOWN_LABELS = 4
_FAINTEST = 0.1
_GUIDE = Markup(
    '<p class="hint guide">Which words matter? Leaving each one out shows whether it speaks '
    '<mark class="for">for the label</mark> or <mark class="against">against it</mark>.</p>'
)


def draw_highlights(found: Explanation | None, colours: Colours) -> Markup:
    """Draw the text with its word importances, once for each of its labels."""
    if found is None:
        return html.fill('<div class="importances">{}</div>', html.hint("Measuring which words matter…"))
    measured = f"Measured {len(found.marks)} of {len(found.marks) + len(found.unmeasured)}…"
    labels = found.labels[:_SHOWN_LABELS] or [found.label]
    return html.fill(
        '<div class="importances" style="--label:{colour}">{guide}{texts}{progress}</div>',
        colour=html.colour_of(found.label, colours),
        guide=_GUIDE,
        texts=html.join(_for_label(found, label, colours) for label in labels),
        progress=html.hint(measured) if found.unmeasured else "",
    )


def _for_label(found: Explanation, label: str, colours: Colours) -> Markup:
    column = found.classes.index(label)
    title = Markup()
    if found.label_mode.is_multi_label:
        tag = html.label_tag(label, colours, html.percent(found.probabilities[column]))
        title = html.fill("<h3>{}{}</h3>", "" if found.labels else "The nearest is ", tag)
    texts = (_marked(found, field, column, colours) for field in ("text", "text_b") if found.row.get(field))
    return title + _passages(found, label, colours) + html.join(texts)


def _marked(found: Explanation, field: str, column: int, colours: Colours) -> Markup:
    text = found.row.get(field) or ""
    pieces: list[str] = []
    done = 0
    strongest = max([_FAINTEST, *(abs(mark.effects[column]) for mark in found.marks)])
    for mark in (mark for mark in found.marks if mark.span.field == field):
        effect = mark.effects[column]
        if (strength := abs(effect) / strongest) >= _FAINTEST:
            highlighted = html.fill(
                '<mark class="{side}" style="--share:{strength:.0%}" title="{side}, {effect:+.2f}">'
                "{text}</mark>",
                side="for" if effect > 0 else "against",
                strength=strength,
                effect=effect,
                text=mark.span.text_in(found.row),
            )
            pieces += [text[done : mark.span.start], highlighted]
            done = mark.span.end
    return html.fill(
        '<p class="marked" tabindex="0" style="--label:{}">{}</p>',
        html.colour_of(found.classes[column], colours),
        html.join([*pieces, text[done:]]),
    )


def _passages(found: Explanation, label: str, colours: Colours) -> Markup:
    """Draw a bar for each window of a long text: how likely the label is from that passage alone."""
    if (deciding := found.deciding_passage(label)) is None:
        return Markup()
    column = found.classes.index(label)
    columns = (
        html.fill(
            '<i class="{style}" style="--share:{share:.0%}" title="{share:.0%}: {opening}"></i>',
            style="decided" if passage is deciding else "",
            share=passage.probabilities[column],
            opening=html.clip(passage.span.text_in(found.row), 80),
        )
        for passage in found.passages
    )
    about = (
        f"Passage {found.passages.index(deciding) + 1} of {len(found.passages)} speaks most for {label}, "
        f"with {html.percent(deciding.probabilities[column])} by itself: "
        f"“{html.clip(deciding.span.text_in(found.row).strip(), 140)}”"
    )
    return html.fill(
        '<div class="passages"><div style="--tone:{}">{}</div>{}</div>',
        html.colour_of(label, colours),
        html.join(columns),
        html.hint(about),
    )
