"""Offers a file's other open questions for coding, and one download with all of them."""

from typing import Any

from fewshot_core.app.use.file_in_use import FileInUse
from fewshot_core.app.use.questions import OpenQuestion, with_question
from fewshot_core.store.records import Session

from ...framework import html
from ...framework.visits import Visit
from .shared import file_in_use

_OFFERED = 8  # columns


def code_next(visit: Visit, payload: dict[str, Any]) -> None:
    """Start on another column: in this session with its themes, or in a new one."""
    source_id = int(payload["source"])
    column = str(payload["column"])
    workspace = visit.workspace
    if payload.get("is_new"):
        name = f"{workspace.experiment.source_with_id(source_id).name}: {html.clip(column, 60)}"
        visit.open(Session(name, with_question(workspace.experiment, source_id, column, is_new=True)))
        visit.announce(f'"{column}" has a session of its own now. Add its codebook, or label some.', "info")
        return
    workspace.edit(lambda now: with_question(now, source_id, column, is_new=False), "adding a question")
    file_in_use(visit).open_source(workspace.experiment.sources[-1].id)


def draw(use: FileInUse, suffix: str) -> html.Markup:
    parts = []
    if len(use.questions) > 1:
        caption = f"Download with all {len(use.questions)} questions"
        button = html.button(caption, "manage", "primary", file="download", suffix=suffix, all_questions=True)
        parts += [html.actions(button), html.hint("; ".join(map(_where, use.questions)))]
    if use.file and use.uncoded_columns:
        rows = [_offer(column, use.file.source or 0) for column in use.uncoded_columns[:_OFFERED]]
        parts.append(html.fold("Code another question of this file", html.join(rows), is_open=True))
    return html.join(parts)


def _where(question: OpenQuestion) -> str:
    session = f"session {question.session.id}" if question.session else "this session"
    return f'"{html.clip(question.title, 60)}" from {session}'


def _offer(column: str, source_id: int) -> html.Markup:
    command: dict[str, Any] = {"op": "next-question", "source": source_id, "column": column}
    return html.actions(
        html.fill("<span>{}</span>", html.clip(column, 80)),
        html.button("With these themes", "edit", "small", **command),
        html.button("With other themes", "edit", "small", is_new=True, go="texts", **command),
    )
