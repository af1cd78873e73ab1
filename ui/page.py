"""Puts the five parts together."""

from functools import partial
from pathlib import Path

import gradio as gr

from fewshot_core.core.errors import FewshotError
from fewshot_core.store.records import Session
from fewshot_core.workbench.bench import Workbench
from fewshot_core.workbench.starters import Starter, starters

from . import markup
from .advice import curve_advice, label_advice, template_advice, word_advice
from .api import add_endpoint
from .compare import ComparePanel
from .examples import ExamplesPanel
from .neighbours import NeighboursPanel
from .prompt import PromptPanel
from .query_bar import QueryBar
from .sessions import SessionsPanel
from .settings import SettingsPanel
from .takeaway import TakeawayPanel
from .visits import Visit, Visits, is_resume_code, new_resume_code
from .wiring import Panel, Updates, Wiring

_HOUR = 3600


def build_page(bench: Workbench, is_temporary: bool = False) -> gr.Blocks:
    visits = Visits(bench)
    with gr.Blocks(title="Fewshot Lab", analytics_enabled=False, delete_cache=(_HOUR, _HOUR)) as page:
        # Gradio sends this secret to every visitor. It is fixed only so that the code outlives a restart.
        identity = gr.BrowserState("", storage_key="fewshot-lab", secret="fewshot-lab")
        query_bar = QueryBar(is_temporary)
        panels: list[Panel] = [query_bar]
        with gr.Tabs(selected="compare", elem_id="parts"):
            with gr.Tab("Examples", id="examples") as examples:
                panels += [ExamplesPanel(), label_advice()]
            with gr.Tab("Prompt", id="prompt") as prompt:
                panels += [PromptPanel(query_bar), word_advice(), template_advice()]
            with gr.Tab("Compare", id="compare") as compare:
                panels += [ComparePanel(), curve_advice(), TakeawayPanel(), SettingsPanel(bench.policy)]
            with gr.Tab("Neighbours", id="neighbours") as neighbours:
                panels.append(NeighboursPanel())
            with gr.Tab("Sessions", id="sessions") as sessions:
                panels.append(SessionsPanel(bench.policy.hosted, identity))
        script = gr.HTML(js_on_load=Path(__file__).with_name("page.js").read_text(encoding="utf-8"))

        wiring = Wiring(visits, panels, script, query_bar.notice)
        for panel in panels:
            panel.connect(wiring)
        for tab in (examples, prompt, compare, neighbours, sessions):
            wiring.on([tab.select], partial(_show, str(tab.id)), outputs=[], patient=True)

        def arrive(request: gr.Request, stored: str) -> Updates:
            code = stored if is_resume_code(stored) else new_resume_code()
            source, problem = _asked_for(visits, code, dict(request.query_params))
            visit = visits.begin(request, code, source)
            visit.messages["query"] = markup.message(problem, "warning")
            return {**wiring.fill(visit), **wiring.nudged(visit)}

        outputs = [wiring.nudge, *wiring.fields]
        page.load(arrive, [identity], outputs, show_progress="hidden", api_visibility="private")
        page.unload(visits.leave)
        add_endpoint(visits)
    return page


def _show(part: str, visit: Visit) -> None:
    visit.part = part


def _asked_for(visits: Visits, code: str, address: dict[str, str]) -> tuple[Session | Starter, str]:
    """The session or starter task in the page's address, or else the first starter task and the reason."""
    starter = starters().get(address.get("task", ""), next(iter(starters().values())))
    number = address.get("session", "")[:18]
    try:
        return (visits.sessions_of(code).get(int(number)) if number.isdecimal() else starter), ""
    except FewshotError as error:
        return starter, str(error)
