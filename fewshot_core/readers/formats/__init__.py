"""Reads each kind of file into a `Table`. Start with dispatch.py, which picks the file for a format."""
