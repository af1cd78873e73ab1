"""Plain values and small helpers that every other package uses. Nothing here is slow to import.

Read these first: rows.py (texts and their labels), deciding.py (one label a text, or several), and errors.py
and notices.py (what users are told). The rest can be read as it is met.

- What Python callers pass and get: inputs.py, given_labels.py and predictions.py.
- Data: splits.py divides examples, cells.py and non_answers.py interpret cells, and limits.py bounds input.
- Saving: keys.py names results, manifest.py lays out a classifier's folder, and soundness.py checks a model.
- Outputs: writing/ writes files, tables and workbooks.
- Running: progress.py, cache.py, lazy.py, resources.py and addresses.py.
"""
