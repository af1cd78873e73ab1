"""One HTML file that opens offline: a recommendation, the scores, the texts tried, maps and settings."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import distributions

from fewshot_core import __version__
from fewshot_core.app.session.view import View
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import count_labels
from fewshot_core.methods.registry import title_of

from ...framework import markup
from ...framework.markup import escape
from ...static import page_styles
from ..neighbours import SIDES, draw_map, draw_title
from ..why import draw_reasons
from .errors import draw_all_errors, draw_disagreements
from .scoreboard import draw_measures, draw_scoreboard, scores_of

_PACKAGES = ("torch", "transformers", "faiss-cpu", "umap-learn")
# The variables that page.css takes from Gradio.
_STYLE = """
body { --body-text-color: #1e293b; --border-color-primary: #e2e8f0; --font-mono: monospace;
  font-family: system-ui, sans-serif; max-width: 1100px; margin: 24px auto; padding: 0 16px; }
body.fl .formats { display: none; }
body.fl h2 { margin-top: 28px; }
.maps { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 16px; }
"""


def report(view: View) -> str:
    if not scores_of(view):
        raise InputError("There are no scores to report yet. Wait for the scoreboard, or press Score there.")
    scored = replace(view, cards=tuple(card for card in view.cards if card.score))
    colours = markup.class_colours(view.experiment.classes)
    counts, inputs = count_labels(view.experiment.train), view.experiment.run_key[:6]
    sections = [
        f"<h1>{escape(view.name)}</h1>{_recommendation(view)}",
        markup.hint(f"Fewshot Lab report, {datetime.now(UTC):%Y-%m-%d}. Inputs {inputs}. Examples by class:"),
        " ".join(markup.label_tag(label, colours, str(count)) for label, count in counts.items()),
        f'{markup.heading("Scores")}<div id="scoreboard">{draw_scoreboard(view, is_live=False)}</div>',
        draw_measures(view) + _tried(view),
        _reasons(view),
        f'<div class="maps">{_maps(view)}</div>',
        f'{markup.heading("Errors by class")}<div id="errors">{draw_all_errors(scored.cards)}</div>',
        markup.heading("Where the methods disagree") + draw_disagreements(scored, is_live=False),
        markup.heading("Settings and versions") + _settings(scored),
    ]
    style = page_styles() + _STYLE
    head = f'<meta charset="utf-8"><title>{escape(view.name)}</title><style>{style}</style>'
    body = f'<body class="gradio-container fl">{"".join(sections)}</body>'
    return f'<!doctype html><html lang="en"><head>{head}</head>{body}</html>'


def _recommendation(view: View) -> str:
    best = view.best
    assert best and best.score
    low, high = best.score.interval
    rate = 1 / max(best.score.seconds_per_text, 1e-6)
    sentence = (
        f"Recommendation: {best.title}, whose {best.score.measure} is {best.score.value:.1%} (95% interval: "
        f"{low:.0%} to {high:.0%}). It labels {rate:,.1f} texts per second. Its models' weights take "
        f"{best.model_bytes / 1e6:,.0f} MB of memory, and its own files {best.saved_bytes / 1e6:.1f} MB."
    )
    return f'<p class="recommendation">{escape(sentence)}</p>'


def _reasons(view: View) -> str:
    heading = markup.heading("Why the last text got its label")
    return f'{heading}<div id="why">{draw_reasons(view)}</div>' if view.reasons else ""


def _tried(view: View) -> str:
    colours, names = markup.class_colours(view.experiment.classes), [card.name for card in view.cards]
    rows = [
        [
            escape(markup.clip(row.display)),
            *(markup.label_tag(labels.get(name, "–"), colours) for name in names),
        ]
        for row, labels in view.tried
    ]
    about = markup.heading("Texts that were tried") + markup.hint("With the answers given at the time.")
    return about + markup.table(["Text", *map(title_of, names)], rows, "texts") if rows else ""


def _maps(view: View) -> str:
    if view.map is None:
        return ""
    plain, parts = replace(view, neighbourhood=None), list[str]()
    for side in SIDES:
        panel = getattr(view.map, side)
        figure = draw_map(plain, panel, ()).to_html(full_html=False, include_plotlyjs=not parts)
        parts.append(f"<div>{draw_title(side, panel, view)}{figure}</div>")
    return "".join(parts)


def _settings(view: View) -> str:
    packages = [f"{each.name} {each.version}" for name in _PACKAGES for each in distributions(name=name)]
    rows = [
        (card.title, f"{json.dumps(card.settings, ensure_ascii=False)}, fit {card.fit_key}")
        for card in view.cards
    ]
    rows += [("Hardware", view.model.hardware if view.model else "")]
    rows += [("Versions", ", ".join([f"fewshot-lab {__version__}", *packages]))]
    return markup.table(["", ""], ([escape(name), escape(value)] for name, value in rows))
