"""Puts the parts together."""

from typing import Any

import gradio as gr
from fastapi import APIRouter

from fewshot_core.app.lab import Lab

from .api import add_endpoint
from .framework.arrival import connect_arrival
from .framework.live import live_routes
from .framework.visits import Visit, Visits
from .framework.wiring import Panel, Wiring
from .query_bar import QueryBar
from .static import static_text
from .tabs.advice import label_advice, template_advice, word_advice
from .tabs.compare.panel import ComparePanel
from .tabs.compare.settings import SettingsPanel
from .tabs.examples.panel import ExamplesPanel
from .tabs.label import PoolPanel
from .tabs.neighbours import NeighboursPanel
from .tabs.prompt import PromptPanel
from .tabs.research import ResearchPanel
from .tabs.sessions.panel import SessionsPanel
from .tabs.use.panel import DeployPanel
from .tabs.use.takeaway import TakeawayPanel
from .tabs.why import WhyPanel

_HOUR = 3600
_SCRIPTS = ("live.js", "editing.js", "tables.js", "page.js")


def build_page(lab: Lab, is_temporary: bool = False) -> tuple[gr.Blocks, APIRouter]:
    visits = Visits(lab)
    with gr.Blocks(title="Fewshot Lab", analytics_enabled=False, delete_cache=(_HOUR, _HOUR)) as page:
        # Gradio sends this secret to every visitor. It is fixed only so that the code outlives a restart.
        identity = gr.BrowserState("", storage_key="fewshot-lab", secret="fewshot-lab")
        query_bar = QueryBar(is_temporary)
        panels: list[Panel] = [query_bar]
        with gr.Tabs(selected="compare", elem_id="parts"):
            with gr.Tab("Examples", id="examples"):
                panels += [ExamplesPanel(), label_advice()]
            with gr.Tab("Label", id="pool"):
                panels.append(PoolPanel())
            with gr.Tab("Prompt", id="prompt"):
                panels += [PromptPanel(query_bar), word_advice(), template_advice()]
            with gr.Tab("Compare", id="compare"):
                panels += [ComparePanel(), SettingsPanel(lab.policy), ResearchPanel(), TakeawayPanel()]
            with gr.Tab("Why", id="why"):
                panels.append(WhyPanel())
            with gr.Tab("Neighbours", id="neighbours"):
                panels.append(NeighboursPanel())
            with gr.Tab("Deploy", id="deploy"):
                panels.append(DeployPanel())
            with gr.Tab("Sessions", id="sessions"):
                panels.append(SessionsPanel(lab.policy.hosted, identity))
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
    """Where the user is looking, which changes nothing in the session."""
    match payload:
        case {"part": str(part)}:
            visit.look(part)
        case {"cell": [str(method), str(truth), str(guess)]}:
            visit.cell = () if visit.cell == (method, truth, guess) else (method, truth, guess)
        case {"sweep": True, "value": str(setting)}:
            visit.swept = setting
        case {"table": "train" | "test" | "runs" | "queries" as table, "page": int(page)}:
            visit.pages[table] = page
        case {"map": str(key), "zoom": zoom}:
            side = key.partition(" ")[0]
            visit.zooms[side if side == "before" else "after"] = key, zoom
