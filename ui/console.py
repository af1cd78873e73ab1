"""The `fewshot` console script: the engine's commands, plus `serve`."""

import gc
from typing import Annotated

import typer

from fewshot_core import cli
from fewshot_core.cli.options import Db, Model


def serve(
    host: Annotated[
        str | None, typer.Option(metavar="H", help="Default: 127.0.0.1. Any other address means hosted mode.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", min=1, max=65535, help="Default: the first free one from 7860.")
    ] = None,
    db: Db = None,
    model: Model = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in your browser.")] = False,
) -> None:
    """Serve the page."""
    # The imports make a million lasting objects. Collecting among them delays the start, and later a key.
    gc.disable()
    from .server import launch

    gc.freeze()
    gc.enable()
    launch(host, port, db, model, open_browser)


def main() -> None:
    cli.run(cli.build(serve))


if __name__ == "__main__":
    main()
