"""The panel that shows how much the template matters to each method."""

from fewshot_core.app.analyses import teaching
from fewshot_core.app.analyses.on_request import TEMPLATES
from fewshot_core.app.session.view import Finding, View
from fewshot_core.evaluation.template_scores import TemplateScores
from fewshot_core.evaluation.verdict import listed
from fewshot_core.methods.registry import title_of
from fewshot_core.plots.results import templates_figure
from fewshot_core.report.tables import templates_table

from ..charts.images import picking, plot
from ..framework import html
from ..framework.html import Markup
from ..framework.visits import Visit
from ..framework.wiring import Lazy, Panel, Updates, Wiring, display
from .advice import study_button, study_controls

_ABOUT = (
    "Both papers begin from this: a few words of the prompt can change the result. This scores the ticked "
    "methods under your templates and some of the library's, the quick methods first."
)


class TemplateStudyPanel(Panel):
    def __init__(self) -> None:
        self._region = display("template-study")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "prompt":
            return {}
        shown = view.findings[TEMPLATES], view.experiment.templates
        return {self._region: Lazy(shown, lambda: draw_template_study(view))}

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("use template", teaching.with_template, ["value"], "using a template", "templates")


def draw_template_study(view: View) -> Markup:
    finding = view.findings[TEMPLATES]
    study: TemplateScores | None = finding.result
    heading = html.heading("How much does the template matter?")
    if study is None:
        return heading + html.hint(_ABOUT) + _controls(finding)
    about = "Each method's score under each template. The table has the same figures."
    return heading + html.fill(
        '<p class="finding">{finding}</p><div class="board"><div>{chart}</div><div>{table}</div></div>'
        '{basis}<div class="editing">{controls}</div>',
        finding=study.finding,
        chart=plot(templates_figure(study), about, "templates", picking("edit", "value", op="use template")),
        table=_table(study, view.experiment.templates),
        basis=html.hint(f"Click a point to use its template. {study.basis}"),
        controls=_controls(finding),
    )


def _controls(finding: Finding) -> Markup:
    if finding.status.state in ("running", "pending", "failed"):
        return study_controls(TEMPLATES, finding, "")
    if finding.result is None:
        return study_button(TEMPLATES, "Score the templates")
    if unscored := finding.result.unscored:
        return study_button(
            TEMPLATES, html.clip(f"Score {listed(map(title_of, unscored))} too", 44), style=""
        )
    return Markup()


def _table(study: TemplateScores, in_use: tuple[str, ...]) -> Markup:
    table = templates_table(study)
    rows = []
    for template, *scores in table.rows:
        use = html.button("Use", "edit", "small", title=f"Use {template}", op="use template", value=template)
        rows.append(
            [html.fill("<code>{}</code>", template), *scores, "in use" if in_use == (template,) else use]
        )
    return html.table([*table.header, "Choose"], rows, "stacks", ids=study.templates)
