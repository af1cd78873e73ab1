"""The features through the command line. Each time includes starting Python and loading the models."""

from .workbench import Workbench

FROZEN_METHODS = "pv-zero,icl,knn-c"
TEST_ROWS = 8


def _timed(bench: Workbench, *arguments: object) -> None:
    with bench.clock():
        bench.fewshot(*arguments)


def read(bench: Workbench, rows: int) -> None:
    _timed(bench, "inspect", bench.labelled_file(rows))


def suggest(bench: Workbench, texts: int) -> None:
    _timed(bench, "suggest", bench.texts_file(texts), "--count", 10, "--output", bench.new_path(".csv"))


def compare(bench: Workbench, examples: int) -> None:
    files = bench.labelled_file(examples), "--test", bench.labelled_file(TEST_ROWS)
    _timed(bench, "compare", *files, "--methods", FROZEN_METHODS)


def explain(bench: Workbench, words: int) -> None:
    _timed(bench, "explain", bench.blend, bench.text_of(words))


def predict(bench: Workbench, texts: int) -> None:
    _timed(bench, "predict", bench.blend, bench.texts_file(texts), "--output", bench.new_path(".csv"))


def distill(bench: Workbench, texts: int) -> None:
    _timed(bench, "distill", bench.blend, "--texts", bench.texts_file(texts), "--output", bench.new_path())


def predict_distilled(bench: Workbench, texts: int) -> None:
    _timed(bench, "predict", bench.distilled, bench.texts_file(texts), "--output", bench.new_path(".csv"))


def workbook(bench: Workbench, rows: int) -> None:
    _timed(bench, "predict", bench.distilled, bench.texts_file(rows), "--output", bench.new_path(".xlsx"))


def evaluate(bench: Workbench, rows: int) -> None:
    _timed(bench, "evaluate", bench.distilled, bench.labelled_file(rows))


def shares(bench: Workbench, texts: int) -> None:
    rows = bench.labelled(texts)
    survey = bench.csv_file(["text"], ([text] for text, _ in rows))
    checked = bench.csv_file(["text", "label"], rows[:100])
    _timed(bench, "shares", bench.distilled, survey, "--checked", checked)


def correct(bench: Workbench, rows: int) -> None:
    corrections = bench.csv_file(["text", "correction"], bench.labelled(rows // 10))
    _timed(bench, "correct", bench.labelled_file(rows), corrections, "--output", bench.new_path(".csv"))


def export(bench: Workbench, rows: int) -> None:
    """Export a session of that many rows, and import it again."""
    bench.fewshot("compare", bench.labelled_file(rows), "--methods", "majority")
    archive = bench.new_path(".zip")
    session = bench.latest_session()
    with bench.clock():
        bench.fewshot("sessions", "export", session, archive)
        bench.fewshot("sessions", "import", archive)
