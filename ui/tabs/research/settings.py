"""The panel of variants and settings, which is built from what each method declares."""

from typing import Any

from fewshot_core.app.analyses import variants
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.view import Card, View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.registry import base_of, is_known, method_named, title_of
from fewshot_core.methods.settings import SEED, Setting

from ...framework import html
from ...framework.html import Markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from ..compare.cards import step_controls, why_unfitted
from ..compare.scoreboard import draw_measures


class SettingsPanel(Panel):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._variants = display("variants")
        self._message = display("settings-message")
        self._settings = display("settings")
        self._measures = display("measures")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "research":
            return {}
        problems = (html.message(view.problems.get(field), "error") for field in ("model", "settings"))
        steps = [(card.name, card.fit_key, card.fit, card.scoring) for card in view.cards]
        return {
            self._variants: Lazy((steps, view.experiment), lambda: _draw_variants(view)),
            self._message: visit.messages.get("settings", "") + html.join(problems),
            self._settings: Lazy(
                view.experiment, lambda: html.fold("Advanced settings", self._draw(view.experiment))
            ),
            self._measures: Lazy(
                ([(card.title, card.score) for card in view.cards], view.model),
                lambda: html.fold("Every measure", draw_measures(view)),
            ),
        }

    def connect(self, wiring: Wiring) -> None:
        for op in ("pin", "vary", "setting", "seed", "limit", "model"):
            wiring.command(op, _change, where="settings")

    def _draw(self, experiment: Experiment) -> Markup:
        offered = list(dict.fromkeys([variants.DEFAULT_MODEL, *self._policy.other_models]))
        model = html.cell(experiment.model or variants.DEFAULT_MODEL, "Model", op="model")
        buttons = html.actions(
            *(
                html.button(name.rpartition("/")[2], "edit", "small", op="model", value=name)
                for name in offered
            )
        )
        general = [
            ["Model", model, html.hint("" if self._policy.hosted else "A Hub id or a folder.") + buttons],
            _row(SEED, experiment.seed, "seed", op="seed"),
            _row(variants.LIMIT, experiment.limit or "all", "limit", op="limit"),
        ]
        tables = [html.table(["For all methods", "Value", "Allowed"], general, "sheet stacks")]
        for name in filter(is_known, experiment.methods):
            kind = method_named(name)
            values = {**kind.defaults(), **experiment.settings.get(name, {})}
            rows = [
                _row(own, values[own.name], f"{name}.{own.name}", op="setting", method=name, name=own.name)
                for own in kind.description.settings
                if not (self._policy.hosted and own.kind == "model")
            ]
            if rows:
                table = html.table([title_of(name), "Value", "Allowed"], rows, "sheet stacks")
                tables.append(html.fill('<div data-id="{}">{}</div>', name, table))
        return html.join(tables)


def _change(visit: Visit, payload: dict[str, Any]) -> None:
    method = str(payload.get("method"))
    value = str(payload.get("value"))
    edit = visit.workspace.edit
    match payload["op"]:
        case "pin":
            edit(lambda now: variants.pin(now, method), "pinning a method")
        case "vary":
            edit(lambda now: variants.vary(now, method, value), "adding a variant")
        case "setting":
            edit(
                lambda now: variants.with_setting(now, method, str(payload.get("name")), value),
                "changing a setting",
            )
        case "seed":
            edit(lambda now: variants.with_seed(now, value), "changing the seed")
        case "limit":
            edit(lambda now: variants.with_limit(now, value), "changing a setting")
        case "model":
            edit(lambda now: variants.with_model(now, value), "choosing a model")


def _row(setting: Setting, value: object, option: str, **edit: Any) -> list[str]:
    title = html.fill("{} <code>{}</code>", setting.title, option)
    if setting.kind not in ("switch", "choice"):
        return [title, html.cell(str(value), option, **edit), html.hint(setting.allowed)]
    options = (
        {"True": "on", "False": "off"} if setting.kind == "switch" else {word: word for word in setting.words}
    )
    return [title, html.choice(option, options, str(value), "edit", is_titled=False, **edit), ""]


def _draw_variants(view: View) -> Markup:
    about = "Pin keeps a method as it is now. Then change a setting, the template or the model, and see both."
    header = ["Method", f"Score ({view.scoreboard.measure.name})", "Change"]
    rows = [_variant(view, card) for card in view.cards]
    table = html.table(header, rows, "sheet choosing stacks", [card.name for card in view.cards])
    return html.heading("Variants") + html.hint(about) + table


def _variant(view: View, card: Card) -> list[str]:
    def button(text: str, **edit: Any) -> Markup:
        return html.button(text, "edit", title=f"{text}: {card.title}", method=card.name, **edit)

    if card.name == base_of(card.name):
        tags = method_named(card.name).description.ablations
        actions = [
            button("Pin", op="pin"),
            *(button(tag.replace("-", " "), op="vary", value=tag) for tag in tags),
        ]
    else:
        actions = [button("Remove", op="method", value=False)]
    if card.score:
        measure = view.scoreboard.measure
        figure = html.fill(
            "<b>{:.1%}</b> <small>{:.0%} to {:.0%}</small>",
            measure.value(card.score),
            *measure.interval(card.score),
        )
    else:
        fitting = step_controls(card, "fit", "Train" if card.tunes_model else "Fit")
        figure = fitting or step_controls(card, "score", "Score") or html.hint(why_unfitted(card))
    differs = html.clip(variants.described_differences(view.experiment, card.name))
    name = html.fill("<strong>{}</strong><small>{}</small>", card.title, differs)
    return [name, figure, html.actions(*actions)]
