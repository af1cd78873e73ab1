"""Draws where the methods go wrong, and where they disagree."""

from collections.abc import Sequence

from fewshot_core.app.session.view import View
from fewshot_core.core.rows import Example
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.mistakes import confused, disputed, scored_rows

from ...charts.labels import tags
from ...framework import html
from ...framework.html import Markup, breakable

_MAX_MATRIX_CLASSES = 12
_MAX_MATRIX_CLASSES_ON_A_PHONE = 4
_MAX_HEADER_LETTERS = 80
_MAX_LISTED = 30
_MAX_MISTAKES = 10


def draw_errors(view: View, method: str = "", opened: Sequence[str] = ()) -> Markup:
    """Draw one method's mistakes. `opened` is a true label and a predicted one, whose texts are listed."""
    scored = {card.name: card for card in view.cards if card.score}
    card = scored.get(method) or view.best or view.leader
    if not (card and card.score):
        return html.hint("There are no scores yet.")
    titles = {name: each.title for name, each in scored.items()}
    chooser = html.choice("Mistakes of", titles, card.name, "look", mistakes=True)
    listed = _texts_behind(view, card.score, *opened) if opened else ""
    return html.actions(chooser, html.hint("Click a count to see its texts.")) + _errors(card.score) + listed


def draw_disagreements(view: View) -> Markup:
    scores = {card.title: card.score for card in view.cards if card.score}
    if len(scores) < 2:
        return html.hint("This needs the scores of two methods.")
    if not (found := disputed(scores.values())):
        return html.hint("The methods agree on every text.")
    colours = html.class_colours(view.experiment)
    examples = scored_rows(view.experiment)

    def answer(score: Score, position: int) -> Markup:
        style = "right" if score.correct[position] else "wrong"
        return html.fill('<span class="{}">{}</span>', style, tags(score.predicted_labels[position], colours))

    rows = [
        [
            _link_to_why(examples[position]),
            tags(examples[position].labels, colours),
            *(answer(score, position) for score in scores.values()),
        ]
        for position in found[:_MAX_LISTED]
    ]
    intro = f"They disagree on {html.count(len(found), 'text')}.{_cut_short(found)}"
    return html.hint(intro) + html.table(["Text", "True label", *scores], rows, "texts stacks")


def _errors(score: Score) -> Markup:
    """Draw a confusion matrix where it fits, and else lists."""
    classes = len(score.per_class)
    if classes > _MAX_MATRIX_CLASSES or score.is_multi_label:
        return _lists(score)
    if classes <= _MAX_MATRIX_CLASSES_ON_A_PHONE:
        return _matrix(score)
    return html.fill(
        '<div class="if-wide">{}</div><div class="if-narrow">{}</div>', _matrix(score), _lists(score)
    )


def _count(score: Score, truth: str, guess: str) -> Markup:
    """Draw one count of the confusion matrix, as a button that lists its texts."""
    if not (rows := score.confusion[truth, guess]):
        return Markup('<span class="cell nil">0</span>')
    share = rows / max(rows, score.per_class[truth or guess].support)
    title = f"{rows} {_describe(truth, guess)}"
    button = html.button(str(rows), "look", "link", title=title, cell=[truth, guess])
    return html.fill('<span class="cell" style="--share:{:.0%}">{}</span>', share, button)


def _matrix(score: Score) -> Markup:
    labels = list(score.per_class)
    body = [
        [
            breakable(truth),
            *(_count(score, truth, guess) for guess in labels),
            f"{own.precision:.2f}",
            f"{own.recall:.2f}",
        ]
        for truth, own in score.per_class.items()
    ]
    style = "matrix upright" if sum(map(len, labels)) > _MAX_HEADER_LETTERS else "matrix"
    return html.table(["true ↓ predicted →", *labels, "Precision", "Recall"], body, style)


def _lists(score: Score) -> Markup:
    """Draw the commonest mistakes, beside each class's precision and recall."""
    pairs = [pair for pair, _ in score.confusion.most_common() if pair[0] != pair[1]]
    commonest = [
        [breakable(truth or "nothing"), breakable(guess or "nothing"), _count(score, truth, guess)]
        for truth, guess in pairs[:_MAX_MISTAKES]
    ]
    mistakes = html.table(["True label", "Most often taken for", "Texts"], commonest, "pairs")
    if len(pairs) > _MAX_MISTAKES:
        mistakes += html.hint(f"The commonest {_MAX_MISTAKES} of {len(pairs):,} kinds of mistake.")
    return html.fill(
        '<div class="matrices"><div>{}</div><div class="by-class">{}</div></div>', mistakes, _by_class(score)
    )


def _by_class(score: Score) -> Markup:
    def shaded(share: float) -> Markup:
        return html.fill('<span class="meter" style="--share:{0:.0%}">{0:.2f}</span>', share)

    rows = [
        [breakable(label), f"{own.support:,}", shaded(own.precision), shaded(own.recall)]
        for label, own in sorted(score.per_class.items(), key=lambda item: item[1].f1)
        if own.support  # one that no scored text has is not known to be weak
    ]
    return html.table(["Label, weakest first", "Texts", "Precision", "Recall"], rows, "pairs")


def _describe(truth: str, guess: str) -> str:
    """Say what happened to the texts of one count, in words that follow "3 texts"."""
    if truth == guess:
        return f"rightly given {truth}"
    if truth and guess:
        return f"of {truth} taken for {guess}"
    return f"with {truth} missed" if truth else f"with {guess} added"


def _texts_behind(view: View, score: Score, truth: str, guess: str) -> Markup:
    if not (found := confused(score, truth, guess)):
        return Markup()
    experiment = view.experiment
    examples = [scored_rows(experiment)[position] for position in found[:_MAX_LISTED]]
    rows = []
    for example in examples:
        adopt = html.button("Add as an example", "edit", "small editing", op="adopt", id=example.id)
        can_be_added = experiment.scored and set(example.labels or ()) <= set(experiment.classes)
        rows.append([_link_to_why(example) + (adopt if can_be_added else "")])
    about = f"{html.count(len(found), 'text')} {_describe(truth, guess)}. Click one to see why."
    table = html.table(["Text"], rows, "texts", ids=[example.id for example in examples])
    return html.hint(about + _cut_short(found)) + table


def _link_to_why(example: Example) -> Markup:
    return html.button(html.clip(example.row.display), "look", "link", scored=example.id, go="why")


def _cut_short(found: Sequence[int]) -> str:
    return f" The first {_MAX_LISTED} are listed." if len(found) > _MAX_LISTED else ""
