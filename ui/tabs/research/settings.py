"""Variants and settings, built from what each method declares, beside every measure of them."""

from typing import Any

from fewshot_core.app.analyses import variants
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.view import Card, View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.registry import base_of, is_known, method_named, title_of
from fewshot_core.methods.settings import SEED, Setting

from ...framework import markup
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..compare.cards import step_controls, why_unfitted
from ..compare.scoreboard import draw_measures


class SettingsPanel:
    def __init__(self, policy: Policy) -> None:
        self._policy, self.fields, self.displays = policy, list[Any](), list[Any]()
        self._variants, self._message = display("variants"), display("settings-message")
        self._settings, self._measures = display("settings"), display("measures")

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        problems = (markup.message(view.problems.get(field), "error") for field in ("model", "settings"))
        steps = [(card.name, card.fit_key, card.fit, card.scoring) for card in view.cards]
        return {
            self._variants: Lazy((steps, view.experiment), lambda: _draw_variants(view)),
            self._message: visit.messages.get("settings", "") + "".join(problems),
            self._settings: Lazy(
                view.experiment, lambda: markup.fold("Advanced settings", self._draw(view.experiment))
            ),
            self._measures: Lazy(
                ([(card.title, card.score) for card in view.cards], view.model),
                lambda: markup.fold("Every measure", draw_measures(view)),
            ),
        }

    def connect(self, wiring: Wiring) -> None:
        for op in ("pin", "vary", "setting", "seed", "limit", "model"):
            wiring.command(op, _change, where="settings")

    def _draw(self, experiment: Experiment) -> str:
        offered = list(dict.fromkeys([variants.DEFAULT_MODEL, *self._policy.other_models]))
        model = markup.cell(experiment.model or variants.DEFAULT_MODEL, "Model", op="model")
        buttons = " ".join(
            markup.button(name.rpartition("/")[2], "edit", "small", op="model", value=name)
            for name in offered
        )
        general = [
            ["Model", model, markup.hint("" if self._policy.hosted else "A Hub id or a folder.") + buttons],
            _row(SEED, experiment.seed, "seed", op="seed"),
            _row(variants.LIMIT, experiment.limit or "all", "limit", op="limit"),
        ]
        tables = [markup.table(["For all methods", "Value", "Allowed"], general, "sheet stacks")]
        for name in filter(is_known, experiment.methods):
            kind = method_named(name)
            values = {**kind.defaults(), **experiment.settings.get(name, {})}
            rows = [
                _row(s, values[s.name], f"{name}.{s.name}", op="setting", method=name, name=s.name)
                for s in kind.description.settings
                if not (self._policy.hosted and s.kind == "model")
            ]
            if rows:
                tables.append(markup.table([title_of(name), "Value", "Allowed"], rows, "sheet stacks"))
        return "".join(tables)


def _change(visit: Visit, payload: dict[str, Any]) -> None:
    method, value, edit = str(payload.get("method")), str(payload.get("value")), visit.workspace.edit
    match payload["op"]:
        case "pin":
            edit(lambda e: variants.pin(e, method), "pinning a method")
        case "vary":
            edit(lambda e: variants.vary(e, method, value), "adding a variant")
        case "setting":
            edit(
                lambda e: variants.with_setting(e, method, str(payload.get("name")), value),
                "changing a setting",
            )
        case "seed":
            edit(lambda e: variants.with_seed(e, value), "changing the seed")
        case "limit":
            edit(lambda e: variants.with_limit(e, value), "changing a setting")
        case "model":
            edit(lambda e: variants.with_model(e, value), "choosing a model")


def _row(setting: Setting, value: object, option: str, **edit: Any) -> list[str]:
    title = f"{escape(setting.title)} <code>{escape(option)}</code>"
    if setting.kind not in ("switch", "choice"):
        return [title, markup.cell(str(value), option, **edit), markup.hint(setting.allowed)]
    options = (
        {"True": "on", "False": "off"} if setting.kind == "switch" else {word: word for word in setting.words}
    )
    return [title, markup.choice(option, options, str(value), "edit", is_titled=False, **edit), ""]


def _draw_variants(view: View) -> str:
    about = "Pin keeps a method as it is now. Then change a setting, the template or the model, and see both."
    measure = "Micro-F1" if view.experiment.is_multi_label else "Accuracy"
    rows = (_variant(view.experiment, card) for card in view.cards)
    table = markup.table(["Method", measure, "Change"], rows, "sheet choosing stacks")
    return markup.heading("Variants") + markup.hint(about) + table


def _variant(experiment: Experiment, card: Card) -> list[str]:
    def button(text: str, **edit: Any) -> str:
        return markup.button(text, "edit", title=f"{text}: {card.title}", method=card.name, **edit)

    if card.name == base_of(card.name):
        tags = method_named(card.name).description.ablations
        actions = [
            button("Pin", op="pin"),
            *(button(tag.replace("-", " "), op="vary", value=tag) for tag in tags),
        ]
    else:
        actions = [button("Remove", op="method", value=False)]
    if card.score:
        figure = "<b>{:.1%}</b> <small>{:.0%} to {:.0%}</small>".format(
            card.score.value, *card.score.interval
        )
    else:
        fitting = step_controls(card, "fit", "Train" if card.tunes_model else "Fit")
        figure = fitting or step_controls(card, "score", "Score") or markup.hint(why_unfitted(card))
    differs = markup.clip(variants.described_differences(experiment, card.name))
    name = f"<strong>{escape(card.title)}</strong><small>{escape(differs)}</small>"
    return [name, figure, f'<div class="actions">{"".join(actions)}</div>']
