"""Plain values and small helpers. Nothing here is heavy to import."""
