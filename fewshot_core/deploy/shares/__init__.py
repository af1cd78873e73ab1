"""From a classifier's answers on a pile to its table of shares."""
