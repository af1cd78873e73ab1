"""`fewshot serve` serves the page, or one classifier over HTTP."""

from typing import Annotated

import typer

from ..core.errors import InputError
from .shared.options import Db, Model
from .shared.output import say, warn, watch


def serve(
    context: typer.Context,
    folder: Annotated[
        str | None,
        typer.Argument(metavar="[DIR]", help="A saved classifier, a distilled model or a Hub id."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="H",
            help="Default: 127.0.0.1. On any other, the page is hosted, and DIR needs FEWSHOT_TOKEN.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="P", min=0, max=65535, help="Default: 8000 for DIR, or the first free one from 7860."
        ),
    ] = None,
    db: Db = None,
    model: Model = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in your browser.")] = False,
) -> None:
    """Serve the page or, given DIR, that classifier alone over HTTP."""
    if folder is not None:
        if db or model or open_browser:
            raise InputError("--db, --model and --open are for the page. Leave them out, or leave out DIR.")
        _serve_classifier(folder, host, port)
    elif serve_page := context.obj:
        serve_page(host, port or None, db, model, open_browser)
    else:
        raise InputError("This install has no page. Name a classifier's folder, or install the whole app.")


def _serve_classifier(source: str, host: str | None, port: int | None) -> None:
    from ..deploy.http.routes import build_app
    from ..deploy.http.server import Server, opened
    from ..deploy.hub import locate

    server = Server(host, port)
    with watch("Classifier"):
        folder, commit = locate(source)
        classifier = opened(folder)
    warn(classifier.notices)
    if classifier.promise and classifier.promise.threshold is not None:
        say(classifier.promise.verdict)
    name = source if commit else folder.resolve().name  # a whole path is private
    ready = f"Serving {name} at {server.url}, which /docs describes (Ctrl+C stops it)"
    server.run(build_app(classifier, name, server.token, commit), lambda: say(ready))
