"""The use cases. The page and the command line both call these."""
