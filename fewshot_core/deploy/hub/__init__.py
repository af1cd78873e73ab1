"""Classifiers and students on the Hugging Face Hub: fetching one by its id, and pushing one with a card."""

from .fetching import resolve

__all__ = ["resolve"]
