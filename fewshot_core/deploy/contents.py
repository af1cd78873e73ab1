"""Says what a classifier's folder holds of the user's texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..methods.traces import ExampleTraces, OlderTraces, Traces

_DIGESTS = "Digests of its training and test texts let someone confirm a text that they guess exactly."


@dataclass(frozen=True)
class Contents:
    """What a saved model holds of the texts that it learned from.

    Attributes
    ----------
    texts : those that it holds in plain text, by kind.
    traces : the off-topic check's features, where it holds those in place of texts.
    has_spellings : whether the model's own weights record each example's spelling, as older Blends' do.
    """

    texts: Mapping[str, Sequence[str]]
    traces: Traces | None
    has_spellings: bool = False

    @property
    def summary(self) -> str:
        counts = [
            f"{len(own):,} {kind.removesuffix('s') if len(own) == 1 else kind}"
            for kind, own in self.texts.items()
            if own
        ]
        plain = (
            f"It holds {' and '.join(counts)} in plain text." if counts else "It holds no text in plain form."
        )
        return " ".join(filter(None, [plain, self._derived, _DIGESTS]))

    @property
    def _derived(self) -> str:
        """A sentence or two on what was computed from the texts that it does not hold."""
        if self.traces is None:
            return ""
        if self.has_spellings or isinstance(self.traces, OlderTraces):
            return (
                "An earlier release made it, and kept the spelling of each text that it learned from, from "
                "which most words can be recovered. Train it again to remove that."
            )
        if isinstance(self.traces, ExampleTraces):
            return (
                "For each example it keeps vectors, which can reveal its gist, and its length and class. Its "
                "weights and its pooled counts of letters can reveal words that occur in the examples."
            )
        return "Its weights were learned from your texts, and can reveal which words occur in them."
