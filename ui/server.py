"""Serves the page."""

import logging
import os
import secrets
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.core.errors import FewshotError
from fewshot_core.core.limits import MAX_FILE_BYTES
from fewshot_core.core.resources import default_database

from .page import build_page
from .static import page_styles, static_text
from .zerogpu import zerogpu_lender

_QUEUE_SIZE = 256
# A request needs the interpreter many times, and waits this long each time that a busy thread has it, as
# while torch is imported. Python's default is five times as long.
_THREAD_SWITCH_SECONDS = 0.001
# Served by Gradio itself, so that the page makes no outside request.
_FONTS = (gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), gr.themes.Font("sans-serif"))
# Gradio's own shades of these are too faint to read.
_CONTRAST = {
    "body_text_color_subdued": "*neutral_500",
    "block_info_text_color": "*neutral_500",
    "button_primary_background_fill": "*primary_600",
}


def launch(
    host: str | None = None,
    port: int | None = None,
    db: Path | None = None,
    model: str | None = None,
    open_browser: bool = False,
) -> None:
    """Serve the page until the process is interrupted."""
    host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
    lab = Lab(db or default_database(), Policy.for_host(host, model), zerogpu_lender())
    is_temporary = bool(os.environ.get("SPACE_ID")) and not (db or os.environ.get("FEWSHOT_DB"))
    page, live = build_page(lab, is_temporary)
    page.queue(max_size=_QUEUE_SIZE, default_concurrency_limit=None)
    password = os.environ.get("FEWSHOT_PASSWORD", "").encode()
    logging.getLogger("uvicorn.error").addFilter(_is_not_a_closed_stream)
    try:
        with _without_proxy():
            page.launch(
                server_name=host,
                server_port=port,
                inbrowser=open_browser,
                share=False,
                prevent_thread_lock=True,
                quiet=True,
                auth=(lambda _, typed: secrets.compare_digest(typed.encode(), password))
                if password
                else None,
                auth_message="Type any name, and the password that the host gave you.",
                theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", font=_FONTS).set(
                    **_CONTRAST
                ),
                css=page_styles(),
                head=f"<style>{static_text('whole.css')}</style>",
                app_kwargs={"routes": list(live.routes)},
                footer_links=[],
                run_history=False,  # it would leave typed text in the browser's storage
                enable_monitoring=False,
                ssr_mode=False,
                max_file_size=MAX_FILE_BYTES,
                max_threads=128,
                blocked_paths=[str(lab.database.path), f"{lab.database.path}-journal", str(lab.fits.root)],
            )
    except OSError as error:
        raise FewshotError(
            f"Cannot listen on {host}:{port or 7860}. Stop the program that uses that port, or choose "
            "another with --port."
        ) from error
    print(f"Fewshot Lab is at {page.local_url} (Ctrl+C stops it)", file=sys.stderr, flush=True)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    lab.warm_up()
    _wait_for_interrupt()
    lab.close()


@contextmanager
def _without_proxy() -> Iterator[None]:
    """Turn proxies off inside the block, since Gradio fetches its own address as it starts."""
    earlier = os.environ.get("no_proxy")
    os.environ["no_proxy"] = "*"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        if earlier is not None:
            os.environ["no_proxy"] = earlier


def _is_not_a_closed_stream(record: logging.LogRecord) -> bool:
    """Filter out the harmless error that Gradio logs when a page is closed with two streams open."""
    _, error, trace = record.exc_info or (None, None, None)
    return not (isinstance(error, KeyError) and traceback.extract_tb(trace)[-1].name == "sse_stream")


def _wait_for_interrupt() -> None:
    interrupted = threading.Event()
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: interrupted.set())
    while not interrupted.wait(0.5):  # Windows delivers signals only between waits
        pass
