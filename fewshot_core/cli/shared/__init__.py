"""What several commands share.

options.py declares their options, parsing.py turns typed options into values, and output.py prints.
scoreboard.py prints a comparison, classifier_files.py reads files for a saved classifier, and labelling.py
labels one.
"""
