"""The one public endpoint. The page's other handlers are private, and may change."""

from typing import Any

import gradio as gr

from fewshot_core.core.errors import FewshotError, InputError
from fewshot_core.workbench.answers import answer_from_session

from .visits import Visits

_OUT_OF_DATE = (
    "This answer is out of date: the session has changed since the method was fitted. Open the session, and "
    "tick or train the method."
)


def add_endpoint(visits: Visits) -> None:
    def predict(
        session: int, text: str, method: str = "knn-c", text_b: str = "", resume_code: str = ""
    ) -> dict[str, Any]:
        """Classify a text with a method that was fitted in a saved session.

        Args:
            session: the session's number, as in the page's address.
            text: the text to classify.
            method: a fitted method's name, such as knn-c.
            text_b: the second text, for pairs.
            resume_code: the owner's resume code, on a hosted server.
        """
        try:
            if not (isinstance(session, int | str | float) and str(session).removesuffix(".0").isdecimal()):
                raise InputError("The session must be a whole number: the one in the page's address.")
            found, is_out_of_date = answer_from_session(
                visits.bench,
                visits.sessions_of(str(resume_code)),
                int(str(session).removesuffix(".0")[:19]),
                str(method),
                {"text": text, "text_b": text_b or None},
            )
        except FewshotError as error:
            raise gr.Error(str(error), print_exception=False) from error  # for a program; no page shows it
        return {
            "label": found.label,
            "probabilities": dict(found.probabilities),
            "warnings": [_OUT_OF_DATE] * is_out_of_date + list(found.notes),
            "fit": found.fit_key,
            "out_of_date": is_out_of_date,
        }

    gr.api(predict, api_name="predict", concurrency_limit=8)
