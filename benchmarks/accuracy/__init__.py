"""Accuracy on public tasks."""
