"""Measures how good a method is.

Read experiment/ first, which holds the inputs of a comparison. scoring.py fits and scores a method, with the
measures in metrics.py and their intervals in intervals.py. verdict.py tests whether one method is ahead,
scoreboard.py recommends one, and meaning.py says what the scores imply for new texts. mistakes.py finds the
rows that went wrong, template_scores.py compares templates, and variant_names.py parses METHOD@TAG. shares/
estimates each class's share of a file.
"""
