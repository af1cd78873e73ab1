"""A classifier in use: its promised error rate, the off-topic check, drift, and running and shipping it."""
