"""Writes a pushed classifier's model card from its own figures."""

import json

from huggingface_hub import ModelCardData

from ...evaluation.intervals import wilson
from ..classifier import Classifier
from ..student.model_card import markdown_table
from .fetching import HUB_ID


def models_of(classifier: Classifier) -> list[str]:
    """Return the Hub ids or folders of the models that a classifier was made from."""
    if classifier.is_student:
        report = classifier.model.report_
        return [report.get("encoder", report["student"])]
    plan = classifier.model.plan_
    used = (
        plan.prompting and plan.prompting.backbone,
        plan.sentence_model,
        plan.entailing and plan.entailing.model,
    )
    return list(dict.fromkeys(model.name for model in used if model))


def hub_card(classifier: Classifier, repository: str, contents: str, students_card: str | None) -> str:
    """Return the card. A student has one already, which only gains what the Hub needs."""
    bases = [name for name in models_of(classifier) if HUB_ID.fullmatch(name)]
    about = ModelCardData(
        pipeline_tag="text-classification",
        library_name="transformers"
        if students_card and not classifier.model.report_["max_tokens"]
        else "fewshot-lab",
        base_model=bases or None,
        tags=["fewshot-lab", "few-shot", *(["multi-label"] if classifier.is_multi_label else [])],
    )
    # One that came from the Hub has these parts already.
    body = (
        students_card[students_card.index("# A text classifier") :]
        if students_card
        else _body(classifier, bases)
    )
    parts = [
        f"---\n{about.to_yaml()}\n---",
        body.partition("\n## From the Hub\n")[0].strip(),
        "## From the Hub",
        contents,
        f"```sh\nfewshot predict {repository}@main texts.csv\nfewshot serve {repository}@main\n```",
        "Those are commands of Fewshot Lab. A commit in place of `main` keeps the answers from changing.",
    ]
    return "\n\n".join(parts) + "\n"


def _body(classifier: Classifier, bases: list[str]) -> str:
    held_out = classifier.held_out
    promise = classifier.promise
    figures = [
        ("Method", classifier.answerer.title),
        ("Labelled examples", f"{len(classifier.answerer.traces().keys):,}"),
        ("Reads", "a pair of texts" if classifier.answerer.is_pair else "one text"),
        ("Labels a text", "several, or none" if classifier.is_multi_label else "one"),
    ]
    accuracy = "Not measured"
    if len(held_out):
        share = float(held_out.correct.mean())
        low, high = wilson(share, len(held_out))
        accuracy = (
            f"{share:.1%} of {len(held_out):,} {held_out.source} (95% interval {low:.1%} to {high:.1%})"
        )
    figures.append(
        ("Texts with all their labels right" if classifier.is_multi_label else "Accuracy", accuracy)
    )
    licences = f" It runs on {' and '.join(bases)}, whose licences apply." if bases else ""
    parts = [
        f"# A text classifier with {len(classifier.classes)} classes",
        f"Fewshot Lab fitted it on a few labelled examples.{licences}",
        markdown_table(["Measure", "Result"], figures),
        "## When to ask a person",
        promise.summary if promise else "No error rate is guaranteed. Off-topic texts are sent for review.",
        "## Classes",
        "    " + json.dumps(classifier.classes, ensure_ascii=False),
    ]
    return "\n\n".join(parts)
