"""Neighbours and their maps."""
