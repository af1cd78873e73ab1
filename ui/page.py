"""Builds the page from its tabs, and connects them."""

from typing import Any

import gradio as gr
from fastapi import APIRouter

from fewshot_core.app.lab import Lab

from .api import add_endpoint
from .framework.arrival import connect_arrival
from .framework.html import TABS
from .framework.live import live_routes
from .framework.visits import Visit, Visits
from .framework.wiring import Frame, Panel, Wiring
from .masthead import Masthead
from .query_bar import QueryBar
from .static import static_text
from .tabs import compare, label, neighbours, prompt, research, sessions, texts, use, why

_HOUR = 3600
_SCRIPTS = (
    "idle.js",
    "morph.js",
    "live.js",
    "outbox.js",
    "cells.js",
    "tables.js",
    "label.js",
    "charts.js",
    "page.js",
)
_MODULES = (texts, label, compare, why, neighbours, use, prompt, research, sessions)


def build_page(lab: Lab, is_temporary: bool = False) -> tuple[gr.Blocks, APIRouter]:
    """Return the page and its own routes. With `is_temporary`, it warns that storage will not last."""
    visits = Visits(lab)
    with gr.Blocks(title="Fewshot Lab", analytics_enabled=False, delete_cache=(_HOUR, _HOUR)) as page:
        # Gradio sends this secret to every visitor. It is fixed only so that the code outlives a restart.
        identity = gr.BrowserState("", storage_key="fewshot-lab", secret="fewshot-lab")
        frame = Frame(lab, identity)
        panels: list[Panel] = [Masthead(is_temporary), QueryBar()]
        with gr.Tabs(selected="compare", elem_id="parts"):
            for (part, title), module in zip(TABS.items(), _MODULES, strict=True):
                with gr.Tab(title, id=part):
                    panels += module.build(frame)
        sources = (static_text(name) for name in _SCRIPTS)
        script = gr.HTML(js_on_load="\n".join(sources), elem_id="script")

        wiring = Wiring(visits, panels, script)
        for panel in panels:
            panel.connect(wiring)
        wiring.on("look", _look)
        connect_arrival(page, script, identity, wiring)
        add_endpoint(visits)
    return page, live_routes(wiring)


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    """Note where the user is looking, which changes nothing in the session."""
    match payload:
        case {"part": str(part)}:
            visit.look(part)
        case {"dismiss": True}:
            visit.announcements.clear()
        case {"table": str(table), "page": int(page)}:
            visit.pages[table] = page
