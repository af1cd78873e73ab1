"""Whether what the product states is true: its error rates, intervals, verdicts and marks."""
