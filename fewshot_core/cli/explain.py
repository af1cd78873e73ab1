"""fewshot explain"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from .options import AsJson
from .output import plain, print_json, print_table, warn, watch

_SHOWN = 8


def explain(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved classifier, such as saved/knn-c.")],
    text: Annotated[str, typer.Argument(help="The text to explain.")],
    text_b: Annotated[str | None, typer.Option(metavar="TEXT", help="The second text, for pairs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show why a saved classifier gives a text its label."""
    from ..methods.inputs import as_rows
    from ..methods.registry import load

    if not text.strip():
        raise InputError("The text is empty. Give the text to explain, in quotes.")
    with watch("Classifier"):
        method = load(folder)
    if "text_b" in method.plan_.fields and method.plan_.task.is_pair and text_b is None:
        raise InputError("This classifier reads pairs. Give the second text with --text-b.")
    (row,) = as_rows([{"text": text, "text_b": text_b}])
    found = method.explain(row)
    warn(method.notes_for([row], "this text"))
    if as_json:
        print_json(found)
        return
    print(plain(f"{found['label']} ({max(found['probabilities'].values()):.0%})\n"))
    strongest = sorted(found["words"], key=lambda word: -abs(word["effect"]))[:_SHOWN]
    print_table(
        ["word", "for the label"], [(text[w["start"] : w["end"]], f"{w['effect']:+.2f}") for w in strongest]
    )
    if parts := found["parts"]:
        said = [max(part["probabilities"].items(), key=lambda item: item[1]) for part in parts]
        rows = [
            (p["name"], f"{p['weight']:.0%}", f"{c} ({x:.0%})") for p, (c, x) in zip(parts, said, strict=True)
        ]
        print()
        print_table(["voice", "share", "says"], rows)
    if examples := found["examples"][:_SHOWN]:
        print()
        print_table(
            ["example", "label", "vote"],
            [(e["text"][:80], e["label"], f"{e['weight']:.0%}") for e in examples],
        )
