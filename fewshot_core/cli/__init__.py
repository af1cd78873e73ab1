"""The `fewshot` command line.

Start with `build` below, which lists the commands. Each is a function in the file of its name. shared/ has
what several of them use. Commands import the engine only when they run, so that `--help` is instant.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import FewshotError
from . import (
    benchmark,
    compare,
    correct,
    distill,
    evaluate,
    explain,
    inspect,
    methods,
    predict,
    push,
    report,
    serve,
    sessions,
    shares,
    suggest,
    warm,
)
from .shared.output import say


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        print(f"fewshot-lab {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Compare few-shot text classifiers on your own examples, and put the best to use."""


def build(serve_page: Callable[..., None] | None = None) -> typer.Typer:
    """Return the command line. `serve_page` starts the page, and is passed in as the engine imports no UI."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"obj": serve_page},
    )
    app.callback()(_options)
    for command in (
        serve.serve,
        warm.warm,
        inspect.inspect,
        methods.methods,
        compare.compare,
        report.report,
        suggest.suggest,
        predict.predict,
        correct.correct,
        evaluate.evaluate,
        shares.shares,
        explain.explain,
        distill.distill,
        push.push,
        benchmark.benchmark,
    ):
        app.command()(command)
    app.add_typer(sessions.app, name="sessions")
    return app


def run(app: Callable[[], object]) -> None:
    """Run the command line. On bad input, print a message and exit with 2, without a traceback."""
    # Importing torch makes a million lasting objects. Searching them for garbage, during the imports and
    # again at exit, would add over half a second to each command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        # A file or a pipe gets UTF-8, and a console what it can show.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except FewshotError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        say(
            f"Error: That needs {error.name}, which is not installed. In Fewshot Lab's folder, "
            '`pip install "./serving[torch]"` adds what a saved classifier needs, and `pip install .` the '
            "whole app."
        )
        sys.exit(2)
    except OSError as error:
        say(f"Error: Could not write the output ({error.strerror}). Check the free space and permissions.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again at exit
        sys.exit(2)


def main() -> None:
    """Run `fewshot` in the small install, which has no page."""
    run(build())
