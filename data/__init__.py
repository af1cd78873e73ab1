"""Starter tasks and the template library."""
