"""Serves one classifier over HTTP, with no page and no database, as the standard clients expect."""
