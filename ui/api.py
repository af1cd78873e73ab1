"""The one public endpoint. The page's other handlers are private, and may change."""

from typing import Any

import gradio as gr

from fewshot_core.core.errors import FewshotError
from fewshot_core.methods.inputs import as_rows

from .markup import escape
from .visits import Visits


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
        bench, sessions = visits.bench, visits.sessions_of(str(resume_code))
        try:
            fitted = bench.session_fit(sessions, int(session), str(method)).method
            rows = as_rows([{"text": text, "text_b": text_b or None}])
            probabilities = bench.scheduler.run_now(lambda _: fitted.predict_proba(rows)[0], sessions.owner)
        except FewshotError as error:
            raise gr.Error(escape(error), print_exception=False) from error
        return {
            "label": fitted.class_names_[probabilities.argmax()],
            "probabilities": dict(zip(fitted.class_names_, probabilities.tolist(), strict=True)),
            "warnings": list(fitted._notes_for(rows, "this text")),
        }

    gr.api(predict, api_name="predict", concurrency_limit=8)
