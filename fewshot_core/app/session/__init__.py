"""One tab's session: its state, how that is saved, and the jobs that keep its answers current."""
