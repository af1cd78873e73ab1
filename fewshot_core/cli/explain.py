"""fewshot explain"""

from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from .shared.options import AsJson
from .shared.output import plain, print_json, print_table, warn, watch

if TYPE_CHECKING:
    from ..methods.explaining.explanation import Explanation

_SHOWN = 8
_CLASSES_SHOWN = 3
_WIDTH = 80


def explain(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A saved classifier, such as saved/knn-c.")],
    text: Annotated[str, typer.Argument(help="The text to explain.")],
    text_b: Annotated[str | None, typer.Option(metavar="TEXT", help="The second text, for pairs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show why a saved classifier gives a text its label."""
    from ..core.inputs import as_rows
    from ..methods.registry import load

    (row,) = as_rows([{"text": text, "text_b": text_b}])
    if not row.key[0]:
        raise InputError("The text is empty. Give the text to explain, in quotes.")
    with watch("Classifier"):
        method = load(folder)
    if "text_b" in method.plan_.fields and method.plan_.task.is_pair and text_b is None:
        raise InputError("This classifier reads pairs. Give the second text with --text-b.")
    warn(method.notes_for([row], "this text"))
    with watch("Explanation"):
        found = method.explain(row) if as_json else method.explanation(row)
    if isinstance(found, dict):
        print_json(found)
    else:
        _print(found)


def _print(found: "Explanation") -> None:
    from ..core.deciding import likeliest

    if not found.labels:
        print("No label applies. The nearest is:")
    for label in found.labels or [found.label]:
        _print_label(found, label)
    if found.contributions:
        _print_evidence(found)
    elif found.parts:
        best = [int(likeliest(part.probabilities)) for part in found.parts]
        rows = [
            (part.name, f"{part.weight:.0%}", f"{found.classes[column]} ({part.probabilities[column]:.0%})")
            for part, column in zip(found.parts, best, strict=True)
        ]
        print_table(["part", "weight", "says"], rows)
        print()
    if found.neighbours:
        votes = [
            (n.example.row.display[:_WIDTH], n.example.label, f"{n.weight:.0%}")
            for n in found.neighbours[:_SHOWN]
        ]
        print_table(["example", "label", "vote"], votes)


def _print_evidence(found: "Explanation") -> None:
    """Print what each input adds to the log odds of the likeliest classes."""
    columns = (-found.probabilities).argsort(kind="stable")[:_CLASSES_SHOWN]
    evidence = {**found.contributions, "total": sum(found.contributions.values(), 0 * found.probabilities)}
    rows = [(name, *(f"{logits[column]:+.2f}" for column in columns)) for name, logits in evidence.items()]
    print_table(["evidence for", *(found.classes[column] for column in columns)], rows)


def _print_label(found: "Explanation", label: str) -> None:
    column = found.classes.index(label)
    print(plain(f"{label} ({found.probabilities[column]:.0%})\n"))
    if passage := found.deciding_passage(label):
        place = f"{found.passages.index(passage) + 1} of {len(found.passages)}"
        opening = passage.span.text_in(found.row)[:_WIDTH]
        print(
            plain(f"Passage {place} speaks most for it ({passage.probabilities[column]:.0%}): {opening}…\n")
        )
    strongest = sorted(found.marks, key=lambda mark: -abs(mark.effects[column]))[:_SHOWN]
    rows = [
        (
            ("second text: " if mark.span.field == "text_b" else "") + mark.span.text_in(found.row)[:_WIDTH],
            f"{mark.effects[column]:+.2f}",
        )
        for mark in strongest
    ]
    if rows:
        print_table(["left out", "for the label"], rows)
        print()
