"""A small, fast model that is trained on a classifier's answers, and runs without torch."""
