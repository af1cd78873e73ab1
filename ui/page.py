"""Puts the parts together."""

from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import APIRouter

from fewshot_core.workbench.bench import Workbench

from .advice import label_advice, template_advice, word_advice
from .api import add_endpoint
from .arrival import connect_arrival
from .compare import ComparePanel
from .deploy import DeployPanel
from .examples import ExamplesPanel
from .live import live_routes
from .neighbours import NeighboursPanel
from .pool import PoolPanel
from .prompt import PromptPanel
from .query_bar import QueryBar
from .research import ResearchPanel
from .sessions import SessionsPanel
from .settings import SettingsPanel
from .takeaway import TakeawayPanel
from .visits import Visit, Visits
from .why import WhyPanel
from .wiring import Panel, Wiring

_HOUR = 3600
_SCRIPTS = ("live.js", "editing.js", "tables.js", "page.js")


def build_page(bench: Workbench, is_temporary: bool = False) -> tuple[gr.Blocks, APIRouter]:
    visits = Visits(bench)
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
                panels += [ComparePanel(), SettingsPanel(bench.policy), ResearchPanel(), TakeawayPanel()]
            with gr.Tab("Why", id="why"):
                panels.append(WhyPanel())
            with gr.Tab("Neighbours", id="neighbours"):
                panels.append(NeighboursPanel())
            with gr.Tab("Deploy", id="deploy"):
                panels.append(DeployPanel())
            with gr.Tab("Sessions", id="sessions"):
                panels.append(SessionsPanel(bench.policy.hosted, identity))
        sources = (Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _SCRIPTS)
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
