"""The base of the methods that tune a model of their own, and leave the shared one as it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import logit

from ...core.deciding import LabelMode, as_marks
from ...core.progress import map_in_spans, span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ...prompts.tokenizer import Prompt
from ..base import Method, parameters
from ..capabilities import HasLossCurves, MovesVectors, TrainsSideBySide, Tuned
from ..cloze import Cloze, label_word_probabilities
from ..contract import Cost, Learned, Plan, Tensors
from ..planning import with_prompt
from ..scarcity import leaning, own_share, with_leaning
from ..settings import Setting

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta
    from ...runtime.tuned import TunedModel
    from .loop import Training
    from .objective import MaskHead, Objective

SCHEDULE_SETTINGS = (
    Setting("preset", "Preset", "choice", words=("quick", "paper")),
    Setting("steps", "Steps", "whole", 1, 10_000, ("auto",)),
    Setting("batch_size", "Batch size", "whole", 4, 64, ("auto",)),
    Setting("learning_rate", "Learning rate", "number", 1e-7, 1, ("auto",)),
    Setting("dropout", "Dropout", "number", 0, 0.9, ("auto",)),
)
LAYERS = Setting("layers", "Layers tuned (quick)", "whole", 1, 64, ("auto",))
TUNING_SETTINGS = (*SCHEDULE_SETTINGS, LAYERS, Setting("rank", "Adapter rank (quick)", "whole", 1, 64))
QUICK_BATCH = 8
QUICK_MIN_STEPS = 40
_QUICK_MAX_STEPS = 400
_QUICK_EPOCHS = 7
_DEVELOPMENT_FOLDS = 4
# With several labels a text. A tuned model knows its examples too well for them to set it.
_THRESHOLD = 0.4


@dataclass(frozen=True)
class Presets:
    """What a method's "auto" settings mean."""

    quick_rate: float = 5e-4
    paper_rate: float = 1e-5
    paper_steps: int = 1000
    paper_batch: int = 8
    head_rates: Mapping[str, float] = field(default_factory=dict)  # by preset, where the head has its own
    quick_tunes_all_layers: bool = False


@parameters
class DeltaMethod(Tuned, TrainsSideBySide, HasLossCurves, MovesVectors, Method):
    """A method that trains a `delta`, such as adapters, on top of the frozen model.

    The preset "quick" is a short training, of the upper layers where the delta allows. "paper" is the
    authors' own: it has dropout, and keeps the checkpoint that does best on development examples.
    """

    needs_texts = False
    presets: ClassVar[Presets] = Presets()
    loss_names: ClassVar[tuple[str, ...]] = ("cross-entropy",)
    has_new_head: ClassVar[bool] = False  # on the last layer's vector, in place of the label words
    views: ClassVar[int] = 1  # prompts per example in a step

    _: KW_ONLY
    preset: str = "quick"
    steps: int | str = "auto"
    batch_size: int | str = "auto"
    learning_rate: float | str = "auto"
    dropout: float | str = "auto"

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        """Return the untrained change that this method makes to the backbone."""
        raise NotImplementedError

    def resolve(self, plan: Plan) -> Plan:
        plan = self.prompted(plan)
        presets = self.presets
        is_quick = plan.settings["preset"] == "quick"
        if plan.settings["batch_size"] == "auto":
            plan = plan.resolving(batch_size=QUICK_BATCH if is_quick else presets.paper_batch)
        steps = quick_steps(len(plan.rows), plan.settings["batch_size"])
        depth = plan.cloze.backbone.depth
        automatic = {
            "steps": steps if is_quick else presets.paper_steps,
            "learning_rate": presets.quick_rate if is_quick else presets.paper_rate,
            "dropout": 0.0 if is_quick else plan.cloze.backbone.own_dropout,
            "layers": depth if presets.quick_tunes_all_layers else quick_layers(depth),
        }
        plan = plan.resolving(
            **{k: value for k, value in automatic.items() if plan.settings.get(k) == "auto"}
        )
        return replace(plan, caption="{preset} preset, {steps:,} steps".format_map(plan.settings))

    def learn(self, plan: Plan) -> Learned:
        return self.learn_side_by_side([plan])[0]

    def suits_side_by_side(self, plan: Plan) -> bool:
        return plan.settings["preset"] == "quick"  # under "paper", each fit may hold a whole model

    def learn_side_by_side(self, plans: Sequence[Plan]) -> list[Learned]:
        from .loop import tune

        with span(0.0, 0.03, "Preparing"):
            trainings = map_in_spans(self._training, plans)
        with span(0.03, 1.0, "Training"):
            losses = tune(trainings)
        with span(1.0, 1.0):
            return list(map(self._learned, plans, trainings, losses))

    def adopt(self) -> None:
        self.tuned_ = self._untrained_model(self.plan_, self.plan_.cloze.backbone)
        self.tuned_.restore(self.tensors_)
        self.losses_ = {name: np.array(curve) for name, curve in self.loss_curves().items()}

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        own = self._answer(self.plan_, self.tuned_, self.tensors_, rows)
        return leaning(self.plan_, self.tensors_, rows, own)

    def cost(self, plan: Plan) -> Cost:
        settings = plan.settings
        backbone = plan.cloze.backbone
        per_row = super().cost(plan).row
        in_training = per_row * backbone.for_training().seconds_per_token / backbone.seconds_per_token
        # In forward passes: there and back through the tuned layers, and for "paper" the weights' gradients.
        passes = 2.6 * self.reach(plan) / backbone.depth if settings["preset"] == "quick" else 5
        per_step = settings["batch_size"] * in_training / len(plan.cloze.templates) * self.views * passes
        return Cost(settings["steps"] * per_step + in_training * len(plan.rows) + 3, per_row)

    def vectors(self, rows: Sequence[Row], tuned: bool) -> np.ndarray:
        prompts = self.prompts(self.plan_, rows)
        first = prompts[:: len(prompts) // len(rows)]
        return (self.tuned_ if tuned else self.plan_.cloze.backbone).mask_states(first)[:, 0]

    def blank_states(self, row: Row, tuned: bool) -> np.ndarray:
        """Return the vectors (templates, hidden) that score words for the blank, before or after training."""
        model = self.tuned_ if tuned else self.plan_.cloze.backbone
        return model.mask_states(self.prompts(self.plan_, [row]))[:, 1]

    def frozen_reads(self) -> list[Cloze]:
        """Return the prompts that the frozen model also reads for an answer."""
        return [self.plan_.cloze.plain] if own_share(self.tensors_) < 1 else []

    def loss_curves(self) -> dict[str, tuple[float, ...]]:
        return dict(zip(self.loss_names, map(tuple, self.tensors_["losses"].T.tolist()), strict=True))

    def reach(self, plan: Plan) -> int:
        """Return how many layers, from the top, the gradients pass through."""
        depth = plan.cloze.backbone.depth
        return min(depth, plan.settings.get("layers", depth)) if plan.settings["preset"] == "quick" else depth

    def prompted(self, plan: Plan) -> Plan:
        """Return the plan with the templates and label words that this method reads."""
        return with_prompt(plan)

    def prompts(self, plan: Plan, rows: Sequence[Row]) -> list[Prompt]:
        """Return the prompts that the model reads, by row and then by template."""
        return plan.cloze.prompts(rows)

    def prompts_by_template(self, plan: Plan, trained: list[int]) -> list[list[Prompt]]:
        prompts = self.prompts(plan, [plan.rows[i] for i in trained])
        count = len(prompts) // len(trained)
        return [prompts[template::count] for template in range(count)]

    def first_head(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """Return the head's weights and biases before training."""
        weights, biases = plan.cloze.head
        if self.has_new_head:
            rng = np.random.default_rng(plan.settings["seed"])
            weights = rng.normal(0, 0.02, weights.shape).astype(np.float32)
        return weights, biases

    def objective(self, plan: Plan, head: "MaskHead", trained: list[int]) -> "Objective":
        """Return what training minimises. `trained` numbers the examples to learn from."""
        from .objective import Objective

        return Objective(head, self.prompts_by_template(plan, trained), targets_of(plan)[trained])

    def readout(self, plan: Plan, model: "TunedModel", head: "MaskHead", trained: list[int]) -> Tensors:
        """Return the tensors that `probabilities` needs after training."""
        return head.state()

    def probabilities(self, vectors: np.ndarray, readout: Tensors) -> np.ndarray:
        """Return each row's class probabilities. (rows, templates, hidden) -> (rows, classes)"""
        return label_word_probabilities(vectors, readout["head.weights"], readout["head.biases"]).mean(axis=1)

    def read(self, plan: Plan, model: "TunedModel", rows: Sequence[Row]) -> np.ndarray:
        """Return the vectors that the head takes, (rows, templates, hidden)."""
        vectors = model.mask_states(self.prompts(plan, rows))[:, int(not self.has_new_head)]
        return vectors.reshape(len(rows), -1, vectors.shape[-1])

    def _training(self, plan: Plan) -> "Training":
        """Return the untrained model, with its objective and its schedule."""
        from .loop import Schedule, Training
        from .objective import MaskHead

        settings = plan.settings
        trained, development, _ = _set_aside_development(plan)
        model = self._untrained_model(plan, plan.cloze.backbone.for_training())
        tunes_head = self.has_new_head or model.delta.model is not None or plan.task.is_multi_label
        device = plan.cloze.backbone.hardware.device
        weights, biases = self.first_head(plan)
        if plan.task.is_multi_label:
            with span(0.0, 0.0):
                biases = _biases_for_sigmoids(self.read(plan, model, plan.rows) @ weights, plan.task.marks)
        head = MaskHead.of(weights, biases, int(not self.has_new_head), device, tunes_head)

        def check() -> float:
            readout = self.readout(plan, model, head, trained)
            answers = self._answer(plan, model, readout, [example.row for example in development])
            truths = as_marks([example.labels or () for example in development], plan.task.classes)
            guesses = LabelMode.of(plan.task.is_multi_label, _THRESHOLD).decide(answers)
            return float((guesses == truths).all(axis=1).sum())

        objective = self.objective(plan, head, trained)
        chosen = (settings[name] for name in ("steps", "batch_size", "learning_rate", "seed"))
        schedule = replace(Schedule(*chosen), head_rate=self.presets.head_rates.get(settings["preset"]))
        title = self.description.title
        return Training(model, objective, schedule, title, check if development else None)

    def _learned(self, plan: Plan, training: "Training", losses: np.ndarray) -> Learned:
        """Return what is saved of a finished training."""
        trained, _, notes = _set_aside_development(plan)
        readout = self.readout(plan, training.model, training.objective.head, trained)
        tensors = {"losses": losses, **readout, **training.model.state(), **training.objective.record()}
        if plan.task.is_multi_label:
            tensors["threshold"] = np.array([_THRESHOLD])
        return with_leaning(plan, Learned(tensors, (*notes, *plan.cuts(plan.rows, "an example"))))

    def _answer(self, plan: Plan, model: "TunedModel", readout: Tensors, rows: Sequence[Row]) -> np.ndarray:
        vectors = self.read(plan, model, rows)
        if plan.task.is_multi_label:
            logits = vectors.astype(np.float64) @ readout["head.weights"] + readout["head.biases"]
            return plan.task.label_mode.probabilities(logits).mean(axis=1)
        return self.probabilities(vectors, readout)

    def _untrained_model(self, plan: Plan, backbone: "Backbone") -> "TunedModel":
        from ...runtime.tuned import TunedModel

        return TunedModel(backbone, partial(self.delta, plan), dropout=plan.settings["dropout"])


@parameters
class TunedMethod(DeltaMethod):
    """A method whose "quick" preset tunes low-rank adapters, and whose "paper" preset all the weights."""

    _: KW_ONLY
    batch_size: int | str = QUICK_BATCH
    layers: int | str = "auto"
    rank: int = 8

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime import deltas

        if plan.settings["preset"] == "paper":
            return deltas.WholeWeights(backbone)
        return deltas.LowRank(backbone, *(plan.settings[name] for name in ("layers", "rank", "seed")))


def quick_steps(examples: int, batch_size: int) -> int:
    return min(max(math.ceil(_QUICK_EPOCHS * examples / batch_size), QUICK_MIN_STEPS), _QUICK_MAX_STEPS)


def quick_layers(depth: int) -> int:
    """Return how many upper layers "quick" tunes. Saved Blends depend on this number."""
    return min(math.ceil(depth / 2), 8)


def targets_of(plan: Plan) -> np.ndarray:
    """Return the examples' labels as an `Objective` takes them."""
    return plan.task.label_mode.targets(plan.task.marks)


def _biases_for_sigmoids(logits: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Return biases (templates, classes) with which an average example starts at each label's frequency.

    `logits` are (examples, templates, classes). A word's logit means nothing until it is centred.
    """
    shares = (marks.sum(axis=0) + 0.5) / (len(marks) + 1)
    return (logit(shares) - logits.mean(axis=0, dtype=np.float64)).astype(np.float32)


def _set_aside_development(plan: Plan) -> tuple[list[int], Sequence[Example], list[str]]:
    """Return the examples to train on, those that choose the checkpoint, and notes for the user."""
    task = plan.task
    order = plan.fixed_order
    if plan.settings["preset"] == "quick":
        return order, (), []
    if task.development:
        return order, task.development, []
    folds = assign_folds(task.examples, _DEVELOPMENT_FOLDS, plan.settings["seed"])
    trained = [i for i in order if folds[i]]
    # A class of nothing but copies lies in one fold.
    if task.marks.sum(axis=0).min() < _DEVELOPMENT_FOLDS or not task.marks[trained].any(axis=0).all():
        return order, (), ["There are too few examples to choose a checkpoint, so the last is kept."]
    note = "A quarter of the examples were held out of training, to choose the checkpoint."
    return trained, [task.examples[i] for i in order if not folds[i]], [note]
