"""fewshot report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.resources import default_database
from ..core.writing.outputs import Output
from .shared.options import Db
from .shared.output import say, warn, watch

if TYPE_CHECKING:
    from ..app.comparison import Comparison


def report(
    session: Annotated[int, typer.Argument(metavar="SESSION", help="A number from `fewshot sessions list`.")],
    output: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write the report.")],
    db: Db = None,
) -> None:
    """Write a session's report: one HTML file with its recommendation, scores, maps and losses."""
    from ..app.comparison import Comparison
    from ..app.lab import Lab

    database = db or default_database()
    with Output(output, [database]) as document:
        with watch("Session"):
            result = Comparison.of_session(Lab(database), session)
        write_report(result, document)


def write_report(result: "Comparison", document: Output) -> None:
    with watch("Report"):
        document.write(result.as_report().html().encode())
    say(f"Wrote {document.path}.")
    warn(document.notices)
