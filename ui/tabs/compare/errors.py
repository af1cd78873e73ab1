"""Where the methods go wrong, as HTML."""

from collections.abc import Sequence

from fewshot_core.app.analyses.mistakes import confused, disputed, scored_rows
from fewshot_core.app.session.view import Card, View
from fewshot_core.core.rows import Example
from fewshot_core.evaluation.metrics import Score

from ...charts.labels import tags
from ...framework import markup
from ...framework.markup import breakable, escape

_MAX_MATRIX_CLASSES, _MAX_ON_A_PHONE, _MAX_HEADER_LETTERS = 12, 4, 80
_MAX_LISTED, _MAX_MISTAKES = 30, 10


def draw_errors(view: View, method: str = "", opened: Sequence[str] = ()) -> str:
    """Of one method. `opened` is a true label and a predicted one, whose texts are listed."""
    scored = {card.name: card for card in view.cards if card.score}
    if not ((card := scored.get(method, view.best)) and card.score):
        return markup.hint("There are no scores yet.")
    titles = {name: each.title for name, each in scored.items()}
    chooser = markup.choice("Mistakes of", titles, card.name, "look", mistakes=True)
    listed = _opened(view, card.score, *opened) if opened else ""
    return (
        f'<div class="actions">{chooser}{markup.hint("Click a count to see its texts.")}</div>'
        f"{_errors(card.score, is_live=True)}{listed}"
    )


def draw_all_errors(cards: Sequence[Card]) -> str:
    """For a report."""
    return "".join(
        f"<h3>{escape(card.title)}</h3>{_errors(card.score, is_live=False)}" for card in cards if card.score
    )


def draw_disagreements(view: View, is_live: bool = True) -> str:
    scores = {card.title: card.score for card in view.cards if card.score}
    if len(scores) < 2:
        return markup.hint("This needs the scores of two methods.")
    if not (found := disputed(scores.values())):
        return markup.hint("The methods agree on every text.")
    colours, examples = markup.class_colours(view.experiment.classes), scored_rows(view.experiment)
    rows = [
        [
            _text(examples[at], is_live),
            tags(examples[at].labels, colours),
            *(
                f'<span class="{"right" if score.correct[at] else "wrong"}">'
                f"{tags(score.predicted_labels[at], colours)}</span>"
                for score in scores.values()
            ),
        ]
        for at in found[:_MAX_LISTED]
    ]
    intro = f"They disagree on {markup.count(len(found), 'text')}.{_cut_short(found)}"
    return markup.hint(intro) + markup.table(["Text", "True label", *scores], rows, "texts stacks")


def _errors(score: Score, is_live: bool) -> str:
    classes = len(score.per_class)
    if classes > _MAX_MATRIX_CLASSES or score.is_multi_label:
        return _lists(score, is_live)
    if classes <= _MAX_ON_A_PHONE or not is_live:
        return _matrix(score, is_live)
    matrix, lists = _matrix(score, is_live), _lists(score, is_live)
    return f'<div class="if-wide">{matrix}</div><div class="if-narrow">{lists}</div>'


def _count(score: Score, truth: str, guess: str, is_live: bool) -> str:
    if not (rows := score.confusion[truth, guess]):
        return '<span class="cell nil">0</span>'
    share = rows / max(rows, score.per_class[truth or guess].support)
    title = f"{rows} {_told(truth, guess)}"
    shown = markup.button(str(rows), "look", "link", title=title, cell=[truth, guess]) if is_live else rows
    return f'<span class="cell" style="--share:{share:.0%}">{shown}</span>'


def _matrix(score: Score, is_live: bool) -> str:
    labels = list(score.per_class)
    body = [
        [
            breakable(truth),
            *(_count(score, truth, guess, is_live) for guess in labels),
            f"{of.precision:.2f}",
            f"{of.recall:.2f}",
        ]
        for truth, of in score.per_class.items()
    ]
    style = "matrix upright" if sum(map(len, labels)) > _MAX_HEADER_LETTERS else "matrix"
    return markup.table(["true ↓ predicted →", *labels, "Precision", "Recall"], body, style)


def _lists(score: Score, is_live: bool) -> str:
    pairs = [pair for pair, _ in score.confusion.most_common() if pair[0] != pair[1]]
    commonest = [
        [breakable(truth or "nothing"), breakable(guess or "nothing"), _count(score, truth, guess, is_live)]
        for truth, guess in pairs[:_MAX_MISTAKES]
    ]
    mistakes = markup.table(["True label", "Most often taken for", "Texts"], commonest, "pairs")
    if len(pairs) > _MAX_MISTAKES:
        mistakes += markup.hint(f"The commonest {_MAX_MISTAKES} of {len(pairs):,} kinds of mistake.")
    return f'<div class="matrices"><div>{mistakes}</div><div class="by-class">{_by_class(score)}</div></div>'


def _by_class(score: Score) -> str:
    def shaded(share: float) -> str:
        return f'<span class="meter" style="--share:{share:.0%}">{share:.2f}</span>'

    rows = [
        [breakable(label), f"{of.support:,}", shaded(of.precision), shaded(of.recall)]
        for label, of in sorted(score.per_class.items(), key=lambda item: item[1].f1)
        if of.support  # one that no scored text has is not known to be weak
    ]
    return markup.table(["Label, weakest first", "Texts", "Precision", "Recall"], rows, "pairs")


def _told(truth: str, guess: str) -> str:
    if truth == guess:
        return f"rightly given {truth}"
    if truth and guess:
        return f"of {truth} taken for {guess}"
    return f"with {truth} missed" if truth else f"with {guess} added"


def _opened(view: View, score: Score, truth: str, guess: str) -> str:
    if not (found := confused(score, truth, guess)):
        return ""
    experiment, rows = view.experiment, []
    for example in (scored_rows(experiment)[at] for at in found[:_MAX_LISTED]):
        adopt = markup.button("Add as an example", "edit", "small editing", op="adopt", id=example.id)
        is_new = experiment.scored and set(example.labels or ()) <= set(experiment.classes)
        rows.append([_text(example, is_live=True) + (adopt if is_new else "")])
    about = (
        f"{markup.count(len(found), 'text')} {_told(truth, guess)}. Click one to see why.{_cut_short(found)}"
    )
    return markup.hint(about) + markup.table(["Text"], rows, "texts")


def _text(example: Example, is_live: bool) -> str:
    text = markup.clip(example.row.display)
    return markup.button(text, "look", "link", scored=example.id, go="why") if is_live else escape(text)


def _cut_short(found: Sequence[int]) -> str:
    return f" The first {_MAX_LISTED} are listed." if len(found) > _MAX_LISTED else ""
