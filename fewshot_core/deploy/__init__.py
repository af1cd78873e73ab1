"""A classifier in use: its error bound, the off-topic check, and labelling a file."""
