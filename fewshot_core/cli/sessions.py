"""fewshot sessions"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.files import write_whole
from ..core.resources import default_database
from .options import AsJson, Db
from .output import plain, print_json, print_table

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
                s.updated_at[:16].replace("T", " "),
                s.examples,
                s.classes,
                s.queries,
                ", ".join(f"{method} {accuracy:.0%}" for method, accuracy in s.accuracy.items()),
            )
            for s in listing
        ]
        print_table(["id", "name", "changed (UTC)", "examples", "classes", "queries", "accuracy"], rows)


@app.command()
def show(session_id: SessionId, db: Db = None, as_json: AsJson = False) -> None:
    """Show a session's prompt, scores and saved queries."""
    from ..store.archive import describe

    lab = _open(db)
    session = lab.sessions().get(session_id)
    if as_json:
        print_json({"id": session_id, **describe(session, lab.fits)})
        return
    experiment = session.experiment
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
            + " (out of date)" * (not saved.is_current(method, experiment, session.fits))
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
    lab, target = _open(db), file or Path(f"session-{session_id}.zip")
    write_whole({target: lab.export_session(lab.sessions(), session_id)})
    _report(as_json, session_id, f"Exported session {session_id} to {target}.", file=str(target))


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


def _report(as_json: bool, session_id: int, sentence: str, **details: str) -> None:
    if as_json:
        print_json({"id": session_id, **details})
    else:
        print(plain(sentence))
