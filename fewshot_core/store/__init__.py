"""Keeps sessions in a SQLite file, with their fitted models in a folder beside it, and in exported zips.

Read `records.py` (a stored session as the program sees it) and `schema.py` (its JSON form) first.
`database.py` opens the file, and `sessions.py` reads and writes sessions, with `rows.py` for their rows and
files and `receipts.py` for the page's commands. `fits.py`, `versions.py` and `students.py` keep models.
`exporting.py` writes a zip, and `archive.py` reads one. Only `migrations.py` and `old_formats.py` know what
earlier releases stored.
"""
