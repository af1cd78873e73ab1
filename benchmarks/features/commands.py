"""The features through the command line. Each time includes starting Python and loading the models."""

from .trial import Trial

FROZEN_METHODS = "pv-zero,icl,knn-c"
TEST_ROWS = 8


def _timed(trial: Trial, *arguments: object) -> None:
    with trial.clock():
        trial.fewshot(*arguments)


def read(trial: Trial, rows: int) -> None:
    _timed(trial, "inspect", trial.labelled_file(rows))


def suggest(trial: Trial, texts: int) -> None:
    _timed(trial, "suggest", trial.texts_file(texts), "--count", 10, "--output", trial.new_path(".csv"))


def compare(trial: Trial, examples: int) -> None:
    files = trial.labelled_file(examples), "--test", trial.labelled_file(TEST_ROWS)
    _timed(trial, "compare", *files, "--methods", FROZEN_METHODS)


def explain(trial: Trial, words: int) -> None:
    _timed(trial, "explain", trial.blend, trial.text_of(words))


def predict(trial: Trial, texts: int) -> None:
    _timed(trial, "predict", trial.blend, trial.texts_file(texts), "--output", trial.new_path(".csv"))


def distill(trial: Trial, texts: int) -> None:
    _timed(trial, "distill", trial.blend, "--texts", trial.texts_file(texts), "--output", trial.new_path())


def predict_distilled(trial: Trial, texts: int) -> None:
    _timed(trial, "predict", trial.distilled, trial.texts_file(texts), "--output", trial.new_path(".csv"))


def workbook(trial: Trial, rows: int) -> None:
    _timed(trial, "predict", trial.distilled, trial.texts_file(rows), "--output", trial.new_path(".xlsx"))


def evaluate(trial: Trial, rows: int) -> None:
    _timed(trial, "evaluate", trial.distilled, trial.labelled_file(rows))


def shares(trial: Trial, texts: int) -> None:
    rows = trial.labelled(texts)
    survey = trial.csv_file(["text"], ([text] for text, _ in rows))
    checked = trial.csv_file(["text", "label"], rows[:100])
    _timed(trial, "shares", trial.distilled, survey, "--checked", checked)


def correct(trial: Trial, rows: int) -> None:
    corrections = trial.csv_file(["text", "correction"], trial.labelled(rows // 10))
    _timed(trial, "correct", trial.labelled_file(rows), corrections, "--output", trial.new_path(".csv"))


def export(trial: Trial, rows: int) -> None:
    """Export a session of that many rows, and import it again."""
    trial.fewshot("compare", trial.labelled_file(rows), "--methods", "majority")
    archive = trial.new_path(".zip")
    session = trial.latest_session()
    with trial.clock():
        trial.fewshot("sessions", "export", session, archive)
        trial.fewshot("sessions", "import", archive)
