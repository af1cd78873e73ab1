"""The papers' protocol: their tasks and prompts, seeded splits, and results that can be resumed."""
