"""The advanced settings, built from what each method declares."""

from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from fewshot_core.core.errors import InputError
from fewshot_core.methods.registry import methods
from fewshot_core.methods.settings import SEED, Setting
from fewshot_core.workbench.policy import Policy
from fewshot_core.workbench.view import View

from . import markup
from .visits import Visit
from .wiring import Updates, Wiring, display

_AUTOMATIC = "default"
_LIMIT = Setting("limit", "Test examples to score", "whole", 1, words=("all",))


class SettingsPanel:
    def __init__(self, policy: Policy) -> None:
        self._controls: dict[str, dict[Setting, Any]] = {}
        self._messages = {}
        with gr.Accordion("Advanced settings", open=False, elem_id="settings"):
            with gr.Row():
                self._models = list(dict.fromkeys([_AUTOMATIC, *policy.other_models]))
                self._model = gr.Dropdown(
                    self._models,
                    label="Model",
                    info=None
                    if policy.hosted
                    else "Choose one, or type a Hub id or a folder and press Enter.",
                    allow_custom_value=True,
                    elem_id="model",
                    scale=2,
                )
                self._seed, self._limit = _control(SEED, "all"), _control(_LIMIT, "all")
            self._messages["model"] = display("model-message")
            for name, method in methods().items():
                offered = [
                    s for s in method.description.settings if not (policy.hosted and s.kind == "model")
                ]
                if offered:
                    with gr.Accordion(method.description.title, open=False):
                        self._controls[name] = _controls(offered, name)
                        self._messages[name] = display(f"{name}-message")
        controls = [control for group in self._controls.values() for control in group.values()]
        self.fields, self.displays = (
            [self._model, self._seed, self._limit, *controls],
            [*self._messages.values()],
        )

    def fill(self, visit: Visit) -> Updates:
        experiment = visit.workspace.experiment
        while visit.refused_settings:  # their values leave the page
            visit.messages.pop(visit.refused_settings.pop(), None)
        updates: Updates = {
            self._model: experiment.model or _AUTOMATIC,
            self._seed: str(experiment.seed),
            self._limit: str(experiment.limit or "all"),
        }
        for name, controls in self._controls.items():
            values = {**methods()[name].defaults(), **experiment.settings.get(name, {})}
            for setting, control in controls.items():
                value = values[setting.name]
                updates[control] = bool(value) if setting.kind == "switch" else str(value)
        return updates

    def draw(self, visit: Visit, view: View) -> Updates:
        drawn = {component: visit.messages.get(name, "") for name, component in self._messages.items()}
        problems = (markup.message(view.problems.get(field), "error") for field in ("model", "settings"))
        drawn[self._messages["model"]] += "".join(problems)
        return drawn

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._model.input], _choose_model, [self._model], "model", outputs=[])
        general = [self._seed, self._limit]
        wiring.on(_commits(general), _set_general, general, "model", outputs=[])
        for name, group in self._controls.items():
            controls = list(group.values())
            wiring.on(_commits(controls), partial(_set_method, name, list(group)), controls, name, outputs=[])


def _controls(settings: list[Setting], method: str) -> dict[Setting, Any]:
    """Switches get a row of their own, since Gradio squeezes them beside text boxes."""
    controls: dict[Setting, Any] = {}
    for switches in (False, True):
        if in_row := [setting for setting in settings if (setting.kind == "switch") == switches]:
            with gr.Row():
                controls |= {setting: _control(setting, method) for setting in in_row}
    return controls


def _control(setting: Setting, method: str) -> Any:
    shared: dict[str, Any] = {"label": setting.title, "elem_id": f"{method}-{setting.name}", "min_width": 200}
    if setting.kind == "switch":
        return gr.Checkbox(**shared)
    if setting.kind == "choice":
        return gr.Radio(list(setting.words), **shared)
    return gr.Textbox(info=setting.allowed, max_lines=1, **shared)


def _commits(controls: list[Any]) -> list[Any]:
    """A typed value counts once it is finished."""
    return [
        event
        for control in controls
        for event in ((control.blur, control.submit) if isinstance(control, gr.Textbox) else (control.input,))
    ]


def _choose_model(visit: Visit, typed: str | None) -> None:
    model = (typed or _AUTOMATIC).strip()
    if model != visit.workspace.experiment.model:
        chosen = None if model == _AUTOMATIC else model
        visit.workspace.edit(
            lambda experiment: replace(experiment, model=chosen, revision=None), "choosing a model"
        )


def _parsed(visit: Visit, where: str, settings: list[Setting], typed: tuple[object, ...]) -> dict[str, Any]:
    """The values that can be taken. One that cannot is explained, and holds no other back."""
    values, refusals = {}, []
    for setting, value in zip(settings, typed, strict=True):
        try:
            values[setting.name] = setting.parse(str(value))
        except InputError as error:
            refusals.append(markup.message(f"{error} Until then it stays as it was.", "error"))
    visit.messages[where] = "".join(refusals)
    (visit.refused_settings.add if refusals else visit.refused_settings.discard)(where)
    return values


def _set_general(visit: Visit, *typed: object) -> None:
    values = _parsed(visit, "model", [SEED, _LIMIT], typed)
    if values.get("limit") == "all":
        values["limit"] = None
    visit.workspace.edit(lambda experiment: replace(experiment, **values), "changing a setting")


def _set_method(name: str, settings: list[Setting], visit: Visit, *typed: object) -> None:
    defaults, earlier = methods()[name].defaults(), visit.workspace.experiment.settings
    values = {**earlier.get(name, {}), **_parsed(visit, name, settings, typed)}
    own = {key: value for key, value in values.items() if value != defaults[key]}
    changed = {method: chosen for method, chosen in {**earlier, name: own}.items() if chosen}
    visit.workspace.edit(lambda experiment: replace(experiment, settings=changed), "changing a setting")
