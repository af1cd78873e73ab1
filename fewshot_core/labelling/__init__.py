"""Edits of an experiment's rows and classes, and the choice of what to label next.

Every edit takes an experiment and returns another. Read `row_table.py` (cells and rows) and `classes.py`
first, with `class_names.py`, which says what a typed label means. `adding.py` brings in the rows of a file,
`sources.py` reads one again in another way, and `corrections.py` takes back a labelled file
(`corrected_sheet.py` writes the result). `pool.py` labels unlabelled texts, and `rechecking.py` asks about a
class that came later. `used_up.py` tracks tests that are no longer a random sample. `undoing.py` and
`restoring.py` go back in time.

`choosing.py` picks the texts most worth labelling, for `suggesting.py` (Python and the command line) and
`batches.py` (the page). `grouping.py` finds groups of similar texts.
"""
