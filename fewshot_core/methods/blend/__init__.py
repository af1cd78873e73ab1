"""Blend: closed-form heads on several inputs, learned from examples, descriptions and unlabelled texts.

Read in this order:

- classifier.py is the `Blend` estimator. It chooses the models, and combination.py fits and answers.
- features.py turns a text into Blend's inputs, with spelling.py, overlap.py (pairs) and entailed.py.
- one_label.py fits a head on each input (heads.py), and weighs the heads (weighing.py).
- several_labels.py does that job for several labels a text, with joint.py, phrases.py and relevance.py.
- ridge.py is the linear regression that several of those share.
- codebook.py lets descriptions stand in for examples.
- pool.py learns from unlabelled texts, and mix.py estimates how common each class is among them.
- tuned.py adds a briefly tuned model, for the texts that the others are unsure of.
- copies.py keeps one example of each text, so that leave-one-out scores are honest.
"""
