"""What to label next, and how labels enter the table of rows: the pool, added files and corrections."""
