"""The `fewshot sessions` commands, which list, show, export, import and delete saved sessions."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from ..core.resources import default_database
from ..core.writing.outputs import Output
from .shared.options import AsJson, Db
from .shared.output import plain, print_json, print_table, warn

if TYPE_CHECKING:
    from ..app.lab import Lab

app = typer.Typer(help="List, show, export, import and delete saved sessions.", no_args_is_help=True)

SessionId = Annotated[int, typer.Argument(metavar="ID", help="A number from `fewshot sessions list`.")]


def _open(db: Path | None) -> "Lab":
    from ..app.lab import Lab

    return Lab(db or default_database())


@app.command("list")
def list_sessions(db: Db = None, as_json: AsJson = False) -> None:
    """List the sessions, latest first."""
    listing = _open(db).sessions().listing()
    if as_json:
        print_json({"sessions": [asdict(item) for item in listing]})
    elif not listing:
        print("There are no sessions yet.")
    else:
        rows = [
            (
                s.id,
                s.name,
                s.updated_at[:19].replace("T", " "),
                s.examples,
                s.classes,
                ", ".join(s.files),
                s.queries,
                ", ".join(f"{method} {accuracy:.0%}" for method, accuracy in s.accuracy.items()),
            )
            for s in listing
        ]
        print_table(
            ["id", "name", "changed (UTC)", "examples", "classes", "files", "queries", "accuracy"], rows
        )


@app.command()
def show(session_id: SessionId, db: Db = None, as_json: AsJson = False) -> None:
    """Show a session's prompt, scores and saved queries."""
    from ..store.exporting import describe

    lab = _open(db)
    session = lab.sessions().get(session_id)
    experiment = session.experiment
    if as_json:
        document = describe(session, lab.fits).model_dump()
        document["setup"] |= {"label_words": experiment.label_words, "descriptions": experiment.descriptions}
        rows = {row["id"]: row for row in document["rows"]}
        document["train"] = [rows[example.id] for example in experiment.train]
        document["test"] = [rows[example.id] for example in experiment.test]
        print_json({"id": session_id, **document})
        return
    print(
        plain(f"{session.name}: {len(experiment.train):,} examples, {len(experiment.test):,} test examples")
    )
    print(plain(f"Model: {experiment.model} at {experiment.revision}, seed {experiment.seed}"))
    print(plain(f"Templates: {' | '.join(experiment.templates)}\n"))
    runs = [
        (
            run.method,
            f"{run.accuracy:.1%}",
            f"{run.macro_f1:.3f}",
            "yes" if run.run_key == experiment.run_key else "",
            run.description,
        )
        for run in session.runs
    ]
    print_table(["method", "accuracy", "macro-F1", "current", "run"], runs)
    for query in session.queries:
        answers = ", ".join(
            f"{method}: {saved.label}"
            + ("" if saved.is_current(method, experiment, session.fits) else " (out of date)")
            for method, saved in query.predictions.items()
        )
        print(plain(f"\n{query.row.display}\n  {answers}"))


@app.command()
def export(
    session_id: SessionId,
    file: Annotated[Path | None, typer.Argument(help="Default: session-ID.zip.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Write a session, with its fitted methods, to one file."""
    lab = _open(db)
    target = file or Path(f"session-{session_id}.zip")
    if target.exists() and target.samefile(lab.database.path):
        raise InputError(f"{target.name} is the session database itself. Name another file.")
    lab.sessions().queries(session_id)  # refuses an unknown id before anything is written
    with Output(target, holds_labels=True) as output, output.growing() as content:
        damaged = lab.write_export(lab.sessions(), session_id, content)
    warn(warnings := [*damaged, *output.notices])
    sentence = f"Exported session {session_id} to {target}, with the whole of each file that was added to it."
    _report(as_json, session_id, sentence, file=str(target), warnings=warnings)


@app.command("import")
def import_session(
    file: Annotated[Path, typer.Argument(help="A file made by export.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Add an exported session as a new one."""
    lab = _open(db)
    session_id = lab.import_session(lab.sessions(), file)
    _report(as_json, session_id, f"Imported as session {session_id}.")


@app.command()
def delete(session_id: SessionId, db: Db = None, as_json: AsJson = False) -> None:
    """Delete a session and its fitted methods."""
    _open(db).sessions().delete(session_id)
    _report(as_json, session_id, f"Deleted session {session_id}.")


def _report(as_json: bool, session_id: int, sentence: str, **details: object) -> None:
    if as_json:
        print_json({"id": session_id, **details})
    else:
        print(plain(sentence))
