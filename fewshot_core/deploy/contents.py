"""Says what a classifier's folder holds of the user's texts."""

from collections.abc import Mapping, Sequence

from ..methods.traces import ExampleTraces, OlderTraces, Traces

_DIGESTS = "Digests of its training and test texts let someone confirm a text that they guess exactly."


def describe_contents(texts: Mapping[str, Sequence[str]], traces: Traces | None, is_student: bool) -> str:
    """Return sentences on the plain `texts`, by kind, and on the `traces` that stand for other texts."""
    counts = [
        f"{len(own):,} {kind.removesuffix('s') if len(own) == 1 else kind}" for kind, own in texts.items()
    ]
    plain = f"It holds {' and '.join(counts)} in plain text." if counts else "It holds none of your texts."
    if isinstance(traces, OlderTraces):
        derived = (
            "An earlier release saved it with the spelling of each text that it learned from, from which "
            f"most words can be recovered. {'Distil' if is_student else 'Fit'} it again to remove that."
        )
    elif isinstance(traces, ExampleTraces):
        vectors = "a sentence vector, which reveals its gist, and " if traces.meanings.size else ""
        derived = (
            f"For each example it keeps {vectors}its length and class. It also keeps the runs of up to three "
            "letters that several examples share, and weights that were learned from the examples."
        )
    elif is_student:
        derived = "Its weights were learned from your texts, and can reveal which words occur in them."
    else:
        derived = ""
    return " ".join(filter(None, [plain, derived, _DIGESTS]))
