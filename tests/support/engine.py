"""Small model-written samples, and oracles that use transformers alone."""

import math
from functools import cache

import torch
import transformers

from fewshot_core.core.progress import Monitor, Stopped
from fewshot_core.core.rows import Example, Row
from fewshot_core.methods.registry import methods

TEMPLATE = "{text} It was {mask}."
# Each is one token in the tiny vocabulary.
WORDS = {"negative": "terrible", "neutral": "there", "positive": "great"}
SAMPLES = {
    "positive": [
        "A warm and funny film.",
        "I loved every minute.",
        "The staff could not have been kinder.",
        "Best soup in town!",
        "Works perfectly, and arrived early.",
        "We will gladly come back.",
    ],
    "negative": [
        "A dull, lifeless mess.",
        "It broke after two days.",
        "The waiter ignored us all night.",
        "What a waste of money.",
        "Cold food and a dirty table.",
        "Never again.",
    ],
    "neutral": [
        "It does the job.",
        "Neither good nor bad.",
        "An average room at an average price.",
        "Much as I expected.",
        "Fine, I suppose.",
        "Some parts work and some do not.",
    ],
}
TEXTS = [text for texts in SAMPLES.values() for text in texts]
LABELS = [label for label, texts in SAMPLES.items() for _ in texts]
QUERIES = ["A small gem.", "The battery died at once, and nobody answered my three emails.", "Meh", ""]
LONG_TEXT = "Opening words. " + " ".join(["the plot goes on and on"] * 833) + " Closing words."


def examples(texts=TEXTS, labels=LABELS):
    return [Example(Row.of(text), label) for text, label in zip(texts, labels, strict=True)]


def build(name, model, **settings):
    """Any registered method on `model`, with a short training."""
    method = methods()[name]()
    shared = {"templates": [TEMPLATE], "label_words": WORDS, "model": model, "sentence_model": model}
    quick = {**shared, "entailment_model": f"{model}-nli", "steps": 4, "tuning_steps": 2, "demo_sets": 2}
    return method.set_params(**{k: v for k, v in quick.items() if k in method.get_params()} | settings)


def softmax(scores):
    terms = [math.exp(score - max(scores)) for score in scores]
    return [term / sum(terms) for term in terms]


class Oracle:
    """A model as transformers runs it: one unpadded prompt at a time, with the head at every position."""

    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForMaskedLM.from_pretrained(folder, dtype=torch.float32).eval()

    def tokens(self, text):
        return tuple(self.tokenizer(text.replace(" <mask>", self.tokenizer.mask_token))["input_ids"])

    def word(self, word):
        return self.tokenizer(" " + word, add_special_tokens=False)["input_ids"]

    @torch.no_grad()
    def at_mask(self, tokens, **inputs):
        """The last layer's vector and the logits of the whole vocabulary."""
        output = self.model(torch.tensor([tokens]), output_hidden_states=True, **inputs)
        mask = tokens.index(self.tokenizer.mask_token_id)
        return output.hidden_states[-1][0, mask].numpy(), output.logits[0, mask].numpy()

    def probabilities(self, text, words):
        logits = self.at_mask(self.tokens(text))[1]
        return softmax([float(logits[token]) for (token,) in map(self.word, words)])


@cache
def oracle(folder):
    return Oracle(folder)


class Recorder(Monitor):
    """Keeps what it is told, and stops the work once `stop_when` holds."""

    def __init__(self, stop_when=lambda recorder: False):
        self.reports, self.steps, self._stop_when = [], [], stop_when

    def checkpoint(self):
        if self._stop_when(self):
            raise Stopped

    def progress(self, stage, fraction):
        self.reports.append((stage, fraction))

    def losses(self, values):
        self.steps.append(dict(values))
