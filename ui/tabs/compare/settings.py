"""The methods in use and their settings, built from what each method declares."""

from typing import Any

import gradio as gr

from fewshot_core.app.analyses import variants
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.view import View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.registry import base_of, is_known, method_named, methods, title_of
from fewshot_core.methods.settings import SEED, Setting

from ...framework import markup
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display

DEFAULT_MODEL = "default"
LIMIT = Setting("limit", "Test examples to score", "whole", 1, words=("all",))


class SettingsPanel:
    def __init__(self, policy: Policy) -> None:
        self._policy, self.fields, self.displays = policy, list[Any](), list[Any]()
        with gr.Accordion("Advanced settings", open=False, elem_classes="editing"):
            self._message, self._settings = display("settings-message"), display("settings")

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        problems = (markup.message(view.problems.get(field), "error") for field in ("model", "settings"))
        return {
            self._message: visit.messages.get("settings", "") + "".join(problems),
            self._settings: Lazy(view.experiment, lambda: self._draw(view.experiment)),
        }

    def connect(self, wiring: Wiring) -> None:
        """Its cells arrive as edits."""

    def _draw(self, experiment: Experiment) -> str:
        offered = list(dict.fromkeys([DEFAULT_MODEL, *self._policy.other_models]))
        model = markup.cell(experiment.model or DEFAULT_MODEL, "Model", op="model")
        buttons = " ".join(
            markup.button(name.rpartition("/")[2], "edit", "small", op="model", value=name)
            for name in offered
        )
        general = [
            ["Model", model, markup.hint("" if self._policy.hosted else "A Hub id or a folder.") + buttons],
            _row(SEED, experiment.seed, "seed", op="seed"),
            _row(LIMIT, experiment.limit or "all", "limit", op="limit"),
        ]
        tables = [markup.table(["For all methods", "Value", "Allowed"], general, "sheet")]
        for name in filter(is_known, experiment.methods):
            kind = method_named(name)
            values = {**kind.defaults(), **experiment.settings.get(name, {})}
            rows = [
                _row(s, values[s.name], f"{name}.{s.name}", op="setting", method=name, name=s.name)
                for s in kind.description.settings
                if not (self._policy.hosted and s.kind == "model")
            ]
            tables += [markup.table([title_of(name), "Value", "Allowed"], rows, "sheet")] * bool(rows)
        return "".join(tables)


def _row(setting: Setting, value: object, option: str, **edit: Any) -> list[str]:
    title = f"{escape(setting.title)} <code>{escape(option)}</code>"
    if setting.kind not in ("switch", "choice"):
        return [title, markup.cell(str(value), option, **edit), markup.hint(setting.allowed)]
    options = (
        {"True": "on", "False": "off"} if setting.kind == "switch" else {word: word for word in setting.words}
    )
    return [title, markup.choice(option, options, str(value), "edit", is_titled=False, **edit), ""]


def draw_methods(experiment: Experiment) -> str:
    def button(text: str, method: str, **edit: Any) -> str:
        return markup.button(text, "edit", title=f"{text}: {title_of(method)}", method=method, **edit)

    def row(name: str) -> list[str]:
        about, actions = (
            method_named(name).description,
            [button("Remove", name, op="method", is_chosen=False)],
        )
        summary = about.summary
        if name not in experiment.methods:
            actions = [button("Add", name, op="method", is_chosen=True)]
        elif name == base_of(name):
            actions.append(button("Pin", name, op="pin"))
            actions += [button(tag.replace("-", " "), name, op="vary", tag=tag) for tag in about.ablations]
        else:
            changed = ", ".join(f"{k} = {v}" for k, v in variants.differences(experiment, name).items())
            summary = markup.clip(changed) or f"The same as {about.title}, until you change something."
        described = f"<strong>{escape(title_of(name))}</strong><small>{escape(summary)}</small>"
        return [described, f'<div class="actions">{"".join(actions)}</div>']

    in_use, further = (
        filter(is_known, experiment.methods),
        (n for n in methods() if n not in experiment.methods),
    )
    about = "Pin keeps a method as it is now. Then change a setting, the template or the model, and see both."
    return (
        markup.hint(about)
        + markup.table(["In use", "Change"], map(row, in_use), "sheet choosing")
        + markup.table(["Further methods", "Change"], map(row, further), "sheet choosing")
    )
