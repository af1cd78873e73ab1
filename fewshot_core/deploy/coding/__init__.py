"""Gives a user's table back with labels in it, row for row. A person's label comes before the model's.

Read in this order:

- `reading.py`: reads the file, and the rows that a person checked, by the columns settled earlier.
- `checked.py`: finds the checked rows in the file.
- `columns.py`: the columns that we add, and their cells.
- `writing.py`: writes the file with those columns, as CSV or as a workbook with sheets of shares.
"""
