"""Follows one text through a fitted method, and gathers each step's numbers from the real computation."""

from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np

from ..core.errors import Unsuited
from ..core.rows import Row
from ..methods.base import Method
from ..methods.capabilities import HasNeighbours, HasParts, HasSources, Neighbourhood, Part
from ..methods.scarcity import label_word_answers, own_share
from ..prompts.tokenizer import Tokenizer
from ..runtime.owner import OWNER

_TOP_WORDS = 7
_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Word:
    """A word for the blank, with its share of the whole vocabulary, and the class that it stands for."""

    text: str
    probability: float
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Blank:
    """A method's first prompt for a text, and what the model would put in its blank."""

    demonstrations: tuple[str, ...]
    before: str
    after: str
    top_words: tuple[Word, ...]
    untrained_words: tuple[Word, ...]  # the same before training, for a method that trains the model
    label_words: tuple[Word, ...]  # one for each class, or none where they do not alone give `answer`
    answer: np.ndarray | None  # (classes,) from this one prompt, where that is known
    prompts: int  # how many prompts the method's answer is the mean of


@dataclass(frozen=True, eq=False)
class Walkthrough:
    """The steps from a text to its answer. A method has only some of them."""

    row: Row
    classes: tuple[str, ...]
    answer: np.ndarray  # (classes,)
    labels: tuple[str, ...]  # those that the text gets
    is_multi_label: bool
    blank: Blank | None
    neighbourhood: Neighbourhood | None
    terms: tuple[Part, ...]  # their weighted probabilities add up to `answer`
    evidence: dict[str, np.ndarray]  # logits by input, whose sum gives `answer` through the link function


def walk_through(method: Method, row: Row) -> Walkthrough:
    with OWNER.section():
        (answer,) = method.predict_proba([row])
        neighbourhood = method.neighbourhood(row) if isinstance(method, HasNeighbours) else None
        evidence = method.contributions(row) if isinstance(method, HasSources) else {}
        blank, by_prompt = (None, None) if neighbourhood or evidence else _read_blank(method, row, answer)
        if neighbourhood:
            terms = _choices(neighbourhood)
        elif isinstance(method, HasParts) and not evidence:
            terms = method.parts(row)
        else:
            terms = _prompt_terms(method, row, by_prompt)
    if not _adds_up(terms, answer):  # as with a plug-in whose parts are combined in another way
        terms = ()
    classes = tuple(method.class_names_)
    mode = method.label_mode_
    labels = tuple(compress(classes, mode.decide(answer)))
    return Walkthrough(
        row, classes, answer, labels, mode.is_multi_label, blank, neighbourhood, terms, evidence
    )


def _choices(found: Neighbourhood) -> tuple[Part, ...]:
    """Return the terms of KNN-C equation 7, or without ANS those of equation 5."""
    return tuple(
        Part(f"{k} neighbours" if k else "Language model", weight, found.votes[k])
        for k, weight in found.choices.items()
        if weight > 0
    )


def _prompt_terms(method: Method, row: Row, by_prompt: np.ndarray | None) -> tuple[Part, ...]:
    """Return a term for each template, and one for the untrained model where examples are scarce."""
    if by_prompt is None:
        return ()
    share = own_share(method.tensors_)
    terms = [Part(f"Template {n}", share / len(by_prompt), own) for n, own in enumerate(by_prompt, 1)]
    if share < 1:
        untrained = label_word_answers(method.plan_, method.tensors_, [row])[0]
        terms.append(Part("Untrained model", 1 - share, untrained))
    return tuple(terms)


def _adds_up(terms: tuple[Part, ...], answer: np.ndarray) -> bool:
    return np.allclose(sum(term.weight * term.probabilities for term in terms), answer, atol=_TOLERANCE)


def _read_blank(method: Method, row: Row, answer: np.ndarray) -> tuple[Blank | None, np.ndarray | None]:
    """Return the first prompt's blank, and each prompt's own (prompts, classes) answer where it is known."""
    try:
        vocabulary = method.blank_probabilities(row)
    except Unsuited:
        return None, None
    plan = method.plan_
    tokenizer = plan.cloze.backbone.tokenizer
    words = {label: own for label, own in (plan.cloze.words or {}).items() if own}
    tokens = {label: [tokenizer.encode_word(word) for word in own] for label, own in words.items()}
    labels = {spelling[0]: label for label, own in tokens.items() for spelling in own if len(spelling) == 1}
    # Only with one token for each class is the answer just those tokens' probabilities, rescaled.
    is_plain = len(labels) == sum(map(len, tokens.values())) == len(method.class_names_)
    own_tokens = sorted(labels, key=lambda token: method.class_names_.index(labels[token]))
    by_prompt = None
    if not plan.is_tuned:
        by_prompt = plan.cloze.read([row]).probabilities.reshape(len(vocabulary), -1)
    elif is_plain:
        by_prompt = vocabulary[:, own_tokens] / vocabulary[:, own_tokens].sum(axis=1, keepdims=True)
        if not _adds_up(_prompt_terms(method, row, by_prompt), answer):  # its output layer was trained too
            by_prompt = None

    def word(token: int, probabilities: np.ndarray) -> Word:
        return Word(tokenizer.decode((token,)).strip(), float(probabilities[token]), labels.get(token))

    def top(probabilities: np.ndarray) -> tuple[Word, ...]:
        likeliest = np.argsort(-probabilities)[: 4 * _TOP_WORDS].tolist()
        found = (word(token, probabilities) for token in likeliest if not tokenizer.is_special(token))
        return tuple(own for own in found if own.text)[:_TOP_WORDS]

    prompt = method.prompts(plan, [row])[0]
    shows_label_words = is_plain and by_prompt is not None
    blank = Blank(
        demonstrations=_split_demonstrations(tokenizer, prompt.opening),
        before=_plain_text(tokenizer, prompt.tokens[prompt.context : prompt.mask]),
        after=_plain_text(tokenizer, prompt.tokens[prompt.mask + 1 :]),
        top_words=top(vocabulary[0]),
        untrained_words=top(method.blank_probabilities(row, tuned=False)[0]) if plan.is_tuned else (),
        label_words=tuple(word(token, vocabulary[0]) for token in own_tokens) if shows_label_words else (),
        answer=None if by_prompt is None else by_prompt[0],
        prompts=len(vocabulary),
    )
    return blank, by_prompt


def _plain_text(tokenizer: Tokenizer, tokens: tuple[int, ...]) -> str:
    return tokenizer.decode(tuple(token for token in tokens if not tokenizer.is_special(token)))


def _split_demonstrations(tokenizer: Tokenizer, tokens: tuple[int, ...]) -> tuple[str, ...]:
    """Cut the part of a prompt that comes before the text at its separator tokens."""
    runs = groupby(tokens, key=tokenizer.is_special)
    return tuple(tokenizer.decode(tuple(run)).strip() for is_special, run in runs if not is_special)
