"""The few-shot methods and their registry."""
