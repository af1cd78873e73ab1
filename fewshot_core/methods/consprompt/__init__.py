"""ConsPrompt: prompt-based fine-tuning with two contrastive losses.

Read `classifier.py` for the settings, `objective.py` for one training step, `sampling.py` for how positives
and negatives are chosen, and `losses.py` for the paper's equations.
"""
