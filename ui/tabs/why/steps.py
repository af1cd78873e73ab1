"""Chooses the steps that lead from a text to a method's answer, and says in a sentence what each does."""

from collections.abc import Iterator
from dataclasses import dataclass

from fewshot_core.app.session.reasons import Reasons
from fewshot_core.app.session.view import Card
from fewshot_core.explain.tuning import Movement
from fewshot_core.explain.walkthrough import Blank, Walkthrough
from fewshot_core.methods.capabilities import Neighbourhood

from ...charts.drawings import scatter
from ...charts.images import with_download
from ...framework import html
from ...framework.html import Colours, Markup
from ..compare.scoreboard import draw_losses
from . import equations, pictures

_VOTERS_SHOWN = 2
_NEGATIVES_SHOWN = 2


@dataclass(frozen=True)
class WhyStep:
    """One picture, with its title, its sentence and its equation."""

    title: str
    sentence: str
    picture: Markup
    equation: Markup
    is_wide: bool = False
    is_plot: bool = False  # a Plotly figure, which has its own download buttons


def draw_steps(card: Card, reasons: Reasons, walk: Walkthrough, colours: Colours) -> Markup:
    if walk.neighbourhood:
        steps = list(_neighbour_steps(card, walk, walk.neighbourhood, colours))
    elif walk.evidence:
        steps = list(_evidence_steps(card, walk, colours))
    else:
        steps = [*_training_steps(card, reasons, colours), *_prompt_steps(walk, colours)]
    if reasons.similar:
        listed = pictures.examples([("", example) for example in reasons.similar], colours)
        sentence = "These examples are the most like your text, though they cast no vote."
        steps.append(WhyStep("Similar examples", sentence, listed, equations.COSINE))
    return html.fill('<ol class="steps">{}</ol>', html.join(_draw(card, step) for step in steps))


def _draw(card: Card, step: WhyStep) -> Markup:
    picture = step.picture
    if not step.is_plot:
        name = f"{card.title} {step.title}".lower().replace(" ", "-")
        picture = with_download(html.fill('<div class="picture">{}</div>', picture), name)
    return html.fill(
        '<li class="{style}" data-id="{title}"><h3>{title}</h3>'
        '<p class="sentence">{sentence}</p>{picture}{equation}</li>',
        style="wide" if step.is_wide else "",
        title=step.title,
        sentence=step.sentence,
        picture=picture,
        equation=step.equation
        and html.fill("<details><summary>Equation</summary>{}</details>", step.equation),
    )


def _prompt_steps(walk: Walkthrough, colours: Colours) -> Iterator[WhyStep]:
    """Yield the steps of a method that answers by filling a blank."""
    if blank := walk.blank:
        yield from _blank_steps(blank, colours)
    if blank and blank.answer is not None:
        sentence = "Only the label words count, so their probabilities are rescaled to add up to 100%."
        if not blank.label_words:
            sentence = "Only the label words count, each class scored by the mean over its words' tokens."
        picture = pictures.label_words(blank, walk.classes, colours)
        yield WhyStep("The label words", sentence, picture, equations.LABEL_WORDS)
    if len(walk.terms) > 1:
        sentence = "That was the first prompt, and the answer is the weighted mean of all of these."
        yield WhyStep(
            "The mean", sentence, pictures.sum_of_terms(walk, colours), equations.MEAN, is_wide=True
        )
    elif (
        not blank or blank.answer is None or blank.prompts > 1 or abs(blank.answer - walk.answer).max() > 0.01
    ):
        picture = pictures.class_bars(walk.answer, walk.classes, colours)
        yield WhyStep("The answer", "The method gives each class a probability.", picture, Markup())


def _blank_steps(blank: Blank, colours: Colours) -> Iterator[WhyStep]:
    after = pictures.top_words(blank.top_words, colours)
    if blank.untrained_words:
        before = pictures.top_words(blank.untrained_words, colours)
        picture = pictures.prompt(blank) + pictures.captioned(("Before training", before), ("After", after))
        sentence = "Training changes the words that the model would put in your text's blank."
        yield WhyStep("The blank", sentence, picture, equations.BLANK, is_wide=True)
        return
    if blank.demonstrations:
        sentence = "One solved example of each class, called a demonstration, goes before your text."
        yield WhyStep("The prompt", sentence, pictures.prompt(blank), equations.DEMONSTRATIONS)
    else:
        sentence = "Your text goes into a sentence with a blank, and no example goes with it."
        yield WhyStep("The prompt", sentence, pictures.prompt(blank), equations.BLANK)
    among = (
        "with the label words in colour"
        if any(word.label for word in blank.top_words)
        else "and no label word is among them"
    )
    yield WhyStep("The blank", f"These are the model's top words for it, {among}.", after, equations.BLANK)


def _training_steps(card: Card, reasons: Reasons, colours: Colours) -> Iterator[WhyStep]:
    """Yield the steps that show what training did, for a method that trains the model."""
    if contrast := reasons.contrast:
        roles = [
            ("The example most like your text", contrast.anchor),
            ("Pulled towards", contrast.pulled_towards),
        ]
        roles += [("Pushed from", number) for number in contrast.pushed_from[:_NEGATIVES_SHOWN]]
        rows = [(role, reasons.examples[number]) for role, number in roles if number is not None]
        sentence = "In training, each example is pulled towards a like one and pushed from the unlike."
        yield WhyStep(
            "Pull and push", sentence, pictures.examples(rows, colours), equations.CONTRAST, is_wide=True
        )
    if card.losses and card.fit.state != "running" and not reasons.is_held_out:
        sentence = "The losses say how far the examples are from where training wants them."
        equation = equations.JOINT_LOSS if reasons.contrast else equations.CROSS_ENTROPY
        yield WhyStep("Training", sentence, draw_losses(card), equation, is_wide=True, is_plot=True)
    if reasons.movement:
        sentence = "The examples' vectors at the blank move, shown here in two dimensions (PCA)."
        yield WhyStep(
            "The examples move",
            sentence,
            _movement(reasons, reasons.movement, colours),
            equations.VECTORS,
            is_wide=True,
        )


def _movement(reasons: Reasons, moved: Movement, colours: Colours) -> Markup:
    tones = [html.colour_of(min(reasons.examples[n].labels or [""]), colours) for n in moved.numbers]
    return pictures.captioned(
        ("Before training", scatter(moved.before, tones, "Your examples before training")),
        ("After", scatter(moved.after, tones, "Your examples after training")),
    )


def _neighbour_steps(
    card: Card, walk: Walkthrough, found: Neighbourhood, colours: Colours
) -> Iterator[WhyStep]:
    """Yield KNN-C's steps: the model's answer, the neighbours' vote, the weights and the sum."""
    if found.language_model is not None and found.choices[0] > 0:
        has_demonstrations = card.settings.get("demo_sets") != 0
        title = "ICL's answer" if has_demonstrations else "The model's answer"
        how = "after demonstrations" if has_demonstrations else "with no demonstrations"
        picture = pictures.class_bars(found.language_model, walk.classes, colours)
        yield WhyStep(
            title, f"It starts from the label words in the blank, {how}.", picture, equations.LANGUAGE_MODEL
        )

    picture = pictures.class_bars(found.vote_after, walk.classes, colours)
    sentence = "The examples nearest to your text vote for their own labels."
    if card.settings.get("use_fr"):
        before = pictures.class_bars(found.vote_before, walk.classes, colours)
        picture = pictures.captioned(("Before FR", before), ("After FR", picture))
        sentence = (
            "The nearest examples vote, once feature regularisation (FR) has drawn each class together."
        )
    voters = [
        (f"A voter with {own.weight:.0%} of the answer", own.example) for own in found.after[:_VOTERS_SHOWN]
    ]
    picture += pictures.examples(voters, colours)
    yield WhyStep("The neighbours' vote", sentence, picture, equations.VOTES, is_wide=True)

    uses_ans = bool(card.settings.get("use_ans"))
    if len(walk.terms) > 1:
        sentence = "A fixed weight, lambda, shares the answer between the model and the neighbours."
        if uses_ans:
            sentence = (
                "Adaptive neighbour selection (ANS) decides how many neighbours to trust for this text."
            )
        picture = pictures.weights({term.name: term.weight for term in walk.terms})
        yield WhyStep("The weights", sentence, picture, equations.ANS if uses_ans else equations.LAMBDA)
    if walk.terms:
        sentence = "Each part's vote is multiplied by its weight, and the columns add up to the answer."
        equation = equations.AGGREGATE if uses_ans else equations.LAMBDA
        yield WhyStep("The sum", sentence, pictures.sum_of_terms(walk, colours), equation, is_wide=True)


def _evidence_steps(card: Card, walk: Walkthrough, colours: Colours) -> Iterator[WhyStep]:
    """Yield Blend's steps: its inputs' weights, and the evidence that each gives for this text."""
    ranked = sorted(card.shares.items(), key=lambda item: -item[1])
    if shares := {name.capitalize(): share for name, share in ranked if round(share, 2)}:
        sentence = "Each input has a weight, by how well it predicts your examples."
        yield WhyStep("The weights", sentence, pictures.weights(shares), equations.WEIGHTS)
    sentence = "Each input gives evidence for (+) or against (−) each class, and the totals give the answer."
    equation = equations.SIGMOID if walk.is_multi_label else equations.SOFTMAX
    yield WhyStep("The evidence", sentence, pictures.sum_of_evidence(walk, colours), equation, is_wide=True)
