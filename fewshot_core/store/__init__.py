"""Sessions in SQLite, their fits and their exports. Older formats are known here and nowhere else."""
