"""Where the methods go wrong, as HTML."""

from collections.abc import Sequence

from fewshot_core.app.session.view import Card, View
from fewshot_core.evaluation.metrics import Score

from ...framework import markup
from ...framework.markup import escape

_MAX_MATRIX_CLASSES = 12
_MAX_LISTED, _MAX_MISTAKES = 30, 10


def draw_disagreements(view: View, is_live: bool = True) -> str:
    scores = {card.title: card.score for card in view.cards if card.score}
    if len(scores) < 2:
        return markup.hint("This needs the scores of two methods.")
    colours, examples = (
        markup.class_colours(view.experiment.classes),
        view.experiment.scored or view.experiment.train,
    )
    answers = list(zip(*(score.predictions for score in scores.values()), strict=True))
    if not (found := [index for index, labels in enumerate(answers) if len(set(labels)) > 1]):
        return markup.hint("The methods agree on every text.")
    rows = [
        [
            _text(view, index, is_live),
            markup.label_tag(examples[index].label, colours),
            *(
                markup.label_tag(label, colours, "" if label == examples[index].label else "✗")
                for label in answers[index]
            ),
        ]
        for index in found[:_MAX_LISTED]
    ]
    intro = f"They disagree on {markup.count(len(found), 'text')}.{_cut_short(found)}"
    return markup.hint(intro) + markup.table(["Text", "True label", *scores], rows, "texts")


def draw_errors(view: View, opened: Sequence[str] = (), is_live: bool = True) -> str:
    """`opened` names a method, a true label and a predicted one, whose texts are listed."""
    blocks = [
        f"<section><h3>{escape(card.title)}</h3>{_errors(card, card.score, is_live)}"
        f"{_opened(view, card.score, *opened[1:]) if card.name in opened[:1] else ''}</section>"
        for card in view.cards
        if card.score
    ]
    if not blocks:
        return markup.hint("There are no scores yet.")
    return (
        markup.hint("Click a count to see its texts.") * is_live
        + f'<div class="matrices">{"".join(blocks)}</div>'
    )


def _errors(card: Card, score: Score, is_live: bool) -> str:
    def count(truth: str, guess: str) -> str:
        rows = score.confusion[truth, guess]
        share = rows / max(1, score.per_class[truth].support)
        title = f"{rows} of {truth} taken for {guess}"
        shown = markup.button(str(rows), "look", "link", title=title, cell=[card.name, truth, guess])
        return f'<span class="cell" style="--share:{share:.0%}">{shown if is_live and rows else rows}</span>'

    if len(labels := list(score.per_class)) > _MAX_MATRIX_CLASSES:
        pairs = [pair for pair, _ in score.confusion.most_common() if pair[0] != pair[1]]
        listed = [
            [escape(truth), escape(guess), count(truth, guess)] for truth, guess in pairs[:_MAX_MISTAKES]
        ]
        rest = f"The commonest {_MAX_MISTAKES} of {len(pairs):,} kinds of mistake." * (
            len(pairs) > _MAX_MISTAKES
        )
        return markup.hint(rest) + markup.table(
            ["True label", "Most often mistaken for", "Texts"], listed, "pairs"
        )
    body = [
        [escape(truth), *(count(truth, guess) for guess in labels), f"{of.precision:.2f}", f"{of.recall:.2f}"]
        for truth, of in score.per_class.items()
    ]
    return markup.table(["true ↓ predicted →", *labels, "Precision", "Recall"], body, "matrix")


def _opened(view: View, score: Score, truth: str, guess: str) -> str:
    pairs = enumerate(zip(score.truths, score.predictions, strict=True))
    found = [index for index, pair in pairs if pair == (truth, guess)]
    about = f"{markup.count(len(found), 'text')} of {truth}, taken for {guess}.{_cut_short(found)}"
    return markup.hint(about) + markup.table(
        ["Text"], ([_text(view, n, True)] for n in found[:_MAX_LISTED]), "texts"
    )


def _text(view: View, index: int, is_live: bool) -> str:
    example = (view.experiment.scored or view.experiment.train)[index]
    if not is_live:
        return escape(markup.clip(example.row.display))
    link = markup.button(
        markup.clip(example.row.display), "pick", "link", split="scored", index=index, go="why"
    )
    is_new = view.experiment.scored and example.label in view.experiment.classes
    return link + (
        markup.button("Add as an example", "apply", "small editing", adopt=example.id) if is_new else ""
    )


def _cut_short(found: Sequence[int]) -> str:
    return f" The first {_MAX_LISTED} are listed." * (len(found) > _MAX_LISTED)
