"""Draws the pictures of Why's steps. Each shows every number that its step's arithmetic needs."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import logsumexp

from fewshot_core.core.rows import Example
from fewshot_core.explain.walkthrough import Blank, Walkthrough, Word
from fewshot_core.methods.capabilities import Part
from fewshot_core.plots.colours import UNKNOWN_COLOUR
from fewshot_core.plots.style import ACCENT

from ...charts.labels import bar, bars, tags
from ...framework import html
from ...framework.html import Colours, Markup

_MOST_COLUMNS = 4
_MOST_TERMS = 6
_MOST_LABEL_WORDS = 6
_MOST_DEMONSTRATIONS = 6
_NEGLIGIBLE = 1e-3
_OTHERS = "the others"


def prompt(blank: Blank) -> Markup:
    """Draw the prompt: its demonstrations in grey, then the text with its blank."""
    shown = [html.clip(text, 140) for text in blank.demonstrations[:_MOST_DEMONSTRATIONS]]
    if more := len(blank.demonstrations) - len(shown):
        shown.append(f"… and {more} more")
    before = blank.before if len(blank.before) <= 200 else "…" + blank.before[-200:]
    return html.fill(
        '<div class="prompt">{demonstrations}'
        '<p>{before}<mark role="img" aria-label="blank">?</mark>{after}</p></div>',
        demonstrations=html.join(html.fill("<small>{}</small>", text) for text in shown),
        before=before,
        after=html.clip(blank.after, 200),
    )


def top_words(words: Sequence[Word], colours: Colours) -> Markup:
    """Draw a bar for each word. A label word has its class's colour, and names the class."""
    return html.join(
        html.fill(
            '<div class="bar word" style="--share:{share:.1%};--tone:{colour}">'
            "<span>{word}</span><b>{figure}</b></div>",
            share=word.probability / words[0].probability,
            colour=html.colour_of(word.label or "", colours),
            word=html.fill("<strong>{}</strong> → {}", word.text, word.label) if word.label else word.text,
            figure=_precise_percent(word.probability),
        )
        for word in words
    )


def label_words(blank: Blank, classes: Sequence[str], colours: Colours) -> Markup:
    """Draw each label word's probability in the blank, beside its share among the label words alone."""
    assert blank.answer is not None
    if not blank.label_words:
        return class_bars(blank.answer, classes, colours)
    ranked = sorted(zip(blank.label_words, blank.answer, strict=True), key=lambda pair: -pair[1])
    rows = [
        [
            word.text,
            "<0.1%" if share < _NEGLIGIBLE else _precise_percent(word.probability),
            bar(word.label or "", share, colours.get(word.label or "", UNKNOWN_COLOUR)),
        ]
        for word, share in ranked[:_MOST_LABEL_WORDS]
    ]
    if rest := ranked[_MOST_LABEL_WORDS:]:
        together = _precise_percent(sum(word.probability for word, _ in rest))
        rows.append([_OTHERS, together, bar(_OTHERS, sum(share for _, share in rest), UNKNOWN_COLOUR)])
    return _table(["Word", "In the blank", "Rescaled"], rows, "label-words")


def class_bars(probabilities: np.ndarray, classes: Sequence[str], colours: Colours) -> Markup:
    ranked = sorted(zip(classes, probabilities.tolist(), strict=True), key=lambda pair: -pair[1])
    return bars(dict(ranked), colours, decided=4)


def weights(shares: Mapping[str, float]) -> Markup:
    return html.join(bar(name, share, ACCENT) for name, share in shares.items())


def captioned(*pictures: tuple[str, Markup]) -> Markup:
    """Put pictures side by side, each under its caption."""
    each = (html.fill("<div><h4>{}</h4>{}</div>", caption, picture) for caption, picture in pictures)
    return html.fill('<div class="side-by-side">{}</div>', html.join(each))


def examples(rows: Sequence[tuple[str, Example]], colours: Colours) -> Markup:
    """List examples, each with its label and after a note of its role."""
    return html.join(
        html.fill(
            '<p class="example"><small>{role} {labels}</small>{text}</p>',
            role=html.fill("<b>{}</b>", role) if role else "",
            labels=tags(example.labels, colours),
            text=html.clip(example.row.display, 110),
        )
        for role, example in rows
    )


def sum_of_terms(walk: Walkthrough, colours: Colours) -> Markup:
    """Draw a sum: each term's weight times its probabilities, in percent, with the answer below."""
    terms = list(walk.terms)
    if len(terms) > _MOST_TERMS:
        rest = terms[_MOST_TERMS - 1 :]
        weight = sum(term.weight for term in rest)
        mean = sum(term.weight * term.probabilities for term in rest) / weight
        terms[_MOST_TERMS - 1 :] = [Part(f"{len(rest)} more", weight, np.asarray(mean))]
    columns = _columns(walk)

    def cells(values: np.ndarray, unit: str = "") -> list[Markup]:
        shares = {name: values[places].sum() for name, places in columns.items()}
        return [_cell(f"{100 * share:.1f}{unit}", share, name, colours) for name, share in shares.items()]

    rows = [
        [
            html.fill("{} <small>× {:.0%}</small>", term.name, term.weight),
            *cells(term.weight * term.probabilities),
        ]
        for term in terms
    ]
    return _table(_header(columns, colours), rows, "sum", [["Answer", *cells(walk.answer, "%")]])


def sum_of_evidence(walk: Walkthrough, colours: Colours) -> Markup:
    """Draw each input's evidence for the likeliest classes, the totals, and the answer that they give."""
    columns = _columns(walk)
    totals = np.sum(list(walk.evidence.values()), axis=0)
    largest = max(float(np.abs(own).max()) for own in walk.evidence.values()) or 1.0

    def cell(values: np.ndarray, name: str) -> str:
        if len(columns[name]) > 1:  # evidence for different classes cannot be added
            return ""
        value = float(values[columns[name][0]])
        return _cell(f"{value:+.2f}", max(value, 0) / largest, name, colours)

    ranked = sorted(walk.evidence.items(), key=lambda item: -item[1][walk.answer.argmax()])
    rows = [
        [name.capitalize(), *(cell(values, own) for own in columns)]
        for name, values in ranked
        if values.any()
    ]
    shares = {name: walk.answer[places].sum() for name, places in columns.items()}
    footer = [
        [
            "Total",
            *(
                _cell(f"{logsumexp(totals[places]):+.2f}", 0, name, colours)
                for name, places in columns.items()
            ),
        ],
        ["Answer", *(_cell(f"{share:.1%}", share, name, colours) for name, share in shares.items())],
    ]
    return _table(_header(columns, colours), rows, "evidence", footer)


def _columns(walk: Walkthrough) -> dict[str, list[int]]:
    """Choose a table's columns: the likeliest classes by name, and one for all the others together."""
    ranked = np.argsort(-walk.answer, kind="stable").tolist()
    if len(ranked) <= _MOST_COLUMNS or walk.is_multi_label:
        return {walk.classes[place]: [place] for place in ranked[:_MOST_COLUMNS]}
    named = {walk.classes[place]: [place] for place in ranked[: _MOST_COLUMNS - 1]}
    return {**named, f"{len(ranked) - len(named)} others": ranked[len(named) :]}


def _header(columns: Mapping[str, list[int]], colours: Colours) -> list[str]:
    return ["Part", *(html.label_tag(name, colours) for name in columns)]


def _cell(figure: str, share: float, label: str, colours: Colours) -> Markup:
    return html.fill(
        '<span class="bar" style="--share:{:.1%};--tone:{}">{}</span>',
        share,
        html.colour_of(label, colours),
        figure,
    )


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str]], style: str, footer: Sequence[Sequence[str]] = ()
) -> Markup:
    def lines(own: Sequence[Sequence[str]]) -> Markup:
        cells = (html.join(html.fill("<td>{}</td>", cell) for cell in row) for row in own)
        return html.join(html.fill("<tr>{}</tr>", row) for row in cells)

    return html.fill(
        '<table class="{style}"><thead><tr>{head}</tr></thead>'
        "<tbody>{body}</tbody><tfoot>{foot}</tfoot></table>",
        style=style,
        head=html.join(html.fill('<th scope="col">{}</th>', name) for name in header),
        body=lines(rows),
        foot=lines(footer),
    )


def _precise_percent(probability: float) -> str:
    """Write a percentage to three significant figures, however small it is."""
    return np.format_float_positional(100 * probability, 3, unique=False, fractional=False, trim="-") + "%"
