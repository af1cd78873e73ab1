"""The papers' evaluation protocol."""
