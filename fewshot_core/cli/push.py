"""`fewshot push` uploads a classifier to the Hugging Face Hub."""

import sys
from typing import Annotated

import typer

from .predict import Classifier
from .shared.output import say, warn, watch

_TEXTS_SHOWN = 10
_CHARACTERS_SHOWN = 100


def push(
    folder: Classifier,
    repository: Annotated[str, typer.Argument(metavar="REPO", help="As OWNER/NAME. It is made if need be.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone read it. Default: private.")] = False,
) -> None:
    """Upload a classifier or a distilled model to the Hugging Face Hub, with a model card."""
    from ..deploy.classifier import open_classifier
    from ..deploy.hub.pushing import Upload, check_repository

    check_repository(repository)
    with watch("Classifier"):
        upload = Upload(open_classifier(folder), repository, public)
    say(f"About to push to {repository}, a {'public' if public else 'private'} repository. {upload.contents}")
    for text in upload.texts[:_TEXTS_SHOWN]:
        say(f"  {' '.join(text.split())[:_CHARACTERS_SHOWN]}")
    if len(upload.texts) > _TEXTS_SHOWN:
        say(f"  and {len(upload.texts) - _TEXTS_SHOWN:,} more")
    warn(upload.warnings)
    if public and sys.stdin.isatty():
        typer.confirm("Publish that for anyone to read?", abort=True, err=True)
    pushed = upload.send()
    say("Pushed. Commands take this in place of a folder:")
    print(pushed)
