"""A labelled file that has come back with corrections, and the questions that it raises."""

from typing import Any

from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, corrections
from fewshot_core.readers import Columns

from ...framework import markup
from ...framework.visits import Upload, Visit
from ...framework.wiring import Updates, Wiring


def has_corrections(upload: Upload) -> bool:
    if upload.use != "more" or upload.chosen:
        return upload.use == "corrections"
    return bool(corrections.correction_column(adding.column_names(upload.source, upload.name)))


def take_corrections(visit: Visit, upload: Upload) -> None:
    before, has = visit.workspace.experiment, adding.column_names(upload.source, upload.name)
    text, text_b = (column if column in has else None for column in before.columns[:2])
    columns = Columns(text, text_b if before.is_pair else "")
    found = corrections.read_corrections(upload.source, upload.name, before.classes, columns)
    visit.workspace.edit(
        lambda e: corrections.with_corrections(e, found.checked),
        f"correcting from {markup.clip(upload.name, 30)}",
    )
    visit.upload, visit.accepted = None, found.accepted
    said = markup.message(corrections.summary(before, visit.workspace.experiment), "info")
    said += "".join(markup.message(warning, "warning") for warning in found.warnings)
    if found.accepted:
        said += markup.hint(f"{markup.count(len(found.accepted), 'row')} had no correction.")
        said += markup.button("Add them under their prediction", "corrections", accept=True)
    visit.messages["examples"] = said


def note_near_misses(visit: Visit, before: Experiment) -> None:
    visit.near_misses |= corrections.near_misses(visit.workspace.experiment.classes, before.classes)


def draw_questions(visit: Visit, experiment: Experiment) -> str:
    return "".join(
        markup.message(f'"{typed}" is a new class. Did you mean "{known}"?', "warning")
        + '<p class="actions">'
        + markup.button(f"Yes, use {known}", "edit", "primary", op="rename", label=typed, value=known)
        + markup.button(f"No, keep {typed}", "corrections", keep=typed)
        + "</p>"
        for typed, known in visit.near_misses.items()
        if {typed, known} <= set(experiment.classes)
    )


def answer_question(wiring: Wiring, visit: Visit, payload: dict[str, Any]) -> Updates | None:
    if "keep" in payload:
        visit.near_misses.pop(str(payload["keep"]), None)
        return None
    before, accepted = visit.workspace.experiment, visit.accepted
    visit.workspace.edit(
        lambda e: corrections.with_corrections(e, accepted, replacing=False), "adding the accepted rows"
    )
    visit.accepted = ()
    visit.messages["examples"] = markup.message(
        corrections.summary(before, visit.workspace.experiment), "info"
    )
    return wiring.fill(visit)
