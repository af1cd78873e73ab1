"""Pasted text and files become examples, with warnings."""
