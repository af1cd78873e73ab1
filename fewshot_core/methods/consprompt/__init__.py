"""Prompt tuning with contrastive losses (ConsPrompt)."""
