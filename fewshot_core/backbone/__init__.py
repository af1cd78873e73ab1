"""The only code that touches a transformer."""
