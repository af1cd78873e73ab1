"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Db = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Session database. Default: FEWSHOT_DB, then your user data folder."),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Hub id or folder. Default: roberta-base, or roberta-large on a GPU."),
]
Templates = Annotated[
    list[str] | None, typer.Option(metavar="T", help='As "{text} It was {mask}.". Repeat for an ensemble.')
]
LabelWords = Annotated[
    list[str] | None, typer.Option(metavar="CLASS=WORD", help="Repeat for every class, or for more words.")
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="A workbook's sheet. Default: the likeliest.")
]
TextColumn = Annotated[str | None, typer.Option(metavar="NAME", help="Column of texts, by name or number.")]
TextBColumn = Annotated[str | None, typer.Option(metavar="NAME", help="Column of second texts, for pairs.")]
LabelColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help='Column of labels, or several as "A + B".')
]
MultiLabel = Annotated[
    bool | None,
    typer.Option(
        "--multi-label/--single-label",
        help='Whether "a;b" is two labels or one name. Default: as the file shows.',
        show_default=False,
    ),
]
BlankLabels = Annotated[
    Literal["unlabelled", "none"] | None,
    typer.Option(help="With several labels: whether a row without any is not labelled yet, or has none."),
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="METHOD.OPTION=VALUE", help="Change a method's setting.")
]
