"""Turns a classifier's answers for a file, and people's labels, into a table of shares.

Read in this order:

- `table.py`: the table, and how it is written as JSON or as a sheet.
- `breakdown.py`: the groups and the weights of the rows.
- `evidence.py`: what is known of each row, and which labelled rows are a random sample.
- `estimating.py`: chooses the estimate that the evidence allows, and says how far it holds.
- `counting.py`: puts these together. `shares` is the public function.

The statistics are in `evaluation/shares`.
"""
