"""Builds an experiment from files or lists of texts, for the command line and Python, as the page would."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.inputs import Inputs, as_rows
from ..core.rows import Example, count_labels
from ..core.splits import draw_shots, sample_rows
from ..evaluation.experiment import Experiment
from ..labelling import adding
from ..labelling.class_names import labels_typed
from ..labelling.classes import with_codebook
from ..labelling.pool import with_texts
from ..methods.inputs import as_task
from ..prompts.label_words import name_some
from ..readers import Columns, align_test
from ..readers.choices import GUESS
from ..readers.codebook import read_codebook
from ..readers.formats.dispatch import load_bytes
from .bringing import Brought, IncomingFile, bring, bring_labelled


@dataclass
class Loaded:
    """An experiment with its default prompt, and what was understood of each input."""

    experiment: Experiment
    summaries: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def experiment_from_files(
    train: Path | None,
    test: Path | None = None,
    classes: Path | None = None,
    pool: Path | None = None,
    *,
    columns: Columns = GUESS,
    shots: int | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Loaded:
    """Read examples, tests, a codebook and unlabelled texts. `shots` and `limit` keep only a sample."""
    loaded = Loaded(Experiment.of(seed=seed, is_multi_label=bool(columns.multi_label)))
    descriptions: dict[str, str] = {}
    if classes:
        with naming_in_errors(classes):
            codebook = read_codebook(classes)
        _note(loaded, classes, codebook.summary, codebook.warnings)
        descriptions = codebook.descriptions
    if train:
        with naming_in_errors(train):
            incoming = IncomingFile(load_bytes(train), train.name, "examples", columns=columns)
            _take(loaded, train, bring_labelled(loaded.experiment, incoming, "examples", descriptions))
        columns = replace(columns.for_another_file(), multi_label=loaded.experiment.is_multi_label)
    if shots:
        _keep_shots(loaded, shots)
    loaded.experiment = with_codebook(loaded.experiment, descriptions)
    if test:
        with naming_in_errors(test):
            incoming = IncomingFile(load_bytes(test), test.name, "test", columns=columns)
            _take(loaded, test, bring(loaded.experiment, incoming))
        tests = loaded.experiment.all_tests
        loaded.experiment = _keeping(loaded.experiment, sample_rows(tests, limit, seed), among=tests)
    elif limit:
        loaded.warnings.append(
            "--limit samples test rows, and there is no --test. Use --shots for fewer examples."
        )
    if pool:
        with naming_in_errors(pool):
            incoming = IncomingFile(
                load_bytes(pool), pool.name, "pile", columns=Columns(columns.text, columns.text_b)
            )
            _take(loaded, pool, bring(loaded.experiment, incoming))
    return _finished(loaded)


def experiment_from_texts(
    texts: Inputs,
    labels: Iterable[Any],
    test_texts: Inputs | None = None,
    test_labels: Iterable[Any] | None = None,
    *,
    pool: Inputs = (),
    descriptions: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Loaded:
    """Take texts and labels as `fit` does. "(none of these)" is the label of a text that has no class."""
    if (test_texts is None) != (test_labels is None):
        raise InputError("Give both test_texts and test_labels, or neither.")
    task, classes = as_task(texts, labels)
    experiment = Experiment.of(seed=seed, is_multi_label=task.is_multi_label)
    experiment = adding.with_rows(experiment, list(map(_as_meant, task.examples)), "train")
    experiment = with_codebook(experiment, {str(name): text for name, text in (descriptions or {}).items()})
    if test_texts is not None:
        tested = as_task(test_texts, test_labels, classes.tolist() if task.is_multi_label else ())[0]
        if tested.is_multi_label and not task.is_multi_label:
            raise InputError("The tests have lists of labels, and the examples one each. Give both alike.")
        experiment = adding.with_rows(experiment, list(map(_as_meant, tested.examples)), "test")
    return _finished(Loaded(with_texts(experiment, as_rows(pool))))


def _as_meant(example: Example) -> Example:
    """Read "(none of these)" as a table's cell would be read."""
    is_none = len(example.labels or ()) == 1 and labels_typed(example.label, (), is_multi_label=False) == ()
    return example.labelled(()) if is_none else example


def _take(loaded: Loaded, path: Path, brought: Brought) -> None:
    loaded.experiment = brought.change(loaded.experiment)
    _note(loaded, path, brought.summary, brought.warnings)


def _note(loaded: Loaded, path: Path, summary: str, warnings: Iterable[str]) -> None:
    loaded.summaries.append(f"{path.name}: {summary}")
    loaded.warnings += [f"{path.name}: {warning}" for warning in warnings]


def _keep_shots(loaded: Loaded, shots: int) -> None:
    experiment = loaded.experiment
    drawn = draw_shots(experiment.train, shots, experiment.seed)[0]
    loaded.experiment = _keeping(experiment, drawn, among=experiment.train)
    if short := [label for label, count in count_labels(drawn).items() if count < shots]:
        loaded.warnings.append(f"There are fewer than {shots} examples of {name_some(short)}; all are used.")


def _keeping(experiment: Experiment, sample: Iterable[Example], among: Iterable[Example]) -> Experiment:
    """Leave out the rows that a random sample did not take. Unlike deleting tests, this biases nothing."""
    gone = {example.id for example in among} - {example.id for example in sample}
    return experiment.with_table(line for line in experiment.table if line.example.id not in gone)


def _finished(loaded: Loaded) -> Loaded:
    # The inputs were given together, so no class came later than a label.
    table = (
        line.holding(replace(line.example, unchecked=())) if line.example.unchecked else line
        for line in loaded.experiment.table
    )
    experiment = loaded.experiment.with_table(table).with_setup(limit=None)
    loaded.experiment = experiment.with_default_prompt()
    loaded.warnings += align_test(experiment.train, experiment.test, experiment.classes)[1]
    return loaded


@contextmanager
def naming_in_errors(path: Path) -> Iterator[None]:
    """Begin the message of any input error inside the block with the name of this file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
