"""The one way from a fitted method and its score to a classifier, and from that classifier to a folder."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..core.errors import FewshotError
from ..core.manifest import MANIFEST, read_manifest
from ..core.rows import Example, Origin, Row, column_of
from ..core.writing.files import read_whole
from ..core.writing.outputs import Output
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..methods.base import Method
from ..methods.traces import trace_key
from .classifier import Classifier
from .measuring import score_of, with_unanswered
from .rule import Rule

_MOST_RECURRING = 50


def classifier_of(
    method: Method, experiment: Experiment, score: Score | None, tried: Collection[str] = ()
) -> Classifier:
    """Return the method with the experiment's rate, off-topic texts, columns and test rows.

    It may answer a few texts that `score` left out. `tried` are methods that were compared earlier, whether
    or not the experiment still has them.
    """
    classifier = unmeasured_classifier(method, experiment)
    if score is None:
        return classifier
    model = classifier.answerer
    scored = list(method.examples_ if score.folds else experiment.scored)
    if more := [] if score.folds else _unscored(experiment):
        extra = score_of(model, more)
        score = replace(
            score,
            truths=score.truths + extra.truths,
            probabilities=score.probabilities + extra.probabilities,
            thresholds=score.thresholds and score.thresholds + (extra.thresholds or []),
        )
    # Whichever is used was chosen on these rows, from all that were compared.
    rivals = max(1, len({*experiment.methods, *tried}))
    held_out = classifier.resting_on(scored + more, score, rivals).held_out
    deleted = experiment.unanswered - len(experiment.skipped)
    return classifier.with_held_out(
        with_unanswered(held_out, model, classifier.topic, experiment.skipped, deleted)
    )


def unmeasured_classifier(method: Method, experiment: Experiment) -> Classifier:
    """Return the method with the experiment's rate, off-topic texts and columns, but no test rows."""
    classifier = Classifier.of(method, Rule()).with_rule(experiment.max_error, experiment.off_topic)
    text, text_b = experiment.text_columns
    columns = {name: column_of(name) for name in classifier.answerer.fields}
    return classifier.with_columns({**columns, "text": text, "text_b": text_b})


def save_keeping_rule(classifier: Classifier, output: Output) -> list[str]:
    """Write a method's folder, and return the sentences to tell the user.

    If the folder holds an earlier classifier for the same task, that one's rule carries over.
    """
    said = []
    if earlier := _earlier_rule(classifier, output):
        kept = classifier.with_rule(
            classifier.max_error or earlier.max_error,
            [*earlier.off_topic, *classifier.off_topic],
            earlier.min_confidence,
        )
        if _settings(kept.rule) != _settings(classifier.rule):
            classifier = kept
            said.append(f'The review rule that was saved in "{output.path}" now applies to the new model.')
            said += [classifier.promise.summary] if classifier.promise else []
    classifier.write_to(output)
    return [*said, classifier.contents]


def _earlier_rule(classifier: Classifier, output: Output) -> Rule | None:
    """Return the rule in the output folder, if its classifier shares most classes and some examples."""
    with suppress(
        OSError, ValueError, LookupError, TypeError, AttributeError, FewshotError
    ):  # none, or damaged
        manifest = read_manifest(read_whole(output.path / MANIFEST))
        classes = set(map(str, manifest.get("class_names", manifest["classes"])))
        shares_classes = 2 * len(classes & set(classifier.classes)) > len(classes)
        # Names such as "yes" and "no" serve many tasks, so the examples must agree too.
        keys = set((manifest.get("traces") or {}).get("keys", ()))
        rows = [Row.of(example["fields"]) for example in manifest.get("examples", ())]
        keys |= {trace_key(row) for row in rows if not row.is_blank}
        if shares_classes and (not keys or keys & classifier.answerer.traces().keys):
            return Rule.from_json(manifest.get("evidence", {}))
    return None


def _settings(rule: Rule) -> tuple[object, ...]:
    return rule.max_error, rule.off_topic, rule.min_confidence


def _unscored(experiment: Experiment) -> list[Example]:
    """Return the labelled rows that a score leaves out, and that bear on the guarantee all the same."""
    learned = {example.row.key: example for example in experiment.train}
    copies = [example for example in experiment.test if example.row.key in learned]
    # An example that recurs among the unlabelled texts is answered like any other, and perhaps wrongly.
    recurring = Counter(key for e in experiment.waiting if (key := e.row.key) in learned)
    own = [replace(learned[key], origin=Origin.EXAMPLE) for key, _ in recurring.most_common(_MOST_RECURRING)]
    return [*experiment.off_topic_tests, *copies, *own]
