"""Sessions in SQLite, and saved classifiers."""
