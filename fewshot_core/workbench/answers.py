"""What is computed for the text in the query box."""

from itertools import pairwise

from ..core.errors import InputError
from ..core.progress import stopwatch
from ..core.rows import Row
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit
from ..methods.icl import ICL
from ..runtime import load_backbone
from .view import Answer, Preview, PromptText


def answer(fit: Fit, fit_key: str, row: Row) -> Answer:
    method = fit.method
    try:
        with stopwatch() as watch:
            probabilities = method.predict_proba([row])[0].tolist()
    except InputError as error:
        return Answer(row, fit_key, {}, 0.0, (str(error),))
    by_class = dict(zip(method.class_names_, probabilities, strict=True))
    return Answer(row, fit_key, by_class, watch.seconds, method._notes_for([row], "this text"))


def preview(experiment: Experiment, icl: ICL | None, row: Row | None) -> Preview:
    """How the label words tokenise and, given a prepared `icl`, the very tokens that it would be sent."""
    tokenizer = load_backbone(experiment.model, experiment.revision).tokenizer
    word_tokens = {
        label: tuple(
            tuple(tokenizer.decode((token,)) for token in tokenizer.encode_word(word.replace("_", " ")))
            for word in experiment.label_words.get(label, ())
        )
        for label in experiment.classes
    }
    if icl is None:
        return Preview(word_tokens=word_tokens)
    row = row or Row.of({name: f"[your {name}]" for name in experiment.fields})
    written = icl.cloze_.write([row])[:: max(1, icl.cloze_.sets)]
    prompts = []
    for prompt in (item.prompt for item in written):
        cuts = (0, prompt.context, prompt.mask, prompt.mask + 1, len(prompt.tokens))
        prompts.append(PromptText(*(tokenizer.decode(prompt.tokens[a:b]) for a, b in pairwise(cuts))))
    return Preview(
        tuple(prompts), word_tokens, icl.cloze_.sets, (*icl.notes_, *icl._notes_for([row], "this text"))
    )
