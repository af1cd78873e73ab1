"""Draws how far the labelling has come, and what still needs an answer."""

from collections import Counter

from fewshot_core.evaluation.experiment import Experiment

from ...framework import html

_RANDOM_SAMPLE = 100
_CLASSES_NAMED = 3


def draw_progress(experiment: Experiment) -> html.Markup:
    """Draw the counts of labels, and the button that asks for a random test sample."""
    labelled = [line for line in experiment.table if line.example.labels is not None]
    counts = Counter(line.split if line.example.labels else "none" for line in labelled)
    waiting = len(experiment.waiting)
    summary = (
        f"{counts['train']:,} labelled for training, {counts['test']:,} for testing, "
        f"{counts['none']:,} as none of these. {waiting:,} to go."
    )
    return html.fill(
        '{}<p class="actions"><small>{}</small><span>{}</span></p>',
        html.track(len(labelled) / max(1, len(labelled) + waiting)),
        summary,
        _random_sample(experiment),
    ) + _skipped(experiment)


def draw_due(experiment: Experiment, is_rechecking: bool) -> str:
    """Offer the quick yes or no for classes that were added after some rows were labelled."""
    if not experiment.rechecks_due:
        return ""
    if is_rechecking:
        left = html.count(experiment.rechecks_due, "question")
        return _line(f"Press Y or N: {left} to go.", html.button("Stop", "look", "small", recheck=False))
    rows = [line.example for line in experiment.table if line.example.unchecked]
    late = list(dict.fromkeys(name for example in rows for name in example.unchecked))
    named = ", ".join(f"“{html.clip(name, 40)}”" for name in late[:_CLASSES_NAMED])
    if len(late) > _CLASSES_NAMED:
        named += f" and {len(late) - _CLASSES_NAMED} more"
    return _line(
        f"{named} came after {html.count(len(rows), 'text')} had been labelled. "
        "Until they are checked again, they count neither for it nor against it.",
        html.button("Check them: yes or no", "look", "primary", recheck=True),
    )


def _random_sample(experiment: Experiment) -> str:
    """Draw the button that starts a run of random texts, or how many are left of one."""
    waiting = len(experiment.waiting)
    if wanted := min(experiment.setup.wanted_tests, waiting):
        stop = html.button("Stop", "edit", "small", op="random", count=0)
        return html.fill("<strong>{} to check.</strong> {}", html.count(wanted, "more random text"), stop)
    if count := min(_RANDOM_SAMPLE, waiting):
        return html.button(
            f"Check {html.count(count, 'random text')}", "edit", "small", op="random", count=count
        )
    return ""


def _skipped(experiment: Experiment) -> str:
    if not experiment.skipped:
        return ""
    return _line(
        f"Skipped random texts: {len(experiment.skipped):,}. Each counts as an error until it is labelled.",
        html.button("Offer them again", "look", "small", pool="skipped"),
    )


def _line(text: str, button: html.Markup) -> html.Markup:
    return html.message(html.join([text, button], " "), "info")
