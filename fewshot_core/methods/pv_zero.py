"""PV-Zero: the prompt and the label words alone."""

from .cloze import ClozeMethod, GivenWords, Templates


class PVZero(ClozeMethod):
    """Softmax over the label words at the mask (KNN-C equations 1 and 2). Examples only name the classes.

    Parameters
    ----------
    templates : one template or several, whose probabilities are averaged. None picks one from the library.
    label_words : a word, or a list of words, for each class. None takes them from the class names.
    model, revision : a masked language model on the Hub or in a folder. None is the device's default.
    seed : fixes every random choice.

    Examples
    --------
    >>> PVZero("{text} It was {mask}.", {"good": "great", "bad": "terrible"}).fit(texts, labels)
    """

    _name = "pv-zero"
    _title = "PV-Zero"
    _summary = "Asks the model to fill in the mask, and never looks at your examples."

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
