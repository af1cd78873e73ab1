"""Builds the FastAPI application that serves a classifier."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from ... import __version__
from ...core.limits import MAX_TEXT_CHARACTERS
from ..classifier import Classifier, as_classifier
from . import limits, protocol
from .admission import Admission
from .batching import Batcher, probe
from .limits import RequestRefused
from .metrics import Metrics
from .protocol import HubRequest, Parameters, Prediction, PredictRequest, Reply

_CLIENT_GONE = 499  # as nginx logs it


class _Service:
    """Each public method is a route, and its docstring is shown at /docs."""

    def __init__(self, classifier: Classifier, name: str, token: str, commit: str | None) -> None:
        self._classifier = classifier
        self._model = classifier.answerer
        self._name = name
        self._commit = commit
        self._is_healthy = False  # until a probe succeeds, and again after any failure
        self._probing = asyncio.Lock()
        self._admission = Admission(token)
        self._metrics = Metrics(classifier, lambda: self._admission.requests)
        self._batcher = Batcher(classifier, self._metrics.count_batch)

    async def predict(self, request: Request) -> Response:
        """Classify as text-embeddings-inference does: give the classes of a text, a pair or a batch."""
        return await self._counted(request, self._as_tei)

    async def classify(self, request: Request) -> Response:
        """Classify as huggingface_hub's InferenceClient expects: give a list of classes for each text."""
        return await self._counted(request, self._as_hub)

    async def health(self) -> Response:
        """Answer an empty 200 while the classifier works, or else 503. No token is needed."""
        async with self._probing:
            if not self._is_healthy:
                try:
                    await asyncio.to_thread(probe, self._classifier)
                except Exception as error:
                    raise RequestRefused(
                        "Unhealthy", f"The classifier fails with a {type(error).__name__}."
                    ) from None
                self._is_healthy = True
        return Response()

    async def info(self, request: Request) -> Response:
        """Give the classes, the limits, any drift and, while there is none, the error-rate guarantee."""
        self._admission.check_caller(request)
        classes = self._classifier.classes
        drift = self._metrics.drift()
        promise = None if drift.found else self._classifier.promise
        numbers = {
            "id2label": dict(enumerate(classes)),
            "label2id": {name: i for i, name in enumerate(classes)},
        }
        return JSONResponse(
            {
                "model_id": self._name,
                "model_sha": self._commit,
                "model_type": {"classifier": numbers},
                "version": __version__,
                "method": self._model.title,
                "pairs": self._model.is_pair,
                "multi_label": self._classifier.is_multi_label,
                "promise": promise and {**asdict(promise), "summary": promise.summary},
                "drift": {"found": drift.found, "summary": drift.summary},
                "max_client_batch_size": limits.MAX_TEXTS,
                "max_concurrent_requests": limits.MAX_REQUESTS,
                "max_request_bytes": limits.MAX_BODY_BYTES,
                "max_text_characters": MAX_TEXT_CHARACTERS,
            }
        )

    async def metrics(self, request: Request) -> Response:
        """Report traffic, answers and drift, in Prometheus's text format."""
        self._admission.check_caller(request)
        return Response(self._metrics.as_text(), media_type=CONTENT_TYPE_LATEST)

    async def _as_tei(self, request: Request, body: bytes) -> Any:
        asked = protocol.parse(PredictRequest, body)
        is_batch = protocol.is_tei_batch(asked.inputs)
        answers = await self._answers(request, asked.inputs if is_batch else [asked.inputs])
        ranked = [answer.ranked(self._model, bool(asked.raw_scores)) for answer in answers]
        return ranked if is_batch else ranked[0]

    async def _as_hub(self, request: Request, body: bytes) -> Any:
        asked = protocol.parse(HubRequest, body)
        parameters = asked.parameters or Parameters()
        as_logits = protocol.wants_logits(parameters, self._model)
        answers = await self._answers(
            request, asked.inputs if isinstance(asked.inputs, list) else [asked.inputs]
        )
        return [answer.ranked(self._model, as_logits, parameters.top_k) for answer in answers]

    async def _answers(self, request: Request, inputs: list[Any]) -> list[Reply]:
        """Wait for the answers, but drop the work if the client hangs up, or retries would multiply."""
        answered = self._batcher.submit(protocol.rows_of(inputs, self._model))
        hung_up = asyncio.ensure_future(request.receive())
        either: list[asyncio.Future[Any]] = [answered, hung_up]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not answered.done():
                raise ClientDisconnect
            return answered.result()
        finally:
            answered.cancel()
            hung_up.cancel()

    async def _counted(self, request: Request, reply: Callable[[Request, bytes], Awaitable[Any]]) -> Response:
        started = time.monotonic()
        response: Response
        try:
            async with self._admission.body_of(request) as body:
                response = JSONResponse(await reply(request, body))
        except RequestRefused as refusal:
            response = refusal.as_response()
            if refusal.kind == "Backend":
                self._is_healthy = False
        except ClientDisconnect:
            response = Response(status_code=_CLIENT_GONE)
        self._metrics.count_request(response.status_code, time.monotonic() - started)
        return response


def build_app(classifier: Any, name: str, token: str = "", commit: str | None = None) -> FastAPI:
    """Return the application. /info shows `name`, and the Hub `commit` that the classifier came from."""
    service = _Service(as_classifier(classifier), name, token, commit)
    # FastAPI's own pages of documentation load their scripts from other hosts.
    app = FastAPI(title="Fewshot Lab", version=__version__, docs_url=None, redoc_url=None)
    one = list[Prediction]
    several = list[list[Prediction]]
    app.post("/predict", response_model=one | several, openapi_extra=_taking(PredictRequest))(service.predict)
    app.post("/", response_model=several, openapi_extra=_taking(HubRequest))(service.classify)
    for route in (service.health, service.info, service.metrics):
        app.get(f"/{route.__name__}")(route)
    for path in ("/", "/ping", "/health"):  # where load balancers and SageMaker look, as TEI has them
        app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)(service.health)
    page = files(__package__).joinpath("docs.html").read_text(encoding="utf-8")
    app.get("/docs", include_in_schema=False)(lambda: HTMLResponse(page))
    app.exception_handler(RequestRefused)(lambda _, refusal: refusal.as_response())
    return app


def _taking(kind: type[BaseModel]) -> dict[str, Any]:
    """Describe a request's body for OpenAPI. FastAPI cannot, as the routes read their bodies themselves."""
    schema = kind.model_json_schema(ref_template="{model}")
    for name, inner in schema.pop("$defs", {}).items():
        for field in schema["properties"].values():
            if {"$ref": name} in field.get("anyOf", ()):
                field["anyOf"] = [inner, {"type": "null"}]
    content = {"schema": schema, "example": {"inputs": "A text to classify."}}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}
