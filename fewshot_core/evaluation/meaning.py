"""What an experiment's scores say about new texts, which depends on where its rows came from."""

from collections import Counter

from ..core.notices import Notice
from ..core.rows import Origin
from ..prompts.label_words import name_some
from .experiment import Experiment
from .metrics import Score
from .scoring import FOLDS

USED_UP = "used-up-tests"


def basis(experiment: Experiment) -> str:
    """Say in a sentence which rows the scores were measured on."""
    scored = len(experiment.scored)
    fresh = len(experiment.test) - copied_tests(experiment)
    if not scored:
        why = "" if experiment.test else ", since there are no test examples"
        return f"Cross-validated on your examples in {FOLDS} folds{why}."
    rows = f"a random {scored:,} of the {fresh:,} test examples" if scored < fresh else _counted(scored)
    return f"On {rows}, which no method learned from."


def copied_tests(experiment: Experiment) -> int:
    """Count the tests that are the same text as an example."""
    known = {example.row.key for example in experiment.train}
    return sum(example.row.key in known for example in experiment.test)


def cautions(experiment: Experiment) -> list[Notice]:
    """Return the reasons why the scores may differ from those on new texts."""
    found = []
    if copies := copied_tests(experiment):
        are = "is a copy of a training text" if copies == 1 else "are copies of training texts"
        found.append(Notice("copied-tests", f"{_counted(copies)} {are}, and so not scored."))
    if experiment.setup.prompt_was_chosen and not experiment.scored:
        chosen = "These scores are optimistic: the prompt was chosen on the same examples."
        found.append(Notice("chosen-prompt", chosen))
    origins = Counter(example.origin for example in experiment.scored or experiment.train)
    rows = origins.total()
    if used_up := origins[Origin.USED_UP]:
        which = "These" if used_up == rows else f"{used_up:,} of these"
        sentence = (
            f"These scores are too high for new texts. {which} test examples are what was left when others "
            "were moved into training. They still show mistakes, but only fresh rows can give a fair score."
        )
        found.append(Notice(USED_UP, sentence))
    if accepted := origins[Origin.ACCEPTED]:
        sentence = f"{accepted:,} of these labels are a method's own predictions, which flatters the scores."
        found.append(Notice("accepted-rows", sentence))
    if picked := origins[Origin.CHOSEN] + origins[Origin.CORRECTED] + origins[Origin.MOVED]:
        sentence = (
            f"{picked:,} of these {rows:,} rows were picked or corrected, not drawn at random, so new texts "
            "may score higher or lower."
        )
        found.append(Notice("picked-rows", sentence))
    if late := [example for example in experiment.scored or experiment.train if example.unchecked]:
        names = name_some(sorted({name for example in late for name in example.unchecked}))
        sentence = f"{len(late):,} of these rows were labelled before {names} existed. Recheck them in Label."
        found.append(Notice("unchecked-rows", sentence))
    if experiment.unanswered and experiment.scored:
        sentence = (
            f"Rows of the random test sample that were skipped or deleted: {experiment.unanswered:,}. "
            "If those were the hard ones, these scores are too high."
        )
        found.append(Notice("unanswered-rows", sentence))
    return found


def on_fair_rows(experiment: Experiment, title: str, score: Score) -> str:
    """Say how a method scores on the random test sample alone, if only some of the tests are in it."""
    fair = [place for place, example in enumerate(experiment.scored) if example.origin.is_fair]
    if len(fair) in (0, len(experiment.scored)):
        return ""
    part = score.on(fair)
    low, high = part.interval
    return (
        f"On the {len(fair):,} fresh ones alone, {title} scores {part.value:.0%} ({low:.0%} to {high:.0%})."
    )


def _counted(tests: int) -> str:
    return f"{tests:,} test example{'' if tests == 1 else 's'}"
