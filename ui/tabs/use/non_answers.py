"""Shows which texts are counted apart as no answer, and lets the user change that list."""

from fewshot_core.app.use.file_in_use import with_non_answer
from fewshot_core.core.non_answers import NonAnswers, ShortAnswers
from fewshot_core.core.rows import Row

from ...framework import html
from ...framework.wiring import Wiring

LISTED_KINDS = ("non-answers", "possible-non-answers")  # the warnings that this list takes the place of
_SHOWN = 40


def connect(wiring: Wiring) -> None:
    what = "changing the non-answers"
    wiring.edit("non-answer", with_non_answer, ["text", "value"], what, where="shares")
    wiring.edit(
        "add-non-answer", lambda now, text: with_non_answer(now, text, True), ["value"], what, "shares"
    )


def draw(found: ShortAnswers, non_answers: NonAnswers) -> html.Markup:
    """Draw a box for each text that was `found`, ticked if it is among the present `non_answers`."""
    counts = {**found.left_out, **found.doubtful}
    commonest = sorted(counts, key=lambda text: (-counts[text], text))[:_SHOWN]
    ticks = (
        html.fill(
            '<span data-id="{}">{}</span>',
            text,
            html.tick(
                f"{html.clip(text, 40)} ({counts[text]:,})",
                Row.of(text) in non_answers,
                op="non-answer",
                text=text,
            ),
        )
        for text in commonest
    )
    content = [
        html.hint("A ticked text gets no label, and is counted apart as blanks are."),
        html.fill('<div class="non-answers">{}</div>', html.join(ticks)),
        html.entry("Another text that is no answer", "no opinion", "Add", op="add-non-answer"),
    ]
    title = f"Non-answers: {html.count(sum(found.left_out.values()), 'row')}"
    if found.doubtful:
        title += f", and perhaps {sum(found.doubtful.values()):,} more"
    return html.fold(title, html.join(content), is_open=bool(counts))
