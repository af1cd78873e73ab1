"""Keeps classifiers on the Hugging Face Hub.

Read in this order:
fetching.py  turns a folder's name or a Hub id into a folder
pushing.py   uploads a classifier in one commit
card.py      writes its model card
"""

from .fetching import locate, resolve

__all__ = ["locate", "resolve"]
