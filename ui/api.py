"""Adds the page's one public endpoint. The page's other handlers are private, and may change."""

from dataclasses import asdict
from typing import Any

import gradio as gr

from fewshot_core.app.endpoint import serve
from fewshot_core.core.errors import FewshotError, InputError

from .framework.visits import Visits


def add_endpoint(visits: Visits) -> None:
    def predict(
        session: int,
        text: str = "",
        method: str = "knn-c",
        text_b: str = "",
        resume_code: str = "",
        max_error: float = 0,
        texts: list[str | dict[str, str]] | None = None,
        version: int = 0,
    ) -> dict[str, Any]:
        """Classify a text with a method that was fitted in a saved session.

        Args:
            session: the session's number, as in the page's address.
            text: the text to classify.
            method: a fitted method's name, such as knn-c.
            text_b: the second text, for pairs.
            resume_code: the owner's resume code, on a hosted server.
            max_error: the share of errors to accept among answers that are not sent for review, such as 0.05.
            texts: a batch, in place of text. A pair is an object with text and text_b.
            version: a saved version's number, in place of the method's latest fit.
        """
        try:
            served = serve(
                visits.lab,
                visits.sessions_of(str(resume_code)),
                _whole(session, "The session must be a whole number: the one in the page's address."),
                str(method),
                [{"text": text, "text_b": text_b or None}] if texts is None else _batch(texts, text),
                max_error or None,
                _whole(version or 0, "The version must be a whole number, as the page lists it.") or None,
            )
        except FewshotError as error:
            raise gr.Error(str(error), print_exception=False) from error  # for a program; no page shows it
        answers = [asdict(answer) for answer in served.verdicts]
        shared = {"warnings": served.warnings, "fit": served.fit_key, "out_of_date": served.is_out_of_date}
        if texts is not None:
            return {"answers": answers, **shared}
        return {**answers[0], **shared, "warnings": served.warnings + answers[0]["warnings"]}

    gr.api(predict, api_name="predict", concurrency_limit=8)


def _whole(value: object, refusal: str) -> int:
    if not (isinstance(value, int | str | float) and (digits := str(value).removesuffix(".0")).isdecimal()):
        raise InputError(refusal)
    return int(digits[:19])


def _batch(texts: object, text: str) -> list[dict[str, Any]]:
    if text or not (isinstance(texts, list) and texts):
        raise InputError("Send either one text, or texts as a list of at least one.", "query")
    return [item if isinstance(item, dict) else {"text": item} for item in texts]
