"""The `fewshot` console script: the engine's commands, with the page for `serve`."""

import gc
from pathlib import Path

from fewshot_core import cli

from .framework.importing import import_gradio


def serve(
    host: str | None = None,
    port: int | None = None,
    db: Path | None = None,
    model: str | None = None,
    open_browser: bool = False,
) -> None:
    """Import the page, and serve it until the process is stopped."""
    # The imports make a million lasting objects. Collecting among them delays the start, and later a key.
    gc.disable()
    import_gradio()
    from .server import launch

    gc.freeze()
    gc.enable()
    launch(host, port, db, model, open_browser)


def main() -> None:
    cli.run(cli.build(serve))


if __name__ == "__main__":
    main()
