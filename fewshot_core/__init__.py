"""Few-shot text classification with masked language models."""

__version__ = "0.1.0"
