"""Estimates what share of a file each class has, with intervals that allow for the classifier's mistakes.

Read in this order:

- `estimate.py`: a share with its interval, and Wilson's interval.
- `checked.py`: the estimate from a random sample that a person has checked.
- `corrected.py`: the rough estimate without one, from how held-out rows were confused.
- `differences.py`: the test of whether groups differ.
"""
