"""The one way from a fit and its score to a classifier, and from a classifier to a folder."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..core.errors import FewshotError
from ..core.files import read_whole
from ..core.outputs import Output
from ..core.rows import Example, Origin
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..methods.base import Method
from ..methods.saving import MANIFEST, read_manifest
from .classifier import Classifier, rule_in
from .measuring import score_of

_MOST_RECURRING = 50


def classifier_of(
    method: Method, experiment: Experiment, score: Score | None, tried: Collection[str] = ()
) -> Classifier:
    """With the experiment's rate and its "none of these" texts. It may answer a few more texts.

    `tried` are methods that were compared earlier, whether or not the experiment still has them.
    """
    classifier = Classifier(method, experiment.max_error, experiment.off_topic, evidence={})
    if score is None:
        return classifier
    scored = list(method.examples_ if score.folds else experiment.scored)
    if more := [] if score.folds else _unscored(experiment):
        extra = score_of(classifier.answerer, more)
        score = replace(
            score,
            truths=score.truths + extra.truths,
            probabilities=score.probabilities + extra.probabilities,
            thresholds=score.thresholds and score.thresholds + (extra.thresholds or []),
        )
    # Whichever is used was chosen on these rows, from all that were compared.
    return classifier.resting_on(scored + more, score, rivals=max(1, len({*experiment.methods, *tried})))


def save_keeping_rule(classifier: Classifier, output: Output) -> list[str]:
    """Writes a method's folder. The rule of a classifier that was there carries over. Gives what to say."""
    said = []
    with suppress(OSError, ValueError, LookupError, TypeError, FewshotError):  # none, or a damaged one
        old = rule_in(read_manifest(read_whole(output.path / MANIFEST)).get("evidence", {}))
        kept = classifier.with_rule(old.get("max_error"), [*old.get("off_topic", ()), *classifier.off_topic])
        kept = kept.with_rule(classifier.max_error)
        if (kept.max_error, kept.off_topic) != (classifier.max_error, classifier.off_topic):
            classifier = kept
            said.append(f'The rule that was saved in "{output.path}" now applies to the new fit.')
            said += [classifier.promise.summary] if classifier.promise else []
    classifier.write_to(output)
    return [*said, contents_of(classifier)]


def contents_of(classifier: Classifier) -> str:
    """Which texts a method's folder holds, for whoever is about to share it."""
    contents = str(classifier.model.shareable().contents)
    if count := len(classifier.off_topic):
        return f"{contents} Its rule holds {count:,} off-topic {'text' if count == 1 else 'texts'}."
    return contents


def _unscored(experiment: Experiment) -> list[Example]:
    """Labelled rows that a score leaves out, and that bear on the promise all the same."""
    learned = {example.row.key: example for example in experiment.train}
    copies = [example for example in experiment.test if example.row.key in learned]
    # An example that recurs in the pile is answered like any other text, and may be answered wrongly.
    recurring = Counter(key for e in experiment.waiting if (key := e.row.key) in learned)
    own = [replace(learned[key], origin=Origin.EXAMPLE) for key, _ in recurring.most_common(_MOST_RECURRING)]
    return [*experiment.off_topic_tests, *copies, *own]
