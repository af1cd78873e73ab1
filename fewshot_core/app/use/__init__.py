"""Puts a session's classifier to use, for the page's Use tab and its endpoint.

Read classifiers.py first, which builds the classifier, and then in_use.py, which holds the user's choice, and
versions.py. user_files.py and questions.py list the files that can be labelled, labelled_file.py labels one,
and file_in_use.py tracks that for an open session.
"""
